from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise
from uuid import uuid4

import pytest
from sqlalchemy import delete, text, update
from sqlalchemy.event import listens_for

import camelcards_migrations
from camelcards.boards.boards import change_board, create_board
from camelcards.clock import now
from camelcards.errors import Gone
from camelcards.events.feed import drop_some_old_events, feed_marks, read_feed
from camelcards.events.record import FEED_TOPIC, NewEvent, record
from camelcards.jobs.queue import retry_job
from camelcards.jobs.recovery import recover_expired_leases
from camelcards.projects import DEFAULT_PROJECT
from camelcards.runtime import Runtime
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from camelcards.schemas.jobs import Counts
from camelcards.settings import Settings
from camelcards.storage.tables import events, jobs
from camelcards_worker.leases import take_lease
from tests.support.direct import (
    call,
    issue_input,
    job_ids,
    judge_claim,
    run_jobs,
    submit_batch,
    submit_job,
)
from tests.support.processes import eventually
from tests.support.replies import problem
from tests.support.samples import EXAMPLE

READER = DEFAULT_PROJECT._replace(may_manage=False)


class Follower:
    def __init__(self, runtime, project=DEFAULT_PROJECT):
        self._runtime, self._project, self.cursor = runtime, project, None

    def news(self):
        found = []
        while True:
            feed = read_feed(self._runtime, self._project, self.cursor, (), 2)
            found, self.cursor = found + feed.items, feed.next_cursor
            if not feed.items:
                return found

    def numbers(self):
        return [event.data["queued"] for event in self.news()]


def numbered(number):
    return [NewEvent(DEFAULT_PROJECT.key, "batch.finished", Counts(queued=number))]


def happen(runtime, number):
    with runtime.transaction() as transaction:
        record(transaction, numbered(number))


@pytest.fixture
def on_postgresql(postgres):
    runtime = Runtime(Settings(database_url=postgres.new_database(), broker_url=None))
    camelcards_migrations.migrate(runtime.database)
    yield runtime
    runtime.database.close()


def test_an_event_that_commits_after_a_later_one_is_not_skipped(on_postgresql):
    follower = Follower(on_postgresql)
    with on_postgresql.transaction() as slow:
        record(slow, numbered(1))
        happen(on_postgresql, 2)
        assert follower.numbers() == [2]
    assert follower.numbers() == [1]
    assert Follower(on_postgresql).numbers() == [2, 1]


def test_readers_among_many_writers_all_see_every_event_once_in_one_order(on_postgresql):
    def follow(_):
        follower, seen = Follower(on_postgresql), []
        while not all(writer.done() for writer in writers):
            seen += follower.numbers()
        return seen + follower.numbers()

    with ThreadPoolExecutor(6) as writing, ThreadPoolExecutor(3) as reading:
        writers = [writing.submit(happen, on_postgresql, number) for number in range(90)]
        first, *others = reading.map(follow, range(3))
    assert sorted(first) == list(range(90))
    assert others == [first, first]


def test_an_event_that_is_erased_under_a_reader_costs_it_no_other(on_postgresql):
    def is_blocked():
        with on_postgresql.database.reading() as connection:
            return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    follower = Follower(on_postgresql)
    for number in (1, 2, 3):
        happen(on_postgresql, number)
    with ThreadPoolExecutor() as pool, on_postgresql.database.writing() as erasing:
        erasing.execute(delete(events).filter_by(key=1))
        reading = pool.submit(follower.numbers)
        eventually(lambda: reading.done() or is_blocked())
    happen(on_postgresql, 4)
    assert reading.result() + follower.numbers() == [2, 3, 4]


def test_what_is_rolled_back_never_happened(runtime):
    def fail_after_recording():
        with runtime.transaction() as transaction:
            record(transaction, numbered(1))
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail_after_recording()
    assert Follower(runtime).news() == []


def test_a_job_that_the_sweeper_fails_has_its_event_and_finishes_its_batch(runtime):
    batch = submit_batch(runtime, [EXAMPLE])
    with runtime.database.reading() as connection:
        job_id = connection.execute(jobs.select()).one().id
    take_lease(runtime, [job_id])
    with runtime.database.writing() as connection:
        connection.execute(update(jobs).values(attempts_left=0, lease_expires_at=now()))
    recover_expired_leases(runtime)
    failed, finished = Follower(runtime).news()
    assert (failed.type, failed.data["error"]["code"]) == ("job.failed", "attempts_exhausted")
    assert (finished.type, finished.data["id"]) == ("batch.finished", str(batch.id))


def test_a_batch_with_a_job_retried_as_its_last_one_ends_finishes_only_later(on_postgresql):
    runtime = on_postgresql
    submit_batch(runtime, [EXAMPLE] * 2)
    first, last = job_ids(runtime)
    take_lease(runtime, [first])
    with runtime.database.writing() as connection:
        spent = update(jobs).filter_by(id=first).values(attempts_left=0, lease_expires_at=now())
        connection.execute(spent)
    recover_expired_leases(runtime)
    to_retry = [first]

    @listens_for(runtime.database.engine, "before_cursor_execute", named=True)
    def retry_just_before_the_count(statement, **_):
        if to_retry and "GROUP BY jobs.batch_key" in statement:
            retry_job(runtime, DEFAULT_PROJECT, to_retry.pop())

    run_jobs(runtime, [last])
    assert not to_retry
    run_jobs(runtime, [first])
    news = Follower(runtime).news()
    assert [each.data["finished"] for each in news if each.type == "batch.finished"] == [True]


@pytest.mark.parametrize("was_read", [True, False])
def test_a_cursor_is_refused_once_events_that_follow_it_are_gone(runtime, was_read):
    behind, abreast = Follower(runtime), Follower(runtime)
    behind.news()
    happen(runtime, 1)
    if was_read:
        abreast.news()
    with runtime.database.writing() as connection:
        connection.execute(update(events).values(created_at=now() - timedelta(days=7, seconds=1)))
    happen(runtime, 2)
    while drop_some_old_events(runtime):
        pass
    with pytest.raises(Gone, match="7 days"):
        behind.news()
    assert abreast.numbers() == [2]


def test_a_frozen_races_claims_reach_a_reader_only_at_the_thaw(runtime):
    reader, manager = Follower(runtime, READER), Follower(runtime)
    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    issue_input(runtime, "race", "a")
    judge_claim(runtime, "race", Claim(player="a", part=1, answer=1))
    call(runtime, change_board, "race", BoardChanges(freezes_at=now()))
    for answer in (1, 2, 3):
        judge_claim(runtime, "race", Claim(player="a", part=2, answer=answer))
    submit_job(runtime, EXAMPLE)
    with runtime.database.reading() as connection:
        run_jobs(runtime, [job.id for job in connection.execute(jobs.select()).all()])

    def parts(follower):
        return [event.data.get("part", event.type) for event in follower.news()]

    assert parts(reader) == parts(Follower(runtime, READER)) == [1, "job.succeeded"]
    assert parts(manager) == [1, 2, 2, 2, "job.succeeded"]
    call(runtime, change_board, "race", BoardChanges(freezes_at=None))
    assert (parts(reader), parts(manager)) == ([2, 2, 2], [])


def test_a_thaw_moves_the_mark_that_wakes_waiting_readers_once(runtime):
    def marks():
        with runtime.database.reading() as connection:
            return feed_marks(connection, [f"{FEED_TOPIC}{READER.key}"])

    call(runtime, create_board, NewBoard(slug="race", kind="race", freezes_at=now()))
    issue_input(runtime, "race", "a")
    judge_claim(runtime, "race", Claim(player="a", part=1, answer=1))
    assert not Follower(runtime, READER).news()
    frozen = marks()
    call(runtime, change_board, "race", BoardChanges(freezes_at=None))
    assert marks() != frozen
    # Or a manager, who leaves thawed events as they are, would be woken by every poll.
    assert None not in marks().values()


def test_no_cursor_counts_the_claims_of_a_frozen_race(runtime):
    call(runtime, create_board, NewBoard(slug="race", kind="race", freezes_at=now()))
    issue_input(runtime, "race", "a")
    reader, manager, cursors = Follower(runtime, READER), Follower(runtime), []
    for number, claims in enumerate((0, 3, 0, 1)):
        happen(runtime, number)
        assert reader.numbers() == [number]
        cursors.append(reader.cursor)
        for _ in range(claims):
            judge_claim(runtime, "race", Claim(player="a", part=1, answer=1))
        assert len(manager.news()) == 1 + claims
        assert (reader.news(), reader.cursor) == ([], cursors[-1])
    assert len({int(later) - int(earlier) for earlier, later in pairwise(cursors)}) == 1
    # Nor does trying cursors until one is refused.
    for beyond in range(3):
        tried = read_feed(runtime, READER, str(int(reader.cursor) + beyond), (), 2)
        assert tried.next_cursor == reader.cursor


def test_the_client_follows_the_feed_as_things_happen(stack):
    client, name = stack.client, str(uuid4())
    cursor = None
    for event in client.events(wait=0):
        cursor = event.cursor
    with ThreadPoolExecutor() as pool:
        following = client.events(cursor=cursor, type="job.succeeded", wait=60)
        heard = pool.submit(next, (each for each in following if each.data["name"] == name))
        job = client.submit(EXAMPLE, name=name, wait=60)
    assert heard.result().data == stack.http.get(f"/v1/jobs/{job.id}").json()


def test_a_repeated_type_gives_the_events_of_each(embedded):
    *_, cursor = None, *(event.cursor for event in embedded.client.events(wait=0))
    batch = embedded.client.submit_batch([("good", EXAMPLE), ("bad", "nonsense")])
    embedded.client.batch(batch.id, wait=60)
    wanted = {"cursor": cursor, "type": ["job.failed", "batch.finished"]}
    feed = embedded.http.get("/v1/events", params=wanted).json()
    theirs = [e for e in feed["items"] if str(batch.id) in map(e["data"].get, ("id", "batch_id"))]
    assert [event["type"] for event in theirs] == wanted["type"]


@pytest.mark.parametrize("query", ["cursor=x", f"cursor={10**17}", "type=job", "after=1"])
def test_a_bad_parameter_is_named(embedded, query):
    refusal = problem(embedded.http.get(f"/v1/events?{query}"), 422, "invalid_request")
    assert refusal["detail"].startswith(query.partition("=")[0])


def test_the_sweeper_drops_old_events(new_stack):
    stack = new_stack(lease_seconds=1).start_all()
    stack.client.submit(EXAMPLE, wait=60)
    stack.sql("UPDATE events SET created_at = datetime(created_at, '-8 days')")
    eventually(lambda: stack.count("events") == 0)
    problem(stack.http.get("/v1/events?cursor=0"), 410, "cursor_expired")
