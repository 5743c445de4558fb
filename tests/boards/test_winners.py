"""Final standings, and the events that announce and correct them."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import pytest
from sqlalchemy import make_url, update

from camelcards import score
from camelcards.boards import boards, winners
from camelcards.boards.kind import Entry
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.races.roster import rename_player
from camelcards.boards.standings import get_standings, list_periods
from camelcards.boards.standings_updates import rebuild_standings
from camelcards.errors import Conflict, LockTimeout
from camelcards.events.feed import read_feed
from camelcards.infra.clock import now
from camelcards.infra.database import tables
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import BoardChanges, Claim, NewBoard
from camelcards.schemas.profiles import ProfileChanges
from camelcards.service.delete import delete_job
from camelcards.service.delete_entries import delete_board, remove_player
from camelcards.service.erase import erase_player
from tests.support.direct import call, issue_input, judge_claim, run_jobs, submit_job
from tests.support.processes import eventually

DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(winners, "GRACE", timedelta(0))


@pytest.fixture
def daily(runtime, daily_reset):
    """A daily board on a service that has not swept for a month."""
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings", **daily_reset))
    long_ago = dict.fromkeys(("created_at", "finalize_at"), now() - 30 * DAY)
    with runtime.database.writing() as connection:
        connection.execute(update(tables.boards).values(long_ago))


def enter(runtime, player, bid, days_ago=0, finish=True):
    entry, received_at = Entry("winnings", "b", player), now() - days_ago * DAY
    job = submit_job(runtime, f"AAAAA {bid}", entry=entry, received_at=received_at)
    if finish:
        run_jobs(runtime, [job.id])
    return job


def announced(runtime):
    for _ in range(4):
        with suppress(LockTimeout):  # Another sweeper has the board.
            runtime.transact(winners.finalize_next_board)
    events = call(runtime, read_feed, None, ["standings.finalized", "standings.corrected"], 100)
    assert all(("revision" in e.data) == (e.type == "standings.corrected") for e in events.items)
    return events.items


def sweep(runtime):
    """Return the data of all announcements so far."""
    return [event.data for event in announced(runtime)]


def history(runtime, name="part1"):
    return [(data.get("revision"), top(data, name)) for data in sweep(runtime)]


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
def test_an_entry_that_is_stored_after_its_day_is_final_counts_for_that_day(runtime):
    enter(runtime, "early", 10, days_ago=1)
    sweep(runtime)
    enter(runtime, "held up", 20, days_ago=1)
    enter(runtime, "alone", 20, days_ago=2)
    assert history(runtime) == [(None, ["early"]), (None, ["alone"]), (1, ["held up", "early"])]
    assert (standings(runtime, 1).final, standings(runtime).items) == (True, [])


@pytest.mark.usefixtures("daily")
def test_each_change_of_the_top_is_a_correction_and_nothing_else_is(runtime, monkeypatch):
    monkeypatch.setattr(winners, "_TOP_ROWS", 2)
    jobs = {player: enter(runtime, player, 9 - n, 1) for n, player in enumerate("abcde")}
    sweep(runtime)
    for revision, (step, players) in enumerate(
        [
            (lambda: call(runtime, change_profile, "a", ProfileChanges(banned=True)), "bc"),
            (lambda: call(runtime, change_profile, "a", ProfileChanges(banned=False)), "ab"),
            (lambda: enter(runtime, "a", 99, 1), "ab"),
            (lambda: call(runtime, delete_job, jobs["b"].id), "ac"),
            (lambda: call(runtime, remove_player, "b", "a"), "cd"),
        ],
        1,
    ):
        step()
        assert history(runtime)[revision:] == [(revision, list(players))]
    call(runtime, change_profile, "c", ProfileChanges(display_name="Cy"))
    call(runtime, remove_player, "b", "e")
    enter(runtime, "today", 99)
    assert len(sweep(runtime)) == 6


@pytest.mark.usefixtures("daily")
def test_a_change_among_those_who_tie_with_the_last_row_is_a_correction(runtime, monkeypatch):
    monkeypatch.setattr(winners, "_TOP_ROWS", 2)
    for player, bid in {"a": 5, "b": 5, "c": 5, "d": 4}.items():
        enter(runtime, player, bid, 1)
    sweep(runtime)
    call(runtime, remove_player, "b", "d")
    assert history(runtime) == [(None, ["a", "b"])]
    call(runtime, change_profile, "c", ProfileChanges(banned=True))
    assert history(runtime) == [(None, ["a", "b"]), (1, ["a", "b"])]


@pytest.mark.usefixtures("daily")
def test_erasing_a_winner_is_a_correction_and_takes_them_out_of_every_event(runtime):
    for player, bid in {"Zoë": 3, "b": 2}.items():
        enter(runtime, player, bid, 1)
        sweep(runtime)
    assert erase_player(runtime, DEFAULT_PROJECT, "Zoë")
    assert history(runtime) == [(None, []), (1, ["b"]), (2, ["b"])]
    assert erase_player(runtime, DEFAULT_PROJECT, "b")
    assert history(runtime)[-1] == (3, [])


@pytest.mark.usefixtures("daily")
def test_a_repair_corrects_only_the_days_that_it_changes(runtime):
    enter(runtime, "kept", 1, days_ago=2)
    lost = enter(runtime, "lost", 1, days_ago=1)
    sweep(runtime)
    with runtime.database.writing() as connection:
        connection.execute(tables.jobs.delete().filter_by(id=lost.id))
        rebuild_standings(connection, boards.lock_board(connection, DEFAULT_PROJECT, "b"))
    assert history(runtime) == [(None, ["kept"]), (None, ["lost"]), (1, [])]


@pytest.mark.parametrize("reset", [None, "monthly"])
def test_a_reopened_board_is_corrected_at_its_next_close(runtime, reset):
    call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings", reset=reset))
    enter(runtime, "a", 1)
    for _ in range(2):
        change(runtime, closes_at=now())
        assert (len(sweep(runtime)), standings(runtime).final) == (1, True)
        change(runtime, closes_at=None)
    enter(runtime, "b", 2)
    assert (len(sweep(runtime)), standings(runtime).final) == (1, False)
    change(runtime, closes_at=now())
    assert history(runtime) == [(None, ["a"]), (1, ["b", "a"])]


def test_a_claim_that_arrived_before_the_close_corrects_the_race(runtime):
    call(runtime, boards.create_board, NewBoard(slug="b", kind="race"))
    inputs, in_time = {player: issue_input(runtime, "b", player) for player in "ab"}, now()
    change(runtime, closes_at=now())
    sweep(runtime)
    claim = Claim(player="b", part=1, answer=score(inputs["b"]).part1)
    with pytest.raises(Conflict, match="closed"):
        judge_claim(runtime, "b", claim)
    judge_claim(runtime, "b", claim, received_at=in_time)
    assert history(runtime, "race") == [(None, ["a", "b"]), (1, ["b", "a"])]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_announcements_id_survives_a_restore_and_is_its_boards_alone(runtime, database_url):
    def close_a_new_board():
        call(runtime, boards.create_board, NewBoard(slug="b", kind="winnings"))
        enter(runtime, "a", 1)
        change(runtime, closes_at=now())

    close_a_new_board()
    path = make_url(database_url).database
    with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        [first] = announced(runtime)
        backup.backup(live)
    [again] = announced(runtime)
    assert (again.id, again.timestamp > first.timestamp) == (first.id, True)
    call(runtime, delete_board, "b")
    close_a_new_board()
    assert len({event.id for event in announced(runtime)}) == 2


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
    assert (top(data, "race"), data["kind"], data["period"]) == (["b", "a"], "race", None)
    assert standings(runtime, project=reader).final
    call(runtime, rename_player, "b", "a", "Ada")
    assert history(runtime, "race") == [(None, ["b", "Ada"]), (1, ["b", "Ada"])]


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
