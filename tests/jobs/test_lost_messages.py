"""Which messages the sweeper treats as lost, one check at a time."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from camelcards.infra.clock import now
from camelcards.infra.database.counters import read_counters
from camelcards.infra.database.tables import jobs
from camelcards.infra.messaging.broker import BACKLOG_QUEUE, SINGLES_QUEUE
from camelcards.jobs.lost_messages import LostMessageDetector
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.jobs import Job
from camelcards.service import sweep
from camelcards.service.delete import delete_job
from camelcards.service.submit import Input, Submission, accept
from tests.support.direct import job_ids, lease, submit_batch


@pytest.fixture
def backlog(runtime, monkeypatch):
    """Three old jobs, whose messages are not in this server's queue."""
    monkeypatch.setattr(runtime.broker, "publish", lambda _: None)
    monkeypatch.setattr(runtime.broker, "queue_length", lambda _: 0)
    ids = [
        job.id
        for job in accept(runtime, [Submission(DEFAULT_PROJECT, Job, [Input(b"AAAAA 1")])] * 3)
    ]
    with runtime.database.writing() as connection:
        for minutes, job_id in enumerate(reversed(ids), 1):
            long_ago = now() - timedelta(minutes=minutes)
            connection.execute(update(jobs).filter_by(id=job_id).values(published_at=long_ago))
    return ids


def republished(runtime):
    with runtime.database.reading() as connection:
        return read_counters(connection)["republished"]


def test_a_backlog_that_nobody_works_on_is_republished_at_the_second_check(runtime, backlog):
    detector = LostMessageDetector(runtime, SINGLES_QUEUE)
    detector.republish()
    assert republished(runtime) == 0
    detector.republish()
    assert republished(runtime) == len(backlog)


def test_the_backlog_does_not_wait_for_the_lease_of_a_killed_embedded_server(runtime, backlog):
    submit_batch(runtime, ["AAAAA 1"] * 30)
    lease(runtime, job_ids(runtime)[3:28])
    with runtime.database.writing() as connection:
        connection.execute(update(jobs).values(published_at=now() - timedelta(seconds=10)))
    detector = LostMessageDetector(runtime, BACKLOG_QUEUE)
    for _ in range(2):
        detector.republish()
    assert republished(runtime) == 5


def test_a_check_between_two_messages_of_another_server_sends_nothing(runtime, backlog):
    detector = LostMessageDetector(runtime, SINGLES_QUEUE)
    lease(runtime, backlog[:1])
    detector.republish()
    runtime.transact(delete_job, DEFAULT_PROJECT, backlog[0])
    detector.republish()
    lease(runtime, backlog[1:2])
    detector.republish()
    assert republished(runtime) == 0


def test_lost_messages_are_sent_again_although_retention_fails(runtime, backlog, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("A user's own table refers to the job.")

    monkeypatch.setattr(sweep, "delete_some_old_jobs", refuse)
    sweeper = sweep.Sweeper(runtime)
    for _ in range(2):
        sweeper._sweep()
    assert republished(runtime) == len(backlog)
