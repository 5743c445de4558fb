import json
from datetime import timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

from tests.support.replies import csv_rows
from tests.support.samples import EXAMPLE


def test_a_winnings_board_from_creation_to_deletion(embedded):
    def board(*arguments, **options):
        done = embedded.run("board", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    board("create", "from-cli", "--kind", "winnings", "--keep", "latest")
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
