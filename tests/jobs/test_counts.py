"""The code updates `usage` itself, so each change of a job is checked against a recount."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import func, select, update

from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.errors import Conflict, NotFound
from camelcards.infra.clock import now
from camelcards.infra.database.tables import jobs
from camelcards.projects import DEFAULT_PROJECT
from camelcards.projects.idempotency import IdempotencyKey
from camelcards.queue.enqueue import retry_job
from camelcards.queue.statistics import read_statistics
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.filters import Filters
from camelcards.service import delete as deletion
from camelcards.service.delete_entries import delete_board
from camelcards.service.erase import erase_player
from tests.support.direct import (
    call,
    issue_input,
    job_ids,
    lease,
    recover_leases,
    run_jobs,
    submit_batch,
    submit_job,
)

GOOD, BAD = "AAAAA 1", "oops"


def assert_counts(runtime, **expected):
    with runtime.database.reading() as connection:
        statistics = read_statistics(connection)
        kept, [project] = statistics.jobs_by_status, statistics.projects
        true = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status)).all()
        stored = "SELECT (SELECT count(*) FROM hands), (SELECT sum(length(content)) FROM inputs)"
        hands, size = connection.exec_driver_sql(stored).one()
    assert (project.hands, project.stored_bytes) == (hands, size or 0)
    assert {status: count for status, count in kept.items() if count} == dict(true) == expected


def lose_the_worker(runtime, **changes):
    with runtime.database.writing() as connection:
        running = update(jobs).filter_by(status="running")
        connection.execute(running.values(lease_expires_at=now() - timedelta(1), **changes))
    recover_leases(runtime)


def test_the_counts_follow_a_job_through_its_life(runtime):
    for _ in range(2):
        job = submit_job(runtime, GOOD, idempotency_key=IdempotencyKey("once"))
    assert_counts(runtime, queued=1)
    lease(runtime, [job.id])
    assert_counts(runtime, running=1)
    lose_the_worker(runtime)
    assert_counts(runtime, queued=1)
    lease(runtime, [job.id])
    lose_the_worker(runtime, attempts_left=0)
    assert_counts(runtime, failed=1)
    runtime.transact(retry_job, DEFAULT_PROJECT, job.id)
    assert_counts(runtime, queued=1)
    for _ in range(2):
        run_jobs(runtime, [job.id])
    assert_counts(runtime, succeeded=1)


def test_the_counts_follow_every_kind_of_deletion(runtime):
    def one_of_each_status():
        batch = submit_batch(runtime, [GOOD, BAD, GOOD, GOOD])
        ids = job_ids(runtime)[-4:]
        run_jobs(runtime, ids[:2])
        lease(runtime, ids[2:3])
        assert_counts(runtime, succeeded=1, failed=1, running=1, queued=1)
        return batch.id

    one_of_each_status()
    for job_id in job_ids(runtime):
        runtime.transact(deletion.delete_job, DEFAULT_PROJECT, job_id)
    assert_counts(runtime)
    deletion.delete_batch(runtime, DEFAULT_PROJECT, one_of_each_status())
    assert_counts(runtime)
    deletion.delete_jobs(runtime, DEFAULT_PROJECT, Filters(batch_id=one_of_each_status()))
    assert_counts(runtime)
    one_of_each_status()
    runtime.transact(deletion.delete_some_old_jobs, 1e-12)
    assert_counts(runtime, running=1, queued=1)


def test_the_counts_follow_what_happens_on_boards(runtime):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    for player in ("Ann", "Bo"):
        run_jobs(runtime, [submit_job(runtime, GOOD, entry=Entry("winnings", "club", player)).id])
        for _ in range(2):
            issue_input(runtime, "race", player)
    with suppress(Conflict):
        runtime.transact(deletion.delete_job, DEFAULT_PROJECT, job_ids(runtime)[-1])
    assert_counts(runtime, succeeded=2, queued=2)
    erase_player(runtime, DEFAULT_PROJECT, "Ann")
    call(runtime, delete_board, "race")
    assert_counts(runtime, succeeded=1, queued=1)


def test_a_job_that_is_scored_and_deleted_twice_at_once_is_subtracted_once(runtime):
    def delete(job_id):
        with suppress(NotFound):
            runtime.transact(deletion.delete_job, DEFAULT_PROJECT, job_id)

    def score(job_id):
        run_jobs(runtime, [job_id])

    submit_batch(runtime, [GOOD] * 20)
    with ThreadPoolExecutor(4) as pool:
        steps = (score, score, delete, delete)
        for each in [pool.submit(step, id) for id in job_ids(runtime) for step in steps]:
            each.result()
    assert_counts(runtime)
