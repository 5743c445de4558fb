"""The events of a job or a batch go with it."""

from contextlib import closing
from datetime import timedelta

import pytest
from alembic import command
from sqlalchemy import func, select, update

from camelcards.infra.clock import now
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import batches, deliveries, events, jobs
from camelcards.infra.settings import Settings
from camelcards.schemas.filters import Filters
from camelcards.schemas.webhooks import NewWebhook
from camelcards.service.delete import delete_batch, delete_job, delete_jobs, delete_some_old_jobs
from camelcards.webhooks.endpoints import create_webhook
from camelcards.webhooks.statistics import read_delivery_statistics
from camelcards_migrations import alembic_config, migrate
from tests.events.test_feed import Follower
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import call, count, job_ids, run_jobs, submit_batch, submit_job
from tests.support.samples import EXAMPLE


def expire(runtime, batch):
    long_ago = now() - timedelta(days=2)
    with runtime.database.writing() as connection:
        connection.execute(update(jobs).filter_by(status="failed").values(finished_at=long_ago))
        connection.execute(update(batches).values(created_at=long_ago))
    runtime.transact_in_steps(delete_some_old_jobs, 1)


@pytest.mark.parametrize(
    ("delete", "batch_stays"),
    [
        (lambda runtime, _: call(runtime, delete_job, job_ids(runtime)[0]), True),
        (lambda runtime, _: call(runtime, delete_jobs, Filters(status="failed")), True),
        (lambda runtime, batch: call(runtime, delete_batch, batch.id), False),
        (expire, False),
    ],
    ids=["job", "filter", "batch", "retention"],
)
def test_events_and_deliveries_go_and_cursors_stay_good(runtime, delete, batch_stays):
    call(runtime, create_webhook, NewWebhook(url="https://app.example/hooks"), None, ())
    behind, abreast = Follower(runtime), Follower(runtime)
    behind.news()
    batch = submit_batch(runtime, ["nonsense"])
    run_jobs(runtime, job_ids(runtime))
    abreast.cursor = abreast.news()[0].cursor
    other = submit_job(runtime, EXAMPLE)
    run_jobs(runtime, [other.id])

    delete(runtime, batch)
    kept = [str(batch.id)] * batch_stays + [str(other.id)]
    for follower in (behind, abreast, Follower(runtime)):
        assert [event.data["id"] for event in follower.news()] == kept
    with runtime.database.reading() as connection:
        assert read_delivery_statistics(connection).pending == len(kept)
    assert count(runtime, deliveries) == len(kept)


def test_the_upgrade_deletes_the_events_of_what_was_deleted_before(database_url):
    restore(RELEASES[2], database_url)
    with closing(Database(Settings(database_url=database_url))) as database:
        command.upgrade(alembic_config(database), "0020")
        with database.writing() as connection:
            before = connection.scalar(select(func.count()).select_from(events))
            connection.execute(jobs.delete().where(jobs.c.batch_key.is_not(None)))
            connection.execute(batches.delete())
        migrate(database)
        with database.reading() as connection:
            left = connection.execute(select(events.c.type, events.c.job_key)).all()
            assert connection.execute(select(deliveries.c.key)).all() == []
    assert len(left) == before - 3  # The batch had two jobs.
    assert all(job_key for type, job_key in left if type.startswith("job."))
