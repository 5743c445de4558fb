from datetime import timedelta

import pytest
from sqlalchemy import select, update

from camelcards.boards.boards import create_board, get_board
from camelcards.boards.kind import Entry
from camelcards.infra.clock import now
from camelcards.infra.database.tables import (
    batches,
    events,
    hands,
    inputs,
    job_metadata,
    jobs,
    projects,
    standings,
)
from camelcards.jobs import queries
from camelcards.jobs.batches import list_batches
from camelcards.jobs.filters import count_jobs
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.filters import Deletion, Filters
from camelcards.schemas.jobs import Job
from camelcards.service import delete as deletion
from camelcards.service.delete_entries import delete_board, remove_player
from camelcards.service.submit import Input
from tests.support.direct import call, count, issue_input, run_jobs, submit, submit_batch
from tests.support.samples import random_input


def test_retention_deletes_old_finished_jobs_in_small_steps(runtime):
    batch = submit_batch(runtime, [random_input(seed, hands=2) for seed in range(152)])
    _unfinished, recent, *old = call(runtime, queries.list_batch_jobs, batch.id, 200, None).items
    run_jobs(runtime, [job.id for job in (recent, *old)])
    with runtime.database.writing() as connection:
        long_ago = now() - timedelta(days=2)
        connection.execute(update(batches).values(created_at=long_ago))
        aged = jobs.c.id.in_([job.id for job in old])
        connection.execute(update(jobs).where(aged).values(finished_at=long_ago))
    steps = [runtime.transact(deletion.delete_some_old_jobs, 1) for _ in range(3)]
    assert steps == [100, 50, 0]
    assert [count(runtime, table) for table in (batches, jobs, inputs, hands)] == [1, 2, 2, 2]


def test_large_inputs_that_are_not_scored_yet_are_deleted_one_at_a_time(runtime):
    submit_batch(runtime, ["AAAAA 1" + " " * 600_000] * 3)
    assert runtime.transact(deletion.delete_some_jobs, DEFAULT_PROJECT.owns(jobs)) == 1


def column(runtime, of):
    with runtime.database.reading() as connection:
        return sorted(connection.scalars(select(of)))


def enter(runtime, player, bid, name):
    sent = Input(f"AAAAA {bid}".encode(), name, metadata={"a": "b"})
    run_jobs(runtime, [submit(runtime, Job, [sent], entry=Entry("winnings", "club", player)).id])


def test_a_deletion_takes_only_entries_that_it_asks_for_and_players_fall_back(runtime):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    call(runtime, create_board, NewBoard(slug="old-race", kind="race"))
    issue_input(runtime, "old-race", "Cy")
    for entry in [("Ann", 9, "old"), ("Ann", 8, "old"), ("Ann", 7, "new"), ("Bo", 5, "old")]:
        enter(runtime, *entry)
    assert deletion.delete_jobs(runtime, Project(2, True), Filters(name="old")).deleted == 0
    for filters, deleted, kept in [
        (Filters(name="old"), 0, 4),
        (Filters(board="old-race"), 0, 1),
        (Filters(player="Bo"), 1, 0),
        (Filters(name="old", board="club"), 2, 0),
    ]:
        assert call(runtime, count_jobs, filters).kept == kept
        done = deletion.delete_jobs(runtime, DEFAULT_PROJECT, filters)
        assert done == Deletion(deleted=deleted, kept=kept)
    assert column(runtime, standings.c.player) == ["Ann", "Ann", "Cy"]
    assert column(runtime, standings.c.result).count(-7) == 2
    assert call(runtime, get_board, "club").player_count == 1
    assert [count(runtime, table) for table in (jobs, inputs, hands, job_metadata)] == [2, 2, 1, 1]


def test_erasing_a_player_takes_every_job_that_was_ever_theirs(runtime):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    enter(runtime, "Ann", 1, "left")
    call(runtime, remove_player, "club", "Ann")
    for player in ("Ann", "Bo"):
        enter(runtime, player, 2, "entry")
        issue_input(runtime, "race", player)
    assert runtime.transact(deletion.delete_some_jobs, jobs.c.player == "Ann") == 3
    assert column(runtime, jobs.c.player) == ["Bo", "Bo"]
    assert [call(runtime, get_board, slug).player_count for slug in ("club", "race")] == [1, 1]


def test_a_batch_finishes_when_its_last_job_is_deleted_unless_it_is_deleted_itself(runtime):
    emptied, deleted = (submit_batch(runtime, ["AAAAA 1"] * size) for size in (250, 200))
    deletion.delete_batch(runtime, DEFAULT_PROJECT, deleted.id)
    assert (count(runtime, jobs), count(runtime, events)) == (250, 0)
    done = deletion.delete_jobs(runtime, DEFAULT_PROJECT, Filters(batch_id=emptied.id))
    assert (done.deleted, count(runtime, jobs)) == (250, 0)
    assert column(runtime, events.c.type) == ["batch.finished"]
    assert column(runtime, batches.c.id) == [emptied.id]
    assert call(runtime, list_batches, 10, None).items == []


def test_retention_keeps_a_job_for_as_long_as_a_board_has_it(runtime):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    for player in ("Ann", "Bo"):
        enter(runtime, player, 1, "entry")
    assert runtime.transact(deletion.delete_some_old_jobs, 1e-12) == 0
    call(runtime, remove_player, "club", "Ann")
    assert runtime.transact(deletion.delete_some_old_jobs, 1e-12) == 1
    assert column(runtime, jobs.c.player) == ["Bo"]
    call(runtime, delete_board, "club")
    assert runtime.transact(deletion.delete_some_old_jobs, 1e-12) == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_idle_retention_does_no_more_work_for_more_entries_and_batches(runtime):
    def instructions_after_adding(count):
        for number in range(count):
            enter(runtime, f"player {number}", 1, "entry")
            submit_batch(runtime, ["AAAAA 1"])
        with runtime.database.writing() as connection:
            connection.execute(update(jobs).where(jobs.c.part1 > 0).values(finished_at=long_ago))

        def sweep(transaction):
            sqlite = transaction.connection.connection.driver_connection
            sqlite.set_progress_handler(lambda: steps.append(1), 1)
            deletion.delete_some_old_jobs(transaction, 8)
            sqlite.set_progress_handler(None, 1)

        steps = []
        runtime.transact(sweep)
        return len(steps)

    long_ago = now() - timedelta(days=9)
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    assert instructions_after_adding(2) >= instructions_after_adding(20)


@pytest.mark.parametrize(
    ("own", "default", "kept"), [(1, None, 0), (1, 3, 0), (3, 1, 1), (None, None, 1)]
)
def test_a_projects_own_retention_outranks_the_default(runtime, own, default, kept):
    run_jobs(runtime, [submit(runtime, Job, [Input(b"AAAAA 1")]).id])
    with runtime.database.writing() as connection:
        connection.execute(update(jobs).values(finished_at=now() - timedelta(days=2)))
        connection.execute(update(projects).values(retention_days=own))
    runtime.transact_in_steps(deletion.delete_some_old_jobs, default)
    assert count(runtime, jobs) == kept
