from datetime import timedelta

from sqlalchemy import select, update

from camelcards.boards.boards import create_board, get_board
from camelcards.boards.entries import Entry, remove_player
from camelcards.clock import now
from camelcards.jobs import deletion, queries
from camelcards.jobs.batches import list_batches
from camelcards.jobs.submit import Input
from camelcards.projects import DEFAULT_PROJECT, Project
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.filters import Deletion, Filters
from camelcards.schemas.jobs import Job
from camelcards.storage.tables import batches, events, hands, inputs, job_metadata, jobs, standings
from tests.support.direct import call, count, issue_input, run_jobs, submit, submit_batch
from tests.support.samples import random_input


def test_retention_deletes_old_finished_jobs_in_small_steps(runtime):
    batch = submit_batch(runtime, [random_input(seed, hands=2) for seed in range(152)])
    _unfinished, recent, *old = call(runtime, queries.list_batch_jobs, batch.id, 200, None).items
    run_jobs(runtime, [job.id for job in (recent, *old)])
    cutoff = now() - timedelta(days=1)
    with runtime.transaction() as transaction:
        connection = transaction.connection
        long_ago = now() - timedelta(days=2)
        connection.execute(update(batches).values(created_at=long_ago))
        aged = jobs.c.id.in_([job.id for job in old])
        connection.execute(update(jobs).where(aged).values(finished_at=long_ago))
        steps = [deletion.delete_some_old_jobs(transaction, cutoff) for _ in range(3)]
        deletion.delete_old_empty_batches(connection, cutoff)
    assert steps == [100, 50, 0]
    assert [count(runtime, table) for table in (batches, jobs, inputs, hands)] == [1, 2, 2, 2]


def column(runtime, of):
    with runtime.database.reading() as connection:
        return sorted(connection.scalars(select(of)))


def enter(runtime, player, bid, name):
    sent = Input(f"AAAAA {bid}".encode(), name, metadata={"a": "b"})
    run_jobs(runtime, [submit(runtime, Job, [sent], entry=Entry("winnings", "club", player)).id])


def test_a_deletion_keeps_races_and_lets_players_fall_back_on_what_is_left(runtime):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings"))
    call(runtime, create_board, NewBoard(slug="old-race", kind="race"))
    issue_input(runtime, "old-race", "Cy")
    for entry in [("Ann", 9, "old"), ("Ann", 8, "old"), ("Ann", 7, "new"), ("Bo", 5, "old")]:
        enter(runtime, *entry)
    assert deletion.delete_jobs(runtime, Project(2, True), Filters(name="old")).deleted == 0
    done = deletion.delete_jobs(runtime, DEFAULT_PROJECT, Filters(name="old"))
    assert done == Deletion(deleted=3, kept=1)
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
    with runtime.transaction() as transaction:
        assert deletion.delete_some_jobs_of_player(transaction, DEFAULT_PROJECT, "Ann") == 3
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
