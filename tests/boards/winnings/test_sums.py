"""Boards with `keep: "sum"`. test_against_a_model.py has their random histories."""

from datetime import timedelta

import pytest

from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.standings import get_standings
from camelcards.errors import Conflict
from camelcards.infra.clock import now
from camelcards.infra.database.tables import events
from camelcards.jobs.queries import get_job
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.profiles import ProfileChanges
from camelcards.service.delete import delete_job
from tests.support.direct import call, count, run_jobs, submit_job

LIMIT = 2**53 - 1


@pytest.fixture(autouse=True)
def season(runtime):
    call(runtime, create_board, NewBoard(slug="b", kind="winnings", keep="sum"))


def enter(runtime, player, bid, **more):
    return submit_job(runtime, f"AAAAA {bid}", entry=Entry("winnings", "b", player), **more).id


def scores(runtime):
    return [(row.player, row.score) for row in call(runtime, get_standings, "b", 1, 10).items]


def test_three_days_beat_one_until_their_entries_are_deleted(runtime):
    days = [enter(runtime, "steady", 100, received_at=now() - timedelta(n)) for n in (2, 1, 0)]
    run_jobs(runtime, [*days, enter(runtime, "lucky", 101)])
    assert scores(runtime) == [("steady", 300), ("lucky", 101)]
    call(runtime, delete_job, days[0])
    assert scores(runtime) == [("steady", 200), ("lucky", 101)]
    call(runtime, delete_job, days[2])
    assert scores(runtime) == [("lucky", 101), ("steady", 100)]


def test_only_the_entry_that_would_pass_the_limit_fails(runtime):
    ids = [enter(runtime, "a", bid) for bid in (LIMIT - 5, 6, 5, 1)]
    run_jobs(runtime, [*ids, enter(runtime, "b", 7)])
    errors = [call(runtime, get_job, each).error for each in ids]
    assert [each and each.code for each in errors] == [None, "sum_too_large"] * 2
    assert (scores(runtime), count(runtime, events)) == ([("a", LIMIT), ("b", 7)], 5)


def test_a_ban_cannot_be_lifted_while_the_sum_would_be_too_large(runtime):
    ids = [enter(runtime, "a", LIMIT) for _ in range(3)]
    call(runtime, change_profile, "a", ProfileChanges(banned=True))
    for each in ids:
        run_jobs(runtime, [each])
    with pytest.raises(Conflict, match="would pass"):
        call(runtime, change_profile, "a", ProfileChanges(banned=False))
    for each in ids[1:]:
        call(runtime, delete_job, each)
    call(runtime, change_profile, "a", ProfileChanges(banned=False))
    assert scores(runtime) == [("a", LIMIT)]
