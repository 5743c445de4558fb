"""Display names, the screens of a game, and bans."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from bs4 import BeautifulSoup

from camelcards import score
from camelcards.boards import winners
from camelcards.boards.boards import change_board, create_board
from camelcards.boards.kind import Entry
from camelcards.boards.profile_updates import change_profile
from camelcards.boards.races.roster import rename_player
from camelcards.boards.standings import get_standings
from camelcards.client import Client, Filters, PlayerClient, ServiceError
from camelcards.errors import Conflict
from camelcards.events.feed import read_feed
from camelcards.infra.clock import now
from camelcards.schemas.boards import BoardChanges, NewBoard
from camelcards.schemas.profiles import ProfileChanges
from tests.support.direct import call, issue_input, run_jobs, submit_job
from tests.support.in_process import InProcessStack
from tests.support.replies import csv_rows, problem


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with InProcessStack(tmp_path_factory.mktemp("profiles")) as stack:
        yield stack.start_all()


@pytest.fixture
def project():
    return f"p-{uuid4()}"


@pytest.fixture
def game(service, project, slug):
    """A project of its own, with a public board where a, b and c have 30, 20 and 10."""
    with Client(service.url, service.new_key(project, "manage")) as client:
        client.create_board(slug, kind="winnings", reset="monthly", public=True)
        for player, bid in {"user-a": 30, "user-b": 20, "user-c": 10}.items():
            client.enter(slug, player, f"AAAAA {bid}", wait=60)
        yield client


def ranks(rows):
    return [(row.player, row.rank) for row in rows]


def test_a_name_shows_at_once_and_metadata_only_with_a_key(service, game, slug):
    path = f"/v1/boards/{slug}/standings"
    assert service.http.get(path).json()["items"][0]["display_name"] is None
    game.update_player("user-a", display_name="=Zoë Park", metadata={"team": "red"})
    game.update_player("user-a", metadata={"team": "blue"})

    first, second, _ = game.standings(slug)
    assert (first.display_name, first.metadata) == ("=Zoë Park", {"team": "blue"})
    assert (second.display_name, second.metadata) == (None, {})
    public = service.http.get(path).json()["items"][0]
    assert (public["display_name"], "metadata" in public) == ("=Zoë Park", False)
    exported = service.http.get(f"{path}.csv")
    assert exported.text.startswith(
        "\ufeffrank,player,score,job_id,submitted_at,display_name,name\r"
    )
    assert csv_rows(exported.text)[0]["display_name"] == "'=Zoë Park"
    assert ranks(game.standings(slug, search="park zoe")) == [("user-a", 1)]
    assert ranks(game.standings(slug, search="user")) == [("user-b", 2), ("user-c", 3)]

    game.enter(slug, "user-a", "AAAAA 99", wait=60)
    assert ranks(game.standings(slug, search="zoe")) == [("user-a", 1)]
    game.update_player("user-a", display_name=None, metadata=None)
    assert ranks(game.standings(slug, search="user-a")) == [("user-a", 1)]


@pytest.mark.parametrize("query", ["", "?around=user-a", "?players=user-a", "?search=zoe"])
def test_a_reader_without_a_key_of_the_project_never_gets_a_hidden_id(service, game, slug, query):
    game.update_player("user-a", display_name="Zoë Park")
    path = f"/v1/boards/{slug}/standings"
    for auth in (None, ("", service.new_key("another", "read"))):
        assert next(game.standings(slug)).player == "user-a"
        as_json, as_csv, page = (
            service.http.get(each, auth=auth)
            for each in (path + query, f"{path}.csv", f"/boards/{slug}{query}")
        )
        assert as_json.json()["items"][0]["player"] == "Zoë Park"
        assert [row["player"] for row in csv_rows(as_csv.text)] == ["Zoë Park", "user-b", "user-c"]
        assert "user-a" not in as_json.text + as_csv.text + page.raise_for_status().text


def test_a_name_that_has_a_profile_cannot_join(game, slug):
    code = game.create_board(f"{slug}-race", kind="race", joining=True).join_code
    game.update_player("named", display_name="Zoë Park")
    game.update_player("labelled", metadata={"team": "red"})
    for name in ("named", "labelled"):
        assert refused(game.join, code, name) == (409, "name_taken")
    game.update_player("named", display_name=None)
    assert game.join(code, "named").player == "named"
    assert [each.player for each in game.add_players(f"{slug}-race", ["labelled"])] == ["labelled"]


def test_a_racers_display_name_is_taken_and_can_be_seen(game, slug):
    race = game.create_board(f"{slug}-race", kind="race", joining=True)
    game.add_players(race.slug, ["u-17"])
    game.update_player("u-17", display_name="Ann Lee")
    assert refused(game.join, race.join_code, "ann lee") == (409, "name_taken")
    assert refused(lambda: game.update_player("u-17", display_name="\u3164"))[0] == 422


def test_a_profile_is_its_projects_own(service, game):
    game.update_player("user-a", display_name="Ada", banned=True)
    with Client(service.url, service.new_key("another", "read")) as other:
        found = other.player("user-a")
    assert (found.display_name, found.banned, found.standings) == (None, False, [])


@pytest.mark.parametrize(
    ("keep", "bid", "expected"),
    [
        ("best", 25, {"rank": 2, "score": 25, "improved": True}),
        ("best", 10, {"rank": 3, "score": 10, "improved": False}),
        ("best", 5, {"rank": 3, "score": 10, "improved": False}),
        ("sum", 15, {"rank": 2, "score": 25, "improved": True}),
        ("sum", 0, {"rank": 3, "score": 10, "improved": False}),
        ("latest", 30, {"rank": 1, "score": 30, "improved": True}),
        ("latest", 5, {"rank": 3, "score": 5, "improved": False}),
    ],
)
def test_the_reply_to_an_entry_has_its_players_rank(stack, slug, keep, bid, expected):
    stack.client.create_board(slug, kind="winnings", keep=keep)
    for player, earlier in {"a": 30, "b": 20, "c": 10}.items():
        assert stack.client.enter(slug, player, f"AAAAA {earlier}", wait=60).standing.part1.improved
    job = stack.client.enter(slug, "c", f"AAAAA {bid}", wait=60)
    assert job.standing.model_dump() == {"part1": expected, "part2": expected}


def test_the_client_gets_the_rank_of_an_entry_that_outlasts_one_request(game, slug, monkeypatch):
    monkeypatch.setattr("camelcards.client._base.WAIT_STEP_SECONDS", 0)
    assert game.enter(slug, "d", "AAAAA 25", wait=60).standing.part2.rank == 2
    assert len(list(game.jobs(Filters(player="d")))) == 1


def test_friends_keep_their_ranks_among_all(service, game, slug):
    page = game.standings_page(slug, players=["user-c", "nobody", "user-a", "user-c"])
    assert (ranks(page.items), page.player_count) == ([("user-a", 1), ("user-c", 3)], 3)
    assert game.standings_page(slug, players=[]).items == []
    path = f"/v1/boards/{slug}/standings"
    for params in ({"players": ["x"] * 201}, {"players": "x", "around": "user-a"}):
        problem(service.http.get(path, params=params), 422, "invalid_request")


def test_a_player_has_a_row_on_each_board_that_they_are_on(game, slug):
    game.create_board(f"{slug}-race", kind="race")
    game.create_board(f"{slug}-other", kind="winnings")
    game.race_input(f"{slug}-race", "user-b")
    race, winnings = game.player("user-b", part=2).standings
    assert (race.board, race.rank, race.stars) == (f"{slug}-race", 1, 0)
    assert (winnings.board, winnings.rank, winnings.score) == (slug, 2, 20)


def refused(action, *arguments, **options):
    with pytest.raises(ServiceError) as refusal:
        action(*arguments, **options)
    return refusal.value.status, refusal.value.code


def test_a_ban_holds_keeps_the_evidence_and_can_be_lifted(service, game, project, slug):
    race = f"{slug}-race"
    code = game.create_board(race, kind="race", joining=True).join_code
    [link] = game.add_players(race, ["user-a"])
    answer = score(game.race_input(race, "user-a")).part1
    game.claim(race, "user-a", part=1, answer=answer)
    before = list(game.standings(slug)), list(game.standings(race))

    with Client(service.url, service.new_key(project, "submit")) as submitter:
        assert refused(submitter.update_player, "user-a", banned=False) == (
            403,
            "insufficient_scope",
        )
    game.update_player("user-a", banned=True)
    game.update_player("stranger", banned=True)
    assert ranks(game.standings(slug)) == [("user-b", 1), ("user-c", 2)]
    assert [each.player_count for each in (game.board(slug), *game.periods(slug))] == [2, 2]
    assert (list(game.standings(race)), game.player("user-a").standings) == ([], [])
    with PlayerClient(link.link) as player:
        assert {
            refused(game.enter, slug, "user-a", "AAAAA 99"),
            refused(game.race_input, race, "user-a"),
            refused(game.claim, race, "user-a", part=2, answer=1),
            refused(game.join, code, "stranger"),
            refused(player.input),
            refused(player.claim, part=2, answer=1),
        } == {(403, "player_banned")}
    assert (len(list(game.jobs(Filters(player="user-a")))), len(list(game.claims(race)))) == (2, 1)

    game.update_player("user-a", banned=False)
    assert (list(game.standings(slug)), list(game.standings(race))) == before
    assert game.board(slug).player_count == 3


def test_an_entry_queued_before_a_ban_counts_only_once_that_is_lifted(runtime):
    call(runtime, create_board, NewBoard(slug="b", kind="winnings"))
    job = submit_job(runtime, "AAAAA 1", entry=Entry("winnings", "b", "a"))
    call(runtime, change_profile, "a", ProfileChanges(banned=True))
    run_jobs(runtime, [job.id])
    assert call(runtime, get_standings, "b", 1, 10).items == []
    call(runtime, change_profile, "a", ProfileChanges(banned=False))
    assert ranks(call(runtime, get_standings, "b", 1, 10).items) == [("a", 1)]


def test_renaming_a_racer_lifts_no_ban_and_leaves_no_profile_in_the_feed(runtime, monkeypatch):
    monkeypatch.setattr(winners, "GRACE", timedelta(0))
    call(runtime, create_board, NewBoard(slug="b", kind="race"))
    for player, changes in {"a": {"metadata": {"team": "red"}}, "b": {"banned": True}}.items():
        issue_input(runtime, "b", player)
        call(runtime, change_profile, player, ProfileChanges(**changes))
    with pytest.raises(Conflict, match="banned"):
        call(runtime, rename_player, "b", "b", "Bo")

    call(runtime, change_board, "b", BoardChanges(closes_at=now()))
    runtime.transact(winners.finalize_next_board)
    call(runtime, rename_player, "b", "a", "Ada")
    [event] = call(runtime, read_feed, None, ["standings.finalized"], 10).items
    assert [(row["player"], row["metadata"]) for row in event.data["top"]["race"]] == [("Ada", {})]


def test_erasure_removes_the_profile_and_says_whether_there_was_anyone(service, game, project):
    game.update_player("only-a-profile", display_name="Quentin Xylo", metadata={"k": "Wexford"})
    assert [game.erase_player("only-a-profile") for _ in range(2)] == [True, False]
    auth = ("", service.new_key(project, "manage"))
    problem(service.http.delete("/v1/players?player=User-b", auth=auth), 404, "not_found")
    assert game.player("only-a-profile").display_name is None
    stored = b"".join(file.read_bytes() for file in service.folder.glob("*.db*"))
    assert b"user-b" in stored
    assert not any(text in stored for text in (b"Quentin", b"Wexford", b"only-a-profile"))


def test_the_commands(service, game, project, slug):
    def run(*arguments):
        done = service.run("board", *arguments, api_key=key)
        assert done.returncode == 0, done.stderr
        return done

    key = service.new_key(project, "manage")
    run("profile", "--player", "user-b", "--display-name", "Bea", "--meta", "team=red")
    assert run("ban", "--player", "user-a").stderr == ""
    assert "has no entries" in run("ban", "--player", "usr-a").stderr
    assert run("ranks", "--player", "user-b").stdout.split() == [
        *("Bea", "team:", "red", "Board", "Rank", slug, "1")
    ]
    run("unban", "--player", "user-a")
    [row] = json.loads(run("show", slug, "--player", "user-b", "--json").stdout)
    assert (row["rank"], row["display_name"]) == (2, "Bea")
    assert "Bea" in run("show", slug).stdout
    assert run("periods", slug).stdout.split()[-2:] == ["3", "no"]


def test_a_races_pages_show_the_display_name_and_not_the_id(service, game, project, slug):
    race, auth = f"{slug}-race", ("", service.new_key(project, "manage"))
    game.create_board(race, kind="race", public=True)
    [link] = game.add_players(race, ["user-a"])
    game.claim(race, "user-a", part=1, answer=1)
    game.update_player("user-a", display_name="Ada Quill")
    paths = ["", "/manage", "/slips", "/manage/player?player=user-a"]
    for path in [f"/play/{link.token}", *(f"/boards/{race}{each}" for each in paths)]:
        text = BeautifulSoup(service.http.get(path, auth=auth).text, "html.parser").get_text()
        assert ("Ada Quill" in text, "user-a" in text) == (True, False), path
