import zoneinfo
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camelcards.boards import boards, periods
from camelcards.boards.kind import Entry
from camelcards.boards.periods import period_at
from camelcards.boards.standings import get_standings
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import NewBoard, load_zone
from camelcards.service.delete import delete_job
from camelcards.service.delete_entries import remove_player
from tests.support.direct import call, run_jobs, submit_job
from tests.support.replies import problem
from tests.support.samples import EXAMPLE

at = datetime.fromisoformat
MIDNIGHT = at("2026-10-26T00:00+01:00")
BEFORE = MIDNIGHT - timedelta(microseconds=1)
ZONES = ["UTC", "Europe/Berlin", "America/Havana", "America/Santiago", "Australia/Lord_Howe"]


def period(reset, zone, moment):
    return period_at(SimpleNamespace(reset=reset, time_zone=zone), moment)


@pytest.mark.parametrize(
    ("reset", "zone", "moment", "start", "hours"),
    [
        ("daily", "Europe/Berlin", "2026-03-29T12:00Z", "2026-03-28T23:00Z", 23),
        ("daily", "Europe/Berlin", "2026-10-25T22:59Z", "2026-10-24T22:00Z", 25),
        # Here the clocks skip midnight, and in November they pass it twice.
        ("daily", "America/Havana", "2026-03-08T12:00Z", "2026-03-08T05:00Z", 23),
        ("daily", "America/Havana", "2025-11-02T05:30Z", "2025-11-02T04:00Z", 25),
        ("weekly", "America/New_York", "2026-03-09T03:59Z", "2026-03-02T05:00Z", 167),
        ("weekly", "UTC", "2027-01-01T00:00Z", "2026-12-28T00:00Z", 168),
        ("monthly", "Asia/Kathmandu", "2028-01-31T18:15Z", "2028-01-31T18:15Z", 29 * 24),
        ("monthly", "UTC", "2026-12-31T23:59Z", "2026-12-01T00:00Z", 31 * 24),
    ],
)
def test_a_period_runs_from_midnight_to_midnight_in_its_zone(reset, zone, moment, start, hours):
    found = period(reset, zone, at(moment))
    assert (found.starts_at, found.ends_at) == (at(start), at(start) + timedelta(hours=hours))


@given(
    st.sampled_from(["daily", "weekly", "monthly"]),
    st.sampled_from(ZONES),
    st.integers(1_700_000_000, 2_000_000_000),
)
def test_periods_leave_no_gap(reset, zone, timestamp):
    moment = datetime.fromtimestamp(timestamp, UTC)
    found = period(reset, zone, moment)
    assert found.starts_at <= moment < found.ends_at
    assert period(reset, zone, found.ends_at).starts_at == found.ends_at


def test_an_entry_counts_in_the_period_in_which_it_was_received(runtime):
    new = NewBoard(slug="daily", kind="winnings", reset="daily", time_zone="Europe/Berlin")
    call(runtime, boards.create_board, new)

    def enter(player, bid, received_at):
        entry = Entry("winnings", "daily", player)
        return submit_job(runtime, f"AAAAA {bid}", entry=entry, received_at=received_at).id

    def page(limit=10, **asked):
        with runtime.database.reading() as connection:
            return get_standings(connection, DEFAULT_PROJECT, "daily", 1, limit, **asked)

    def state():
        """Yesterday's scores, today's, and the players of all time."""
        pages = [page(at=moment) for moment in (BEFORE, MIDNIGHT)]
        assert [each.player_count for each in pages] == [len(each.items) for each in pages]
        scores = ({row.player: row.score for row in each.items} for each in pages)
        return *scores, call(runtime, boards.get_board, "daily").player_count

    today, best = enter("a", 1, MIDNIGHT), enter("a", 9, BEFORE)
    for job_id in (today, best, enter("a", 5, BEFORE), enter("b", 3, BEFORE)):
        run_jobs(runtime, [job_id])
    assert state() == ({"a": 9, "b": 3}, {"a": 1}, 2)
    assert page(at=BEFORE).period.ends_at == MIDNIGHT
    # A cursor stays in its period.
    assert [row.player for row in page(cursor=page(1, at=BEFORE).next_cursor).items] == ["b"]

    runtime.transact(delete_job, DEFAULT_PROJECT, best)
    assert state() == ({"a": 5, "b": 3}, {"a": 1}, 2)
    runtime.transact(delete_job, DEFAULT_PROJECT, today)
    assert state() == ({"a": 5, "b": 3}, {}, 2)
    call(runtime, remove_player, "daily", "a")
    assert state() == ({"b": 3}, {}, 1)


def test_a_period_can_be_asked_for_and_names_its_export(embedded, slug):
    client, path = embedded.client, f"/v1/boards/{slug}/standings"
    board = client.create_board(slug, kind="winnings", reset="monthly", time_zone="asia/tokyo")
    assert board.time_zone == "Asia/Tokyo"
    job = client.enter(slug, "a", EXAMPLE, wait=60)
    assert [row.score for row in client.standings(slug, at=job.created_at)] == [6440]
    assert embedded.http.get(f"{path}?at=2020-01-31T15:00:00Z").json() == {
        "kind": "winnings",
        "items": [],
        "next_cursor": None,
        "player_count": 0,
        "period": {"starts_at": "2020-01-31T15:00:00Z", "ends_at": "2020-02-29T15:00:00Z"},
        "final": True,
    }
    exported = embedded.http.get(f"{path}.csv?part=2&at=2020-01-31T15:00:00Z")
    assert f'"{slug}-2020-02-01-part2.csv"' in exported.headers["content-disposition"]
    for time in ("2020-01-31T15:00:00", "9999-12-31T23:00:00Z", "soon"):
        assert embedded.http.get(f"{path}?at={time}").json()["detail"].startswith("at: ")
    for change in ({"reset": None}, {"reset": "daily"}, {"time_zone": "UTC"}):
        refused = embedded.http.patch(f"/v1/boards/{slug}", json=change)
        assert "cannot be changed" in problem(refused, 422, "invalid_request")["detail"]


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *(("winnings", "time_zone", zone) for zone in ("Mars/Olympus", "Europe", "../UTC", "")),
        ("winnings", "reset", "hourly"),
        ("winnings", "joining", True),
        ("winnings", "freezes_at", "2030-01-01T00:00:00Z"),
        ("race", "reset", "daily"),
        ("race", "join_code", "BCD-BCD-BCD"),
    ],
)
def test_an_invalid_setting_is_named(embedded, slug, kind, name, value):
    refused = embedded.http.post("/v1/boards", json={"slug": slug, "kind": kind, name: value})
    assert problem(refused, 422, "invalid_request")["detail"].startswith(f"{name}: ")


def test_standings_survive_a_change_of_the_zones_rules(runtime, monkeypatch):
    new = NewBoard(slug="daily", kind="winnings", reset="daily", time_zone="Europe/Berlin")
    call(runtime, boards.create_board, new)
    ids = []
    for player, bid, moment in [("a", 9, BEFORE), ("b", 3, BEFORE), ("a", 1, MIDNIGHT)]:
        entry = Entry("winnings", "daily", player)
        ids.append(submit_job(runtime, f"AAAAA {bid}", entry=entry, received_at=moment).id)
    run_jobs(runtime, ids)
    monkeypatch.setattr(periods, "load_zone", lambda _: load_zone("Europe/Athens"))
    runtime.transact(delete_job, DEFAULT_PROJECT, ids[-1])
    with runtime.database.reading() as connection:
        first = get_standings(connection, DEFAULT_PROJECT, "daily", 1, 1, at=date(2026, 10, 25))
    with runtime.database.reading() as connection:
        second = get_standings(connection, DEFAULT_PROJECT, "daily", 1, 1, first.next_cursor)
    assert [(row.player, row.score) for row in first.items + second.items] == [("a", 9), ("b", 3)]
    assert first.player_count == 2


def test_the_systems_zone_files_are_not_read(tmp_path):
    (tmp_path / "Asia").mkdir()
    (tmp_path / "Asia/Dhaka").write_text("not a zone")
    zoneinfo.reset_tzpath([tmp_path])
    try:
        assert period("daily", "Asia/Dhaka", date(2020, 1, 2)).starts_at == at("2020-01-01T18:00Z")
    finally:
        zoneinfo.reset_tzpath()


@pytest.mark.parametrize(
    ("window", "asked", "day"),
    [
        ({"closes_at": "2020-03-02T00:00-05:00"}, {}, "2020-03-01"),
        ({"opens_at": "2120-03-02T00:00-05:00"}, {}, "2120-03-02"),
        ({}, {"at": "2020-03-02"}, "2020-03-02"),
        ({}, {"at": "2020-03-02T00:00:00Z"}, "2020-03-01"),
    ],
)
def test_the_period_that_is_shown(embedded, slug, window, asked, day):
    board = {"slug": slug, "kind": "winnings", "reset": "daily", "time_zone": "America/Lima"}
    embedded.http.post("/v1/boards", json=board | window).raise_for_status()
    path = f"/v1/boards/{slug}/standings"
    shown = embedded.http.get(path, params=asked).json()["period"]
    assert shown["starts_at"] == f"{day}T05:00:00Z"
    exported = embedded.http.get(f"{path}.csv", params=asked)
    assert f"{slug}-{day}-part1.csv" in exported.headers["content-disposition"]
    page = embedded.http.get(f"/boards/{slug}", params=asked).text
    assert f"{int(day[-2:])} March {day[:4]}" in page
    assert list(embedded.client.standings(slug, at=date.fromisoformat(day))) == []


@pytest.mark.parametrize("zone", ["+05:30", "%2B05:30", "+0530"])
def test_the_plus_of_a_zone_needs_no_escape(embedded, slug, zone):
    embedded.client.create_board(slug, kind="winnings", reset="daily")
    page = embedded.http.get(f"/v1/boards/{slug}/standings?at=2026-12-30T05:00:00{zone}").json()
    assert page["period"]["starts_at"].startswith("2026-12-29")


@pytest.mark.parametrize("typed", ["2026", "2026-02-30", "2026-12-30 09:00", "1969-12-31"])
def test_what_is_no_date_or_time_with_a_zone_is_refused(embedded, typed):
    reply = embedded.http.get("/v1/boards/any/standings", params={"at": typed})
    assert (reply.status_code, reply.json()["detail"][:14]) == (422, "at: should be ")
