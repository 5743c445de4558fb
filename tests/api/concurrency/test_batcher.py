"""The batcher on the real `accept`, in this process."""

import asyncio
import threading
from contextlib import closing
from dataclasses import replace
from itertools import product

import pytest
from sqlalchemy.exc import DBAPIError

from camelcards import InvalidInput
from camelcards.boards.boards import create_board, lock_boards
from camelcards.boards.kind import Entry
from camelcards.boards.races.judging import ReceivedClaim
from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.tables import jobs
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import Claim, NewBoard
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.submit import Input, Submission, accept
from camelcards_api.concurrency.batcher import Batcher
from camelcards_api.state import AppState
from tests.support.direct import call, count, issue_input


def submission(name=None, content=b"AAAAA 1", kind=Job):
    return Submission(DEFAULT_PROJECT, kind, [Input(content, name)])


def all_at_once(runtime, handle, submissions):
    async def send():
        batcher = Batcher(runtime)
        calls = [batcher.run(handle, each) for each in submissions]
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(send())


def test_a_lone_job_goes_at_once_and_those_that_arrive_meanwhile_share_a_commit(runtime):
    groups, has_begun, may_go_on = [], threading.Event(), threading.Event()

    def held(runtime, group):
        groups.append(len(group))
        has_begun.set()
        assert may_go_on.wait(60)
        return accept(runtime, group)

    async def send():
        batcher = Batcher(runtime)
        sent = [asyncio.create_task(batcher.run(held, submission("0")))]
        # The event loop runs a few times and then blocks, so no timer could start the group.
        for _ in range(10):
            await asyncio.sleep(0)
        assert has_begun.wait(60)
        sent += [asyncio.create_task(batcher.run(held, submission(str(n)))) for n in range(1, 121)]
        await asyncio.sleep(0)
        may_go_on.set()
        return await asyncio.gather(*sent)

    assert [job.name for job in asyncio.run(send())] == list(map(str, range(121)))
    assert (groups, count(runtime, jobs)) == ([1, 100, 20], 121)


def test_neither_a_refusal_nor_a_failed_statement_spoils_its_group(runtime):
    with runtime.database.writing() as connection:
        connection.exec_driver_sql("CREATE UNIQUE INDEX one_of_each_name ON jobs (name)")
    first, refused, failed, last = all_at_once(
        runtime,
        accept,
        [submission("a"), submission("b", b"oops"), submission("a"), submission("c")],
    )
    assert isinstance(refused, InvalidInput)
    assert isinstance(failed, DBAPIError)
    assert (first.name, last.name, count(runtime, jobs)) == ("a", "c", 2)


def test_a_group_that_may_have_been_committed_is_not_stored_again(runtime):
    def cut_off_after_the_commit(runtime, group):
        accept(runtime, group)
        raise DatabaseUnavailable("The connection broke.")

    outcomes = all_at_once(runtime, cut_off_after_the_commit, [submission()] * 3)
    assert (list(map(type, outcomes)), count(runtime, jobs)) == ([DatabaseUnavailable] * 3, 3)


def test_a_group_is_stored_once_whatever_its_message_and_notification_raise(runtime, database_url):
    # Such a name fails before any look-up, with a UnicodeError that neither client wraps.
    mistyped = Runtime(Settings(database_url=database_url, broker_url="redis://127..0.1"))
    with closing(mistyped.database):
        outcomes = all_at_once(mistyped, accept, [submission()] * 3)
    assert (list(map(type, outcomes)), count(runtime, jobs)) == ([Job] * 3, 3)
    mistyped.notifier.send({"topic": None})


def test_a_caller_who_leaves_takes_no_neighbour_along(runtime):
    async def send():
        batcher = Batcher(runtime)
        leaving, staying = (
            asyncio.create_task(batcher.run(accept, submission(name))) for name in "ab"
        )
        await asyncio.sleep(0)
        leaving.cancel()
        return await asyncio.wait_for(staying, 60)

    assert asyncio.run(send()).name == "b"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_single_job_is_accepted_while_batches_wait_for_a_thread(runtime):
    async def send():
        app = AppState(runtime, allow_anonymous=False)
        async with app.writes.slot(DEFAULT_PROJECT.key), app.writes.slot(DEFAULT_PROJECT.key):
            batch = asyncio.create_task(app.submit(submission(kind=Batch)))
            await asyncio.sleep(0)
            await asyncio.wait_for(app.submit(submission()), 60)
            assert count(runtime, jobs) == 1
        await batch

    asyncio.run(send())
    assert count(runtime, jobs) == 2


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_work_that_waits_for_its_boards_lock_delays_no_other(runtime):
    for slug, kind in product(("locked", "free"), ("winnings", "race")):
        call(runtime, create_board, NewBoard(slug=f"{slug}-{kind}", kind=kind))
    for slug in ("locked-race", "free-race"):
        issue_input(runtime, slug, "a")

    def entry_and_claim(app, slug):
        entry = replace(submission(), entry=Entry("winnings", f"{slug}-winnings", "a"))
        claim = ReceivedClaim(DEFAULT_PROJECT, f"{slug}-race", Claim(player="a", part=1, answer=1))
        return [asyncio.create_task(each) for each in (app.submit(entry), app.judge(claim))]

    async def send():
        app = AppState(runtime, allow_anonymous=False)
        with runtime.database.writing() as connection:
            lock_boards(connection, ["locked-winnings", "locked-race"])
            waiting = entry_and_claim(app, "locked")
            others = asyncio.gather(app.submit(submission()), *entry_and_claim(app, "free"))
            await asyncio.wait_for(others, 30)
            assert not any(each.done() for each in waiting)
        await asyncio.gather(*waiting)

    asyncio.run(send())
    assert count(runtime, jobs) == 5
