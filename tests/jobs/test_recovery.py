"""Which messages the sweeper calls lost, staged look by look."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from camelcards.broker import SINGLES_QUEUE
from camelcards.clock import now
from camelcards.jobs.deletion import delete_job
from camelcards.jobs.recovery import LostMessages
from camelcards.projects import DEFAULT_PROJECT
from camelcards.storage.tables import jobs
from camelcards.storage.tallies import read_tallies
from camelcards_worker.leases import take_lease
from tests.support.direct import submit_job
from tests.support.samples import EXAMPLE


@pytest.fixture
def backlog(runtime, monkeypatch):
    """Three old jobs, whose messages are not in this server's queue."""
    monkeypatch.setattr(runtime.broker, "publish", lambda _: None)
    monkeypatch.setattr(runtime.broker, "waiting_messages", lambda _: 0)
    ids = [submit_job(runtime, EXAMPLE).id for _ in range(3)]
    with runtime.database.writing() as connection:
        for minutes, job_id in enumerate(reversed(ids), 1):
            long_ago = now() - timedelta(minutes=minutes)
            connection.execute(update(jobs).filter_by(id=job_id).values(published_at=long_ago))
    return ids


def sent_again(runtime):
    with runtime.database.reading() as connection:
        return read_tallies(connection)["republished"]


def test_a_backlog_that_nobody_works_on_is_sent_again_at_the_second_look(runtime, backlog):
    queue = LostMessages(runtime, SINGLES_QUEUE)
    queue.recover()
    assert sent_again(runtime) == 0
    queue.recover()
    assert sent_again(runtime) == len(backlog)


def test_a_look_between_two_messages_of_another_server_sends_nothing(runtime, backlog):
    queue = LostMessages(runtime, SINGLES_QUEUE)
    take_lease(runtime, backlog[:1])
    queue.recover()
    delete_job(runtime, DEFAULT_PROJECT, backlog[0])
    queue.recover()
    take_lease(runtime, backlog[1:2])
    queue.recover()
    assert sent_again(runtime) == 0
