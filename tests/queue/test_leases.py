"""Races, staged step by step on each database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, text

from camelcards.infra.clock import now
from camelcards.infra.database.tables import events, hands, jobs
from camelcards.jobs.queries import get_job
from camelcards.projects import DEFAULT_PROJECT
from camelcards.queue.enqueue import MAX_ATTEMPTS
from camelcards.queue.finish import Outcome
from camelcards.queue.leases import take_lease
from camelcards.queue.recovery import recover_expired_leases
from camelcards.schemas.jobs import Batch, Counts
from camelcards.service import score
from camelcards.service.delete import delete_job
from camelcards.service.score import JobResult, Scorer, save_results
from camelcards_worker.app import create_worker_app
from camelcards_worker.dispatcher import WebhookDispatcher
from tests.support.direct import call, count, job_ids, lease, run_jobs, submit_batch, submit_job
from tests.support.samples import EXAMPLE

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def test_of_many_workers_that_wake_together_only_one_scores_the_job(runtime):
    job = submit_job(runtime, EXAMPLE)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Scorer(runtime).score_next_jobs(), range(8)))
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


@on_postgresql
def test_a_lease_passes_over_locked_jobs_and_waits_for_nobody(runtime):
    submit_batch(runtime, ["AAAAA 1"] * 30)
    ids = job_ids(runtime)
    with runtime.database.writing() as holder:
        holder.execute(select(jobs.c.key).where(jobs.c.id.in_(ids[:10])).with_for_update())
        assert {job.id for job in take_lease(runtime).jobs.values()} == set(ids[10:])


def test_the_jobs_of_a_dead_worker_come_back_alone_and_only_then_lose_attempts(runtime):
    def lease_and_die():
        taken = take_lease(runtime)
        runtime.transact(recover_expired_leases, now() + timedelta(hours=1))
        return len(taken.jobs)

    submit_batch(runtime, ["AAAAA 1"] * 3)
    assert [lease_and_die() for _ in range(1 + MAX_ATTEMPTS)] == [3] + [1] * MAX_ATTEMPTS
    statuses = [call(runtime, get_job, job_id).status for job_id in job_ids(runtime)]
    assert statuses == ["failed", "queued", "queued"]


def test_nothing_is_leased_from_a_database_that_a_later_release_has_migrated(runtime):
    submit_job(runtime, EXAMPLE)
    with runtime.database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert not take_lease(runtime).jobs


def announcements(runtime):
    with runtime.database.reading() as connection:
        return connection.scalar(select(func.count()).where(events.c.type == "batch.finished"))


def save(transaction, held):
    save_results(
        transaction, held, dict.fromkeys(held.jobs, JobResult(Outcome("succeeded", 1, 1, 1)))
    )


def test_a_batch_is_announced_by_the_commit_of_its_last_job(runtime):
    submit_batch(runtime, ["AAAAA 1"] * 2)
    for announced, job_id in enumerate(job_ids(runtime)):
        runtime.transact(save, lease(runtime, [job_id]))
        assert announcements(runtime) == announced


@on_postgresql
@pytest.mark.parametrize("other_is_deleted", [False, True])
def test_a_batch_is_announced_if_its_other_job_ends_just_before_the_commit(
    runtime, other_is_deleted, caplog
):
    submit_batch(runtime, ["AAAAA 1"] * 2)
    mine, *others = job_ids(runtime)

    def save_as_the_other_ends(transaction, held):
        save(transaction, held)
        if others and other_is_deleted:
            call(runtime, delete_job, others.pop())
        elif others:
            run_jobs(runtime, [others.pop()])

    runtime.transact(save_as_the_other_ends, lease(runtime, [mine]))
    assert announcements(runtime) == 1
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@on_postgresql
def test_a_batch_whose_failed_file_is_mended_just_before_the_commit_counts_it(runtime):
    batch = submit_batch(runtime, ["nonsense", "AAAAA 1"])
    *failed, last = job_ids(runtime)
    run_jobs(runtime, failed)

    def save_as_the_file_is_mended(transaction, held):
        save(transaction, held)
        if failed:
            mended = submit_job(runtime, "AAAAA 1", batch_id=batch.id, replaces=failed.pop())
            run_jobs(runtime, [mended.id])

    runtime.transact(save_as_the_file_is_mended, lease(runtime, [last]))
    with runtime.database.reading() as connection:
        [data] = connection.scalars(select(events.c.data).filter_by(type="batch.finished"))
    assert Batch.model_validate_json(data).counts == Counts(succeeded=2)


def test_workers_that_finish_a_batch_together_announce_it_once(runtime):
    for round_number in range(1, 6):
        submit_batch(runtime, ["AAAAA 1"] * 4)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda job_id: run_jobs(runtime, [job_id]), job_ids(runtime)[-4:]))
        assert announcements(runtime) == round_number
