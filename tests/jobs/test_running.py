"""Races, staged step by step on each database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import func, select, update

from camelcards.boards.managing import delete_job
from camelcards.jobs import deleting, lookup, running
from camelcards.jobs.queueing import Submission
from camelcards.jobs.submitting import submit_batch, submit_job
from camelcards.storage.columns import now
from camelcards.storage.tables import batches, hands, inputs, jobs
from tests.support.samples import EXAMPLE, random_input


def run(service, job_ids):
    running.run_jobs(service, job_ids, on_finish=lambda *_: None)


def count(service, table):
    with service.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_of_many_workers_with_one_message_only_one_scores_the_job(service):
    job = submit_job(service, Submission(EXAMPLE.encode()))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: run(service, [job.id]), range(8)))
    with service.database.reading() as connection:
        assert lookup.get_job(connection, job.id).attempts == 1
    assert count(service, hands) == 5


def test_a_stale_worker_cannot_finish_the_job_that_inherited_its_key(service, monkeypatch):
    deleted = submit_job(service, Submission(EXAMPLE.encode()))
    read_deal, successors = running.read_deal, []

    def replace_the_job_meanwhile(content):
        with service.database.writing() as connection:
            delete_job(connection, deleted.id)
        successors.append(submit_job(service, Submission(b"AAAAA 1")))
        running.claim(service, [successors[0].id])
        return read_deal(content)

    monkeypatch.setattr(running, "read_deal", replace_the_job_meanwhile)
    run(service, [deleted.id])
    with service.database.reading() as connection:
        assert lookup.get_job(connection, successors[0].id).status == "running"
    assert count(service, hands) == 0


def test_retention_deletes_old_finished_jobs_in_small_steps(service):
    sent = [Submission(random_input(seed, hands=2).encode()) for seed in range(152)]
    batch = submit_batch(service, sent)
    with service.database.reading() as connection:
        _unfinished, recent, *old = lookup.list_batch_jobs(connection, batch.id, 200, None).items
    run(service, [job.id for job in (recent, *old)])
    cutoff = now() - timedelta(days=1)
    with service.database.writing() as connection:
        long_ago = now() - timedelta(days=2)
        connection.execute(update(batches).values(created_at=long_ago))
        aged = jobs.c.id.in_([job.id for job in old])
        connection.execute(update(jobs).where(aged).values(finished_at=long_ago))
        steps = [deleting.delete_some_old_jobs(connection, cutoff) for _ in range(3)]
        deleting.delete_old_empty_batches(connection, cutoff)
    assert steps == [100, 50, 0]
    assert [count(service, table) for table in (batches, jobs, inputs, hands)] == [1, 2, 2, 2]
