"""Whatever gives a whole board reads it at one moment."""

import pytest

from camelcards.boards import standings_csv
from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.boards.standings import StandingsReader
from camelcards.schemas.boards import NewBoard
from tests.support.direct import call, job_ids, run_jobs, submit_job
from tests.support.replies import csv_rows


def test_the_csv_is_of_one_moment_and_its_reader_holds_no_connection(runtime, monkeypatch):
    call(runtime, create_board, NewBoard(slug="b", kind="winnings", reset="monthly"))
    for player, bid in zip("abcdeff", [9, 5, 5, 5, 5, 1, 99], strict=True):
        submit_job(runtime, f"AAAAA {bid}", entry=Entry("winnings", "b", player))
    *earlier, overtaking = job_ids(runtime)
    run_jobs(runtime, earlier)
    read_page = StandingsReader.page

    def read_page_and_overtake(*arguments):
        page = read_page(*arguments)
        run_jobs(runtime, [overtaking])
        return page

    monkeypatch.setattr(StandingsReader, "page", read_page_and_overtake)
    monkeypatch.setattr(standings_csv, "_ROWS_IN_A_STEP", 2)
    monkeypatch.setattr(standings_csv, "_BYTES_IN_A_STEP", 10)
    export = call(runtime, standings_csv.open_export, "b", 1, None)
    steps = standings_csv.standings_csv(runtime, export, is_public=False, verbatim=False)
    first = next(steps)
    assert runtime.database.engine.pool.checkedout() == 0
    rows = csv_rows(b"".join([first, *steps]).decode())
    assert [row["rank"] + row["player"] for row in rows] == ["1a", "2b", "2c", "2d", "2e", "6f"]


def test_the_client_has_each_player_once_though_the_last_takes_the_lead(
    embedded, slug, monkeypatch
):
    monkeypatch.setattr("camelcards.client._boards.MAX_LIMIT", 2)
    client = embedded.client
    client.create_board(slug, kind="winnings")
    for bid, player in enumerate("abcde"):
        client.enter(slug, player, f"AAAAA {bid}", wait=60)
    rows = client.standings(slug)
    first = next(rows)
    client.enter(slug, "a", "AAAAA 99", wait=60)
    assert [row.player for row in (first, *rows)] == list("edcba")
    for limit in (1, 3):
        assert [row.player for row in client.standings(slug, limit=limit)] == list("aed")[:limit]


@pytest.mark.parametrize("kind", ["winnings", "race"])
def test_a_long_board_has_the_rows_of_a_short_one(embedded, slug, kind, monkeypatch):
    client, players = embedded.client, [f"={slug}", f'Zoë "Z", {slug}', "007"]
    client.create_board(slug, kind=kind)
    for player in players:
        if kind == "race":
            client.race_input(slug, player)
        else:
            client.enter(slug, player, "AAAAA 0", wait=60)
    client.update_player(players[1], display_name="+青", metadata={"team": 'a;"b"'})
    in_one_page = list(client.standings(slug))
    monkeypatch.setattr("camelcards.client._boards.MAX_LIMIT", 2)
    assert list(client.standings(slug)) == in_one_page

    printed = csv_rows(embedded.run("board", "show", slug, "--csv").stdout)
    assert printed == csv_rows(embedded.http.get(f"/v1/boards/{slug}/standings.csv").text)
    assert [[*row.items()][-1] for row in printed] == [
        ("name", name) for name in (f"'={slug}", "'+青", "007")
    ]
