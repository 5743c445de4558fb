import json
import tracemalloc
from contextlib import redirect_stdout
from datetime import timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from camelcards.client import RaceRow
from camelcards_cli.output.records import print_records
from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE


def test_a_winnings_board_from_creation_to_deletion(embedded):
    def board(*arguments, **options):
        done = embedded.run("board", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "keep latest" in board("create", "from-cli", "--kind", "winnings", "--keep", "latest")
    changed = board(
        "update", "from-cli", "--public", "--closes-at", "2999-01-01T01:00+01", "--json"
    )
    assert (
        json.loads(changed).items() >= {"public": True, "closes_at": "2999-01-01T00:00:00Z"}.items()
    )
    reopened = json.loads(board("update", "from-cli", "--closes-at", "none", "--json"))
    assert (reopened["public"], reopened["closes_at"]) == (True, None)
    assert "6440" in board("enter", "from-cli", "-", "--player", "駱駝", stdin=EXAMPLE.encode())
    [row] = csv_rows(board("show", "from-cli", "--part", 2, "--around", "駱駝", "--csv"))
    assert (row["rank"], row["player"], row["score"]) == ("1", "駱駝", "5905")
    board("remove", "from-cli", "--yes", "--player", "駱駝")
    assert board("show", "from-cli").split()[:3] == ["Rank", "Player", "Score"]
    assert "from-cli" in board("list")
    board("delete", "from-cli", "--yes")
    assert embedded.run("board", "show", "from-cli").returncode == 1


def test_a_table_of_standings_has_display_names_only_if_someone_has_one(embedded):
    slug, client = str(uuid4()), embedded.client
    player = slug[:8]
    client.create_board(slug, kind="race")
    client.race_input(slug, player)
    assert embedded.run("board", "show", slug).stdout.splitlines() == [
        "Rank  Player    Stars  Seconds  Wrong",
        f"   1  {player}      0               0",
    ]
    client.update_player(player, display_name="Zoë")
    heading, row = embedded.run("board", "show", slug).stdout.splitlines()
    assert (heading.endswith("Wrong  Display name"), row.endswith("0  Zoë")) == (True, True)


def test_an_empty_public_board_is_shown_without_a_key(new_service):
    service = new_service(api_keys="secret")
    service.client.create_board("open", kind="race", public=True)
    assert service.run("board", "show", "open", "--json").stdout == "[]\n"


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_long_board_is_printed_without_being_held_in_memory(output, tmp_path):
    count = 2000
    rows = (
        RaceRow(rank=n, player=f"{n:x>10000}", stars=0, seconds=None, wrong=0) for n in range(count)
    )
    with (tmp_path / "printed").open("w") as file, redirect_stdout(file):
        tracemalloc.start()
        try:
            print_records(rows, ["rank", "player"], output)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    printed = (tmp_path / "printed").read_text()
    assert len(json.loads(printed) if output == "json" else printed.splitlines()[1:]) == count
    assert peak < len(printed) / 2


def test_at_takes_a_plain_date_in_the_boards_zone(embedded):
    slug, client = str(uuid4()), embedded.client
    client.create_board(slug, kind="winnings", reset="daily", time_zone="Pacific/Kiritimati")
    job = client.enter(slug, "Ann", EXAMPLE, wait=60)
    day = job.created_at.astimezone(ZoneInfo("Pacific/Kiritimati")).date()
    for at, players in ((day, ["Ann"]), (day - timedelta(days=1), [])):
        shown = embedded.run("board", "show", slug, "--at", at, "--json")
        assert [row["player"] for row in json.loads(shown.stdout)] == players


def test_a_time_needs_a_zone(embedded):
    done = embedded.run("board", "create", "a", "--kind", "race", "--opens-at", "2030-01-01T09:00")
    assert done.returncode == 2
    assert "zone" in done.stderr


def test_what_the_service_finds_malformed_is_a_wrong_call(embedded):
    done = embedded.run("board", "create", "Class 7", "--kind", "race")
    assert (done.returncode, done.stderr) == (2, "slug: should be 1 to 64 of a-z, 0-9 and -\n")
