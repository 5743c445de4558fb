"""Which jobs get the next message, with the broker's queues kept in lists."""

import re
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import event, select, text

from camelcards.boards.boards import create_board, lock_board
from camelcards.boards.entries import BOARD_IS_UNLOCKED, Entry
from camelcards.errors import BacklogFull, StorageLimitReached, unwrap
from camelcards.infra.database.tables import jobs, projects
from camelcards.infra.messaging.broker import BACKLOG_QUEUE, SINGLES_QUEUE
from camelcards.jobs.leases import resume_postponed
from camelcards.jobs.queries import get_job
from camelcards.jobs.states import Outcome
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.projects.keys import create_key
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.delete import delete_job
from camelcards.service.finish import JobResult, save_results
from camelcards.service.submit import Input, Submission, accept
from tests.support.direct import call, count, lease, run_jobs

A, B, C = DEFAULT_PROJECT, Project(2, True), Project(3, True)
SMALL, LARGE = b"AAAAA 1", b"AAAAA 1" + b" " * 300_000
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def queues(runtime, monkeypatch):
    for name in "bc":
        runtime.transact(create_key, name, ["manage"])
    queues = {SINGLES_QUEUE: deque(), BACKLOG_QUEUE: deque()}

    def publish(messages):
        for message in messages:
            queues[message.queue].append(message.job_ids)

    monkeypatch.setattr(runtime.broker, "publish", publish)
    return queues


def send(runtime, project, count=None, content=SMALL, **more):
    """A batch, or with no count a single job."""
    inputs = [Input(content, str(number)) for number in range(count or 1)]
    return unwrap(
        accept(runtime, [Submission(project, Batch if count else Job, inputs, **more)])[0]
    )


def work(runtime, queue, seconds_by_project=None):
    """Finish the next message as if it had taken that long, and return its jobs."""
    taken = lease(runtime, queue.popleft())
    theirs = jobs.c.key.in_(taken.jobs_by_key)
    with runtime.database.reading() as connection:
        rows = connection.execute(select(jobs).where(theirs).order_by(jobs.c.key)).all()
    seconds = (seconds_by_project or {}).get(rows[0].project_key, 0.05)
    finished_at = rows[0].started_at + timedelta(seconds=seconds)
    result = JobResult(Outcome("succeeded", 1, 1, 1))
    with patch("camelcards.jobs.states.now", return_value=finished_at):
        runtime.transact(save_results, taken, dict.fromkeys(taken.jobs_by_key, result))
    return rows


def drain(runtime, queue):
    done = []
    while queue:
        assert len(queue) == 1
        done += work(runtime, queue)
    return done


def test_the_broker_holds_one_message_of_a_backlog_and_the_order_stays(runtime, queues):
    for _ in range(3):
        send(runtime, A, 40)
    assert [job.key for job in drain(runtime, queues[BACKLOG_QUEUE])] == list(range(1, 121))


def test_a_project_that_comes_late_neither_waits_nor_takes_over(runtime, queues):
    backlog = queues[BACKLOG_QUEUE]
    send(runtime, A, 500)
    for _ in range(8):
        work(runtime, backlog, {A.key: 0.5})
    send(runtime, B, 250)
    turns = Counter(work(runtime, backlog, {1: 0.5, 2: 0.5})[0].project_key for _ in range(10))
    assert 4 <= turns[B.key] <= 6


def test_shares_are_of_time_whatever_the_inputs(runtime, queues):
    seconds, used = {A.key: 0.2, B.key: 0.4, C.key: 0.8}, Counter()
    send(runtime, A, 600)
    send(runtime, B, 400)
    send(runtime, C, 8, LARGE)
    for _ in range(28):
        [project_key] = {job.project_key for job in work(runtime, queues[BACKLOG_QUEUE], seconds)}
        used[project_key] += seconds[project_key]
    assert max(used.values()) - min(used.values()) <= 2 * max(seconds.values())


def test_a_lone_single_is_published_at_once_and_later_ones_pass_only_batches(runtime, queues):
    send(runtime, A, 50)
    first, second, third, others = (send(runtime, project) for project in (A, A, A, B))
    assert list(queues[SINGLES_QUEUE]) == [[first.id], [others.id]]
    work(runtime, queues[BACKLOG_QUEUE])
    assert queues[BACKLOG_QUEUE][0][:2] == [second.id, third.id]


def test_a_lone_single_that_is_as_much_work_as_a_turn_takes_one(runtime, queues):
    job = send(runtime, A, content=SMALL + b" " * 200_000)
    assert list(queues[BACKLOG_QUEUE]) == [[job.id]]


def test_projects_with_few_jobs_share_a_message(runtime, queues):
    for project in (A, B, C):
        send(runtime, project, 3)
    assert [len(work(runtime, queues[BACKLOG_QUEUE])) for _ in range(2)] == [3, 6]


def test_a_message_whose_jobs_were_deleted_still_brings_the_next(runtime, queues):
    send(runtime, A, 30)
    for job_id in (emptied := queues[BACKLOG_QUEUE].popleft()):
        call(runtime, delete_job, job_id)
    run_jobs(runtime, emptied)
    assert len(drain(runtime, queues[BACKLOG_QUEUE])) == 5


@on_postgresql
def test_no_job_is_left_without_a_message_when_senders_race_workers(runtime, queues):
    def take_turns():
        while not all(sender.done() for sender in senders):
            for message in (queue.popleft() for queue in queues.values() if queue):
                run_jobs(runtime, message)

    for _ in range(10):
        with ThreadPoolExecutor(5) as pool:
            senders = [pool.submit(send, runtime, project, 2) for project in (A, B, C, A, B, C)]
            pool.submit(take_turns).result()
        drain_all = queues[BACKLOG_QUEUE]
        while drain_all:
            run_jobs(runtime, drain_all.popleft())
        with runtime.database.reading() as connection:
            assert connection.scalars(select(jobs.c.status).distinct()).all() == ["succeeded"]


@on_postgresql
def test_a_job_whose_board_is_locked_is_postponed_and_holds_up_no_other(runtime, queues):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    entry, plain = send(runtime, A, entry=Entry("winnings", "club", "ann")), send(runtime, A)
    queues[BACKLOG_QUEUE].clear()
    with runtime.database.writing() as holder:
        lock_board(holder, A, "club")
        run_jobs(runtime, [entry.id, plain.id])
        runtime.transact(resume_postponed, BOARD_IS_UNLOCKED)
        assert not queues[BACKLOG_QUEUE]
    found = [call(runtime, get_job, job.id) for job in (entry, plain)]
    assert [(job.status, job.attempts) for job in found] == [("queued", 0), ("succeeded", 1)]
    runtime.transact(resume_postponed, BOARD_IS_UNLOCKED)
    run_jobs(runtime, queues[BACKLOG_QUEUE].popleft())
    assert call(runtime, get_job, entry.id).status == "succeeded"


@pytest.mark.parametrize(
    ("limit", "error"),
    [("max_backlog = 3", BacklogFull), ("max_stored_bytes = 21", StorageLimitReached)],
)
def test_a_limit_is_exact_under_a_race_and_stops_only_its_project(runtime, queues, limit, error):
    with runtime.database.writing() as connection:
        connection.execute(text(f"UPDATE {projects.name} SET {limit} WHERE key = {A.key}"))
    with ThreadPoolExecutor(8) as pool:
        errors = [each.exception() for each in [pool.submit(send, runtime, A) for _ in range(8)]]
    assert Counter(map(type, errors)) == {type(None): 3, error: 5}
    assert limit.split()[0] in str(next(filter(None, errors)))
    send(runtime, B, 9)
    assert count(runtime, jobs) == 12


@on_postgresql
def test_a_submission_to_a_new_database_is_planned_to_read_only_queued_jobs(runtime, queues):
    run_jobs(runtime, [send(runtime, A).id for _ in range(10)])
    plans = []

    @event.listens_for(runtime.database.engine, "before_cursor_execute")
    def explain(_connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT projects.key, projects.max_backlog"):
            plans.append(str(cursor.execute(f"EXPLAIN {statement}", parameters).fetchall()))

    send(runtime, A)
    assert set(re.findall(r"ix_jobs_\w+", plans[0])) == {"ix_jobs_queued"}
