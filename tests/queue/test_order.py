"""Which jobs a worker gets next, and which are let into the queue."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import text

from camelcards.boards.boards import create_board, lock_board
from camelcards.boards.kind import Entry
from camelcards.errors import BacklogFull, StorageLimitReached, unwrap
from camelcards.infra.database.tables import jobs, projects
from camelcards.jobs.queries import get_job
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.projects.keys import create_key
from camelcards.queue.finish import Outcome
from camelcards.queue.leases import take_lease
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.score import JobResult, Scorer, save_results
from camelcards.service.submit import Input, Submission, accept
from tests.support.direct import call, count

A, B, C = DEFAULT_PROJECT, Project(2, True), Project(3, True)
SMALL, LARGE = b"AAAAA 1", b"AAAAA 1" + b" " * 300_000
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def runtime(runtime):
    for name in "bc":
        runtime.transact(create_key, name, ["manage"])
    return runtime


def send(runtime, project, count=None, content=SMALL, **more):
    """A batch, or with no count a single job."""
    inputs = [Input(content, str(number)) for number in range(count or 1)]
    return unwrap(
        accept(runtime, [Submission(project, Batch if count else Job, inputs, **more)])[0]
    )


def work(runtime, seconds_by_project=None):
    """Finish the next lease as if it had taken that long, and return its jobs."""
    taken = take_lease(runtime)
    if not (rows := sorted(taken.jobs.values())):
        return []
    seconds = (seconds_by_project or {}).get(rows[0].project_key, 0.05)
    finished_at = rows[0].started_at + timedelta(seconds=seconds)
    results = dict.fromkeys(taken.jobs, JobResult(Outcome("succeeded", 1, 1, 1)))
    with patch("camelcards.queue.finish.now", return_value=finished_at):
        runtime.transact(save_results, taken, results)
    return rows


def test_batches_run_in_the_order_in_which_they_came(runtime):
    for _ in range(3):
        send(runtime, A, 40)
    assert [job.key for _ in range(5) for job in work(runtime)] == list(range(1, 121))


def test_a_lease_is_full_when_a_limit_has_cut_it_short(runtime):
    send(runtime, A, 26)
    send(runtime, A, 2, LARGE)
    leases = [take_lease(runtime) for _ in range(5)]
    sizes = [(len(each.jobs), each.is_full) for each in leases]
    assert sizes == [(25, True), (1, True), (1, True), (1, False), (0, False)]


def test_a_project_that_comes_late_neither_waits_nor_takes_over(runtime):
    send(runtime, A, 500)
    for _ in range(8):
        work(runtime, {A.key: 0.5})
    send(runtime, B, 250)
    turns = [work(runtime, {A.key: 0.5, B.key: 0.5})[0].project_key for _ in range(10)]
    assert turns[0] == B.key
    assert 4 <= turns.count(B.key) <= 6


def test_shares_are_of_time_whatever_the_inputs(runtime):
    seconds, used = {A.key: 0.2, B.key: 0.4, C.key: 0.8}, Counter()
    send(runtime, A, 600)
    send(runtime, B, 400)
    send(runtime, C, 8, LARGE)
    for _ in range(28):
        [project_key] = {job.project_key for job in work(runtime, seconds)}
        used[project_key] += seconds[project_key]
    assert max(used.values()) - min(used.values()) <= 2 * max(seconds.values())


def test_a_project_cannot_take_every_worker_before_its_first_jobs_finish(runtime):
    for project in (A, B):
        send(runtime, project, 4, LARGE)
    owners = [job.project_key for _ in range(4) for job in take_lease(runtime).jobs.values()]
    assert Counter(owners) == {A.key: 2, B.key: 2}


def test_a_lone_single_job_passes_a_backlog(runtime):
    send(runtime, A, 200)
    for project in (A, B, A, A):
        work(runtime)
        single = send(runtime, project)
        assert single.id in [job.id for job in work(runtime)]


def test_single_jobs_and_batches_take_turns(runtime):
    send(runtime, A, 50)
    for _ in range(4):
        send(runtime, A, content=LARGE)
    assert [len(work(runtime)) for _ in range(7)] == [1, 25, 1, 25, 1, 1, 0]


def test_projects_with_few_jobs_share_a_lease(runtime):
    for project in (A, B, C):
        send(runtime, project, 3)
    assert len(work(runtime)) == 9


@on_postgresql
@pytest.mark.parametrize(
    "fault", ["LOCK TABLE boards", "ALTER TABLE boards RENAME TO gone; COMMIT"]
)
def test_a_project_pays_for_waiting_on_its_boards_and_another_goes_on(runtime, fault):
    for number in range(5):
        call(runtime, create_board, NewBoard(slug=f"board{number}", kind="winnings"))
        send(runtime, A, entry=Entry("winnings", f"board{number}", "ann"))
    others = send(runtime, B)
    with runtime.database.engine.connect() as holder:
        holder.exec_driver_sql(f"BEGIN; {fault}")
        assert len(Scorer(runtime).score_next_jobs()) == 6
        assert get_job(holder, B, others.id).status == "succeeded"
        clocks = holder.scalars(text("SELECT seconds FROM project_clocks ORDER BY key")).all()
    assert clocks[0] > clocks[1]


@on_postgresql
def test_no_statement_is_sent_as_a_pipeline_which_a_frozen_process_could_leave_open(runtime):
    with patch("psycopg.Cursor.executemany", side_effect=AssertionError):
        send(runtime, A, 3)
        with runtime.database.writing() as connection:
            connection.execute(text("UPDATE jobs SET name = :name"), [{"name": n} for n in "ab"])
    assert {job.name for job in work(runtime)} == {"b"}


@on_postgresql
def test_entries_of_a_locked_board_hold_up_no_other_job_and_keep_their_place(runtime, monkeypatch):
    monkeypatch.setattr("camelcards.service.score._SKIP_BOARD_SECONDS", 60)
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    first = [send(runtime, A, entry=Entry("winnings", "club", str(n))) for n in range(24)]
    plain = [send(runtime, A) for _ in range(2)]
    scorer = Scorer(runtime)
    with runtime.database.writing() as holder:
        lock_board(holder, A, "club")
        scorer.score_next_jobs()
        assert scorer.score_next_jobs() == [plain[1].id]
    found = [call(runtime, get_job, job.id) for job in (first[0], *plain)]
    assert [(j.status, j.attempts) for j in found] == [("queued", 0), *[("succeeded", 1)] * 2]
    later = [send(runtime, A) for _ in range(2)]
    assert [job.id for job in work(runtime)] == [job.id for job in (*first, later[0])]


@pytest.mark.parametrize(
    ("limit", "error"),
    [("max_backlog = 3", BacklogFull), ("max_stored_bytes = 21", StorageLimitReached)],
)
def test_a_limit_is_exact_under_a_race_and_stops_only_its_project(runtime, limit, error):
    with runtime.database.writing() as connection:
        connection.execute(text(f"UPDATE {projects.name} SET {limit} WHERE key = {A.key}"))
    with ThreadPoolExecutor(8) as pool:
        errors = [each.exception() for each in [pool.submit(send, runtime, A) for _ in range(8)]]
    assert Counter(map(type, errors)) == {type(None): 3, error: 5}
    assert limit.split()[0] in str(next(filter(None, errors)))
    send(runtime, B, 9)
    assert count(runtime, jobs) == 12
