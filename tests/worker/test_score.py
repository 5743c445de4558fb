"""Races, staged step by step on each database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, text, update

from camelcards.infra.clock import now
from camelcards.infra.database.tables import hands, jobs
from camelcards.jobs.queries import get_job
from camelcards.projects import DEFAULT_PROJECT
from camelcards.service.delete import delete_job
from camelcards_worker import score
from camelcards_worker.app import create_worker_app
from camelcards_worker.dispatcher import WebhookDispatcher
from tests.support.direct import call, count, job_ids, lease, run_jobs, submit_batch, submit_job
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE


def test_of_many_workers_with_one_message_only_one_scores_the_job(runtime):
    job = submit_job(runtime, EXAMPLE)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: run_jobs(runtime, [job.id]), range(8)))
    assert call(runtime, get_job, job.id).attempts == 1
    assert count(runtime, hands) == 5


def test_a_stale_worker_cannot_finish_the_job_that_inherited_its_key(runtime, monkeypatch):
    deleted = submit_job(runtime, EXAMPLE)
    parse_input, successors = score.parse_input, []

    def replace_the_job_meanwhile(content):
        runtime.transact(delete_job, DEFAULT_PROJECT, deleted.id)
        successors.append(submit_job(runtime, "AAAAA 1"))
        lease(runtime, [successors[0].id])
        return parse_input(content)

    monkeypatch.setattr(score, "parse_input", replace_the_job_meanwhile)
    run_jobs(runtime, [deleted.id])
    assert call(runtime, get_job, successors[0].id).status == "running"
    assert count(runtime, hands) == 0


def test_a_task_is_not_killed_while_it_may_still_be_waiting_out_two_outages(runtime):
    app = create_worker_app(runtime, WebhookDispatcher(runtime))
    assert app.conf.task_time_limit > 2 * score.OUTAGE_RETRY_SECONDS


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_worker_takes_jobs_in_the_order_in_which_a_deletion_locks_them(runtime):
    submit_batch(runtime, ["AAAAA 1"] * 1000)
    ids = job_ids(runtime)[:25]
    with runtime.database.writing() as connection:
        # A job that has been sent again lies at the table's end.
        connection.execute(update(jobs).filter_by(id=ids[0]).values(published_at=now()))
    is_blocked = text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    with ThreadPoolExecutor(1) as worker, runtime.database.writing() as deleter:
        deleter.execute(select(jobs.c.key).filter_by(id=ids[0]).with_for_update())
        taking = worker.submit(lease, runtime, ids)
        eventually(lambda: deleter.scalar(is_blocked))
        free = select(jobs.c.key).where(jobs.c.id.in_(ids)).with_for_update(skip_locked=True)
        assert len(deleter.execute(free).all()) == 25
    assert len(taking.result().jobs_by_key) == 25
