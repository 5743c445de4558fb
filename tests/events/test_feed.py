from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import delete, select, update
from sqlalchemy.event import listens_for

import camelcards_migrations
from camelcards.boards.boards import change_board, create_board
from camelcards.errors import Gone
from camelcards.events.feed import delete_some_old_events, latest_positions, read_feed
from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.columns import to_microseconds
from camelcards.infra.database.tables import events, jobs, projects
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.infra.settings import Settings
from camelcards.projects import DEFAULT_PROJECT
from camelcards.queue.enqueue import retry_job
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from camelcards.schemas.jobs import Counts
from camelcards.service.delete_entries import delete_board
from tests.support.direct import (
    call,
    issue_input,
    job_ids,
    judge_claim,
    lease,
    recover_leases,
    run_jobs,
    submit_batch,
    submit_job,
)
from tests.support.processes import eventually
from tests.support.replies import problem
from tests.support.samples import EXAMPLE

READER = DEFAULT_PROJECT.as_reader()


class Follower:
    def __init__(self, runtime, project=DEFAULT_PROJECT):
        self._runtime, self._project, self.cursor = runtime, project, None

    def news(self):
        found = []
        while True:
            with self._runtime.database.reading() as connection:
                feed = read_feed(connection, self._project, self.cursor, (), 2)
            found, self.cursor = found + feed.items, feed.next_cursor
            if not feed.items:
                return found

    def numbers(self):
        return [event.data["queued"] for event in self.news()]


def numbered_event(number):
    return [NewEvent(DEFAULT_PROJECT.key, "batch.finished", Counts(queued=number))]


def record_event(runtime, number):
    runtime.transact(record, numbered_event(number))


@pytest.fixture
def on_postgresql(postgres):
    runtime = Runtime(Settings(database_url=postgres.new_database(), broker_url=None))
    camelcards_migrations.migrate(runtime.database)
    yield runtime
    runtime.database.close()


def test_an_event_is_not_skipped_while_its_commit_is_slow(on_postgresql):
    follower = Follower(on_postgresql)
    with on_postgresql.database.writing() as slow:
        record(Transaction(slow), numbered_event(1))
        record_event(on_postgresql, 2)
        seen = follower.numbers()
    assert seen + follower.numbers() == Follower(on_postgresql).numbers() == [2, 1]


def test_readers_among_many_writers_all_see_every_event_once_in_one_order(on_postgresql):
    def follow(_):
        follower, seen = Follower(on_postgresql), []
        while not all(writer.done() for writer in writers):
            seen += follower.numbers()
        return seen + follower.numbers()

    with ThreadPoolExecutor(6) as writing, ThreadPoolExecutor(3) as reading:
        writers = [writing.submit(record_event, on_postgresql, number) for number in range(90)]
        first, *others = reading.map(follow, range(3))
    assert sorted(first) == list(range(90))
    assert others == [first, first]


def test_a_cursor_still_works_once_its_own_event_is_erased(runtime):
    follower = Follower(runtime)
    record_event(runtime, 1)
    assert follower.numbers() == [1]
    for number in (2, 3, 4):
        record_event(runtime, number)
    with runtime.database.writing() as connection:
        connection.execute(delete(events).where(events.c.key < 3))
    assert follower.numbers() == [3, 4]


@pytest.mark.parametrize("project", [DEFAULT_PROJECT, READER], ids=["manager", "reader"])
def test_a_cursor_from_before_a_restore_is_gone_then_and_later(runtime, project):
    ahead, behind = Follower(runtime, project), Follower(runtime, project)
    record_event(runtime, 1)
    behind.news()
    record_event(runtime, 2)
    assert ahead.numbers() == [1, 2]
    with runtime.database.writing() as restoring:
        restoring.execute(delete(events).filter_by(key=2))
        restoring.execute(update(projects).values(events_numbered=int(behind.cursor)))
    for number in (3, 4, 5):
        with pytest.raises(Gone, match="restored"):
            ahead.news()
        record_event(runtime, number)
    assert behind.numbers() == [3, 4, 5]


def test_a_rolled_back_event_is_not_in_the_feed(runtime):
    def fail_after_recording(transaction):
        record(transaction, numbered_event(1))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        runtime.transact(fail_after_recording)
    assert Follower(runtime).news() == []


def test_a_job_that_the_sweeper_fails_has_its_event_and_finishes_its_batch(runtime):
    batch = submit_batch(runtime, [EXAMPLE])
    with runtime.database.reading() as connection:
        job_id = connection.execute(jobs.select()).one().id
    lease(runtime, [job_id])
    with runtime.database.writing() as connection:
        connection.execute(update(jobs).values(attempts_left=0, lease_expires_at=now()))
    recover_leases(runtime)
    failed, finished = Follower(runtime).news()
    assert (failed.type, failed.data["error"]["code"]) == ("job.failed", "attempts_exhausted")
    assert (finished.type, finished.data["id"]) == ("batch.finished", str(batch.id))


def test_a_batch_with_a_job_retried_as_its_last_one_ends_finishes_only_later(on_postgresql):
    runtime = on_postgresql
    submit_batch(runtime, [EXAMPLE] * 2)
    first, last = job_ids(runtime)
    lease(runtime, [first])
    with runtime.database.writing() as connection:
        spent = update(jobs).filter_by(id=first).values(attempts_left=0, lease_expires_at=now())
        connection.execute(spent)
    recover_leases(runtime)
    to_retry = [first]

    @listens_for(runtime.database.engine, "after_cursor_execute", named=True)
    def retry_once_the_batch_is_counted(statement, **_):
        if to_retry and "GROUP BY jobs.batch_key" in statement:
            runtime.transact(retry_job, DEFAULT_PROJECT, to_retry.pop())

    run_jobs(runtime, [last])
    assert not to_retry
    run_jobs(runtime, [first])
    news = Follower(runtime).news()
    assert [each.data["finished"] for each in news if each.type == "batch.finished"] == [True]


@pytest.mark.parametrize("was_read", [True, False])
def test_a_cursor_is_refused_once_events_that_follow_it_are_gone(runtime, was_read):
    behind, abreast = Follower(runtime), Follower(runtime)
    behind.news()
    record_event(runtime, 1)
    if was_read:
        abreast.news()
    with runtime.database.writing() as connection:
        connection.execute(update(events).values(created_at=now() - timedelta(days=7, seconds=1)))
    record_event(runtime, 2)
    runtime.transact_in_steps(delete_some_old_events)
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


def test_a_thaw_raises_the_latest_position_once_to_wake_readers(runtime):
    def marks():
        with runtime.database.reading() as connection:
            return latest_positions(connection, [READER.key])

    call(runtime, create_board, NewBoard(slug="race", kind="race", freezes_at=now()))
    issue_input(runtime, "race", "a")
    judge_claim(runtime, "race", Claim(player="a", part=1, answer=1))
    assert not Follower(runtime, READER).news()
    frozen = marks()
    call(runtime, change_board, "race", BoardChanges(freezes_at=None))
    assert marks() != frozen
    thawed = marks()
    assert len(Follower(runtime, READER).news()) == 1
    assert marks() == thawed


def test_no_cursor_reveals_the_number_of_claims_of_a_frozen_race(runtime):
    call(runtime, create_board, NewBoard(slug="race", kind="race", freezes_at=now()))
    issue_input(runtime, "race", "a")
    reader, manager, cursors = Follower(runtime, READER), Follower(runtime), []
    for number, claims in enumerate((0, 3, 0, 1)):
        record_event(runtime, number)
        assert reader.numbers() == [number]
        cursors.append(reader.cursor)
        for answer in range(claims):
            judge_claim(runtime, "race", Claim(player="a", part=1, answer=10 * number + answer))
        assert len(manager.news()) == 1 + claims
        assert (reader.news(), reader.cursor) == ([], cursors[-1])
    # Positions are timestamps, so the gap between two does not reveal how many events it holds.
    with runtime.database.reading() as connection:
        times = connection.execute(select(events.c.position, events.c.created_at)).all()
    assert all(position >= to_microseconds(created_at) for position, created_at in times)
    # Nor does trying cursors until one is accepted.
    last = int(reader.cursor)
    for beyond in (1, 2, 3):
        reader.cursor = str(last + beyond)
        with pytest.raises(Gone):
            reader.news()


def test_deleting_a_frozen_race_gives_readers_its_claims(runtime):
    call(runtime, create_board, NewBoard(slug="race", kind="race", freezes_at=now()))
    issue_input(runtime, "race", "a")
    judge_claim(runtime, "race", Claim(player="a", part=1, answer=1))
    call(runtime, change_board, "race", BoardChanges(penalty_seconds=1))
    assert Follower(runtime, READER).news() == []
    call(runtime, delete_board, "race")
    assert [event.type for event in Follower(runtime, READER).news()] == ["claim.judged"]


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


@pytest.mark.parametrize("query", ["cursor=x", "cursor=-1", "type=job", "after=1"])
def test_a_bad_parameter_is_named(embedded, query):
    refusal = problem(embedded.http.get(f"/v1/events?{query}"), 422, "invalid_request")
    assert refusal["detail"].startswith(query.partition("=")[0])


def test_the_sweeper_drops_old_events(new_service):
    stack = new_service(lease_seconds=1)
    stack.client.submit(EXAMPLE, wait=60)
    stack.sql("UPDATE events SET created_at = datetime(created_at, '-8 days')")
    eventually(lambda: stack.count("events") == 0)
    problem(stack.http.get("/v1/events?cursor=0"), 410, "cursor_expired")
