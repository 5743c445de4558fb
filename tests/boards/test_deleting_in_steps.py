from datetime import timedelta

import pytest
from sqlalchemy import select

from camelcards.boards.boards import create_board, get_board, list_boards, mark_deleted
from camelcards.boards.kind import Entry
from camelcards.errors import Conflict, NotFound
from camelcards.events.feed import read_feed
from camelcards.infra.clock import now
from camelcards.infra.database.tables import boards, entries, jobs, periods, standings
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import Claim, NewBoard
from camelcards.service import delete_entries
from camelcards.service.delete_entries import (
    clear_some_of_deleted_board,
    delete_board,
    remove_player,
)
from camelcards.service.erase import erase_player
from tests.support.direct import (
    call,
    count,
    issue_input,
    job_ids,
    judge_claim,
    run_jobs,
    submit_job,
)


@pytest.fixture(autouse=True)
def tiny_steps(monkeypatch):
    monkeypatch.setattr(delete_entries, "_ROWS_IN_A_STEP", 2)


@pytest.mark.parametrize(
    "finish",
    [
        lambda r: call(r, delete_board, "r"),
        lambda r: r.transact_in_steps(clear_some_of_deleted_board),
    ],
    ids=["again", "sweeper"],
)
def test_a_half_deleted_race_is_gone_for_all_and_is_finished_later(runtime, finish):
    race = NewBoard(slug="r", kind="race", freezes_at=now() - timedelta(hours=1))
    call(runtime, create_board, race)
    for player in "abcdef":
        issue_input(runtime, "r", player)
        judge_claim(runtime, "r", Claim(player=player, part=1, answer=1))
    runtime.transact(lambda each: mark_deleted(each.connection, DEFAULT_PROJECT))
    assert runtime.transact(clear_some_of_deleted_board) == 2
    assert count(runtime, entries) == 4

    assert call(runtime, list_boards, 9, None).items == []
    for refused in (
        lambda: call(runtime, get_board, "r"),
        lambda: issue_input(runtime, "r", "z"),
        lambda: judge_claim(runtime, "r", Claim(player="e", part=1, answer=2)),
    ):
        with pytest.raises(NotFound):
            refused()
    with pytest.raises(Conflict, match="being deleted"):
        call(runtime, create_board, race)
    run_jobs(runtime, job_ids(runtime))
    call(runtime, erase_player, "f")

    finish(runtime)
    assert [count(runtime, table) for table in (boards, entries, standings)] == [0, 0, 0]
    with runtime.database.reading() as connection:
        assert (
            connection.execute(select(*jobs.c["board", "restricted"])).all() == [(None, False)] * 5
        )
    with runtime.database.reading() as connection:
        feed = read_feed(connection, DEFAULT_PROJECT.as_reader(), None, ["claim.judged"], 9)
    assert [event.model_dump()["data"]["player"] for event in feed.items] == list("abcde")


def test_a_player_with_entries_in_many_periods_leaves_them_all(runtime, daily_reset):
    call(runtime, create_board, NewBoard(slug="club", kind="winnings", **daily_reset))
    for player, days in [("Bo", 0), *(("Ann", n // 2) for n in range(10))]:
        entry, sent_at = Entry("winnings", "club", player), now() - timedelta(days=days)
        submit_job(runtime, "AAAAA 1", entry=entry, received_at=sent_at)
    run_jobs(runtime, job_ids(runtime))
    call(runtime, remove_player, "club", "Ann")
    assert call(runtime, get_board, "club").player_count == 1
    with runtime.database.reading() as connection:
        assert sorted(connection.scalars(select(periods.c.player_count))) == [0, 0, 0, 0, 1]
        assert connection.scalars(select(jobs.c.player).filter_by(board="club")).all() == ["Bo"]
    with pytest.raises(NotFound):
        call(runtime, remove_player, "club", "Ann")
