"""Final standings, and the event that announces them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from camelcards import score
from camelcards.boards import boards, winners
from camelcards.boards.kind import Entry
from camelcards.boards.races.roster import rename_player
from camelcards.boards.standings import get_standings, list_periods
from camelcards.errors import Conflict, LockTimeout
from camelcards.events.feed import read_feed
from camelcards.infra.clock import now
from camelcards.infra.database import tables
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from camelcards.service.delete import delete_job
from camelcards.service.erase import erase_player
from tests.support.direct import call, issue_input, judge_claim, run_jobs, submit_job
from tests.support.processes import eventually

DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(winners, "GRACE", timedelta(0))


@pytest.fixture
def daily(runtime):
    """A daily board on a service that has not swept for a month."""
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings", reset="daily"))
    long_ago = dict.fromkeys(("created_at", "finalize_at"), now() - 30 * DAY)
    with runtime.database.writing() as connection:
        connection.execute(update(tables.boards).values(long_ago))


def enter(runtime, player, bid, days_ago=0, finish=True):
    entry, received_at = Entry("winnings", "b", player), now() - days_ago * DAY
    job = submit_job(runtime, f"AAAAA {bid}", entry=entry, received_at=received_at)
    if finish:
        run_jobs(runtime, [job.id])
    return job


def sweep(runtime):
    """Returns the data of all announcements so far."""
    for _ in range(4):
        runtime.transact(winners.finalize_next_board)
    return [e.data for e in call(runtime, read_feed, None, ["standings.finalized"], 100).items]


def standings(runtime, days_ago=0, project=DEFAULT_PROJECT):
    with runtime.database.reading() as connection:
        return get_standings(connection, project, "b", 1, 10, at=now() - days_ago * DAY)


def change(runtime, **changes):
    call(runtime, boards.change_board, "b", BoardChanges(**changes))


def top(data, name="part1"):
    return [row["player"] for row in data["top"][name]]


@pytest.mark.usefixtures("daily")
def test_a_day_is_final_only_once_its_last_entry_has_finished(runtime):
    enter(runtime, "early", 10, days_ago=1)
    late = enter(runtime, "late", 20, days_ago=1, finish=False)
    enter(runtime, "today", 30, finish=False)
    assert (sweep(runtime), standings(runtime, 1).final) == ([], False)

    run_jobs(runtime, [late.id])
    [data] = sweep(runtime)
    assert (top(data), top(data, "part2"), data["player_count"]) == (["late", "early"],) * 2 + (2,)
    assert data["period"] == standings(runtime, 1).period.model_dump(mode="json")
    assert [standings(runtime, days).final for days in (40, 2, 1, 0)] == [True, True, True, False]


@pytest.mark.usefixtures("daily")
def test_each_day_with_players_is_announced_once_by_any_number_of_sweepers(runtime):
    for days_ago in range(25, -1, -2):
        enter(runtime, f"p{days_ago}", 1, days_ago)
    enter(runtime, "today", 1)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(sweep, [runtime] * 3))
    assert [top(data) for data in sweep(runtime)] == [[f"p{n}"] for n in range(25, 0, -2)]
    first = call(runtime, list_periods, "b", 2, None)
    rest = call(runtime, list_periods, "b", 100, first.next_cursor)
    assert [(p.player_count, p.final) for p in first.items] == [(1, False), (1, True)]
    assert (len(rest.items), rest.items[0].ends_at) == (12, first.items[1].ends_at - 2 * DAY)


@pytest.mark.usefixtures("daily")
def test_an_entry_that_is_stored_after_its_day_is_final_counts_for_the_next(runtime):
    enter(runtime, "winner", 10, days_ago=1)
    sweep(runtime)
    enter(runtime, "held up", 20, days_ago=1)
    assert [[r.player for r in standings(runtime, n).items] for n in (1, 0)] == [
        ["winner"],
        ["held up"],
    ]


@pytest.mark.usefixtures("daily")
def test_later_changes_correct_the_standings_and_send_nothing(runtime):
    jobs = [enter(runtime, player, bid, 1) for player, bid in {"a": 3, "Zoë": 2, "c": 1}.items()]
    sweep(runtime)
    runtime.transact(delete_job, DEFAULT_PROJECT, jobs[0].id)
    assert erase_player(runtime, DEFAULT_PROJECT, "Zoë")
    [data] = sweep(runtime)
    assert (top(data), top(data, "part2")) == (["a", "c"], ["a", "c"])
    assert ([r.player for r in standings(runtime, 1).items], standings(runtime, 1).final) == (
        ["c"],
        True,
    )


@pytest.mark.parametrize("reset", [None, "monthly"])
def test_a_board_is_announced_each_time_that_it_closes(runtime, reset):
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings", reset=reset))
    in_time = enter(runtime, "a", 1).created_at
    change(runtime, closes_at=now())
    assert (len(sweep(runtime)), standings(runtime).final) == (1, True)
    with pytest.raises(Conflict, match="closed"):
        submit_job(runtime, "AAAAA 9", entry=Entry("winnings", "b", "b"), received_at=in_time)
    change(runtime, closes_at=now(), title="Still closed")
    assert len(sweep(runtime)) == 1

    change(runtime, closes_at=None)
    assert (len(sweep(runtime)), standings(runtime).final) == (1, False)
    enter(runtime, "b", 2)
    change(runtime, closes_at=now())
    assert [top(data) for data in sweep(runtime)] == [["a"], ["b", "a"]]


def test_a_board_with_no_players_is_final_and_not_announced(runtime):
    call(runtime, boards.create_board, NewBoard(slug="b", kind="race", closes_at=now()))
    assert (sweep(runtime), standings(runtime).final) == ([], True)


def test_a_frozen_race_is_announced_at_the_thaw(runtime):
    call(runtime, boards.create_board, NewBoard(slug="b", kind="race"))
    inputs = {player: issue_input(runtime, "b", player) for player in "ab"}
    change(runtime, freezes_at=now())
    judge_claim(runtime, "b", Claim(player="b", part=1, answer=score(inputs["b"]).part1))
    change(runtime, closes_at=now())
    reader = DEFAULT_PROJECT.as_reader()
    assert sweep(runtime) == []
    assert (standings(runtime).final, standings(runtime, project=reader).final) == (True, False)

    change(runtime, freezes_at=None)
    [data] = sweep(runtime)
    assert (top(data, "race"), data["period"]) == (["b", "a"], None)
    assert standings(runtime, project=reader).final
    call(runtime, rename_player, "b", "a", "Ada")
    assert [top(data, "race") for data in sweep(runtime)] == [["b", "Ada"]]


def test_the_service_announces_by_itself_and_its_cached_standings_follow(stack, slug):
    stack.client.create_board(slug, kind="winnings")
    stack.client.enter(slug, "a", "AAAAA 1", wait=60)
    stack.client.update_board(slug, closes_at=now())
    eventually(lambda: stack.client.standings_page(slug).final)
    feed = stack.http.get("/v1/events?type=standings.finalized&limit=1000").json()["items"]
    assert [top(e["data"]) for e in feed if e["data"]["board"] == slug] == [["a"]]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_locked_board_is_waited_for_only_after_the_others(runtime):
    for slug in ("b", "free"):
        call(runtime, boards.create_board, NewBoard(slug=slug, kind="race", closes_at=now()))
    with runtime.database.writing() as holder:
        boards.lock_boards(holder, ["b"])
        assert runtime.transact(winners.finalize_next_board)
        assert call(runtime, get_standings, "free", 1, 1).final
        with pytest.raises(LockTimeout):
            runtime.transact(winners.finalize_next_board)
    sweep(runtime)
    assert standings(runtime).final
