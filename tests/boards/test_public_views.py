"""What callers without `manage` see of a board, over HTTP."""

import re
from datetime import timedelta

import httpx
import pytest

from camelcards import score
from camelcards.infra.clock import now
from tests.support.in_process import InProcessStack
from tests.support.processes import eventually


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with InProcessStack(tmp_path_factory.mktemp("keyed"), api_keys="organiser") as stack:
        yield stack.start_all()


@pytest.fixture
def anonymous(keyed):
    with httpx.Client(base_url=keyed.url, timeout=60) as client:
        yield client


@pytest.fixture
def reader(keyed):
    headers = {"Authorization": f"Bearer {keyed.new_key('default', 'read')}"}
    with httpx.Client(base_url=keyed.url, headers=headers, timeout=60) as client:
        yield client


def win_a_star(client, slug, player):
    client.claim(slug, player, part=1, answer=score(client.race_input(slug, player)).part1)


@pytest.mark.slow
def test_nothing_that_happens_during_a_freeze_shows_until_the_thaw(keyed, anonymous, reader, slug):
    client, standings, page = keyed.client, f"/v1/boards/{slug}/standings", f"/boards/{slug}"
    client.create_board(slug, kind="race", public=True)
    [first, _] = client.add_players(slug, ["first", "second"])
    client.update_board(slug, freezes_at=now())
    queries = ("", ".csv", "?search=t", "?around=first", "?around=late", f"?at={now():%FT%TZ}")
    searches = ("around=la", "around=late", "name=late", "search=t")
    pages = (page, f"{page}?embed=1", *(f"{page}?{each}" for each in searches))
    views = [
        *((who, standings + query) for who in (anonymous, reader) for query in queries),
        *((who, path) for who in (anonymous, reader, keyed.http) for path in pages),
        *((reader, path) for path in ("/v1/boards", f"/v1/boards/{slug}", "/boards")),
        (reader, f"/v1/boards/{slug}/claims"),
        (keyed.http, f"{standings}.csv?frozen=true"),
    ]

    def look():
        return [(reply.text, reply.headers.get("etag")) for reply in (w.get(p) for w, p in views)]

    def players_own():
        return anonymous.get("/v1/play", headers={"Authorization": f"Bearer {first.token}"}).text

    before, own = look(), players_own()
    win_a_star(client, slug, "second")
    win_a_star(client, slug, "late")
    assert (look(), players_own()) == (before, own)
    assert [row.stars for row in client.standings(slug)] == [1, 1, 0]

    client.update_board(slug, freezes_at=None)
    assert [view for view, old, new in zip(views, before, look(), strict=True) if old == new] == []


def test_a_cached_page_changes_when_the_race_freezes_or_closes(keyed, anonymous, slug):
    keyed.client.create_board(slug, kind="race", public=True)
    moment = now() + timedelta(seconds=1.5)
    keyed.client.update_board(slug, freezes_at=moment, closes_at=moment)
    eventually(lambda: ">Frozen<" in anonymous.get(f"/boards/{slug}").text)
    assert anonymous.get(f"/boards/{slug}").text.count("Closed") == 1


def test_a_frozen_page_labels_its_downloads_and_denies_no_latecomer(keyed, anonymous, slug):
    keyed.client.create_board(slug, kind="race", public=True, freezes_at=now())
    win_a_star(keyed.client, slug, "late")
    page = f"/boards/{slug}"

    def lists_the_latecomer(http):
        links = re.findall(r'href="([^"]+)">Download (\w+) CSV', http.get(page).text)
        return {label: "late" in http.get(address).text for address, label in links}

    assert lists_the_latecomer(keyed.http) == {"frozen": False, "live": True}
    assert lists_the_latecomer(anonymous) == {"frozen": False}
    own = anonymous.get(f"{page}?around=late").text
    assert ("No player" in own, "joined after the freeze" in own) == (False, True)
    assert own == anonymous.get(f"{page}?around=nobody").text


@pytest.mark.parametrize("kind", ["winnings", "race"])
def test_a_page_has_neither_the_id_nor_the_metadata_of_a_named_player(keyed, anonymous, slug, kind):
    client, page = keyed.client, f"/boards/{slug}"
    client.create_board(slug, kind=kind, public=True)
    for player in ("hidden-1", "plain"):
        if kind == "race":
            client.race_input(slug, player)
        else:
            client.enter(slug, player, "AAAAA 1", wait=60)
    client.update_player("hidden-1", display_name="Zoë Park", metadata={"team": "hidden"})
    client.update_player("hidden-2", display_name="Not on this board")
    for http in (anonymous, keyed.http):
        for query in ("", "around=hidden-1", "around=hidden-2", "search=zoe", "name=Zoë Park"):
            text = http.get(f"{page}?{query}").text
            assert ("Zoë Park" in text, "hidden-" in text, "team" in text) == (True, False, False)
            assert ('aria-current="true"' in text) == query.endswith(("-1", "Park"))


def test_only_those_who_may_list_a_boards_jobs_are_led_to_them(keyed, anonymous, reader, slug):
    def links(http, board):
        return re.findall(r'href="([^"]+/entries/\d+)"', http.get(f"/boards/{board}").text)

    race = f"{slug}-race"
    keyed.client.create_board(slug, kind="winnings", public=True)
    keyed.client.enter(slug, "a&b", "AAAAA 1", wait=60)
    keyed.client.create_board(race, kind="race", public=True)
    keyed.client.race_input(race, "racer")
    [to_entries], [to_racer] = links(reader, slug), links(keyed.http, race)
    assert reader.get(to_entries).headers["location"] == f"/jobs?board={slug}&player=a%26b"
    assert links(anonymous, slug) == links(reader, race) == []
    assert anonymous.get(to_entries).status_code == 401
    assert reader.get(to_racer).status_code == 404
    assert reader.get(to_racer.replace(race, slug)).status_code == 404


def test_only_manage_sees_the_join_code_and_it_ends_with_joining(keyed, anonymous, reader, slug):
    client, page = keyed.client, f"/boards/{slug}"
    assert client.create_board(slug, kind="race", public=True).join_code is None
    code = client.update_board(slug, joining=True).join_code
    assert re.fullmatch(r"\w{3}-\w{3}-\w{3}", code)
    assert client.update_board(slug, title="Renamed").join_code == code
    assert code in keyed.http.get(page).text
    for reply in (
        *(reader.get(path) for path in (page, "/boards", "/v1/boards", f"/v1/boards/{slug}")),
        anonymous.get(page),
        keyed.http.get(f"{page}?embed=1"),
    ):
        assert (reply.status_code, code in reply.text) == (200, False)
    assert client.update_board(slug, joining=False).join_code is None
    assert client.update_board(slug, joining=True).join_code != code


@pytest.mark.parametrize("path", ["/boards/{}", "/v1/boards/{}/standings"])
def test_a_board_is_not_modified_until_it_changes(keyed, anonymous, slug, path):
    keyed.client.create_board(slug, kind="race", public=True)
    address = path.format(slug)
    known = {"If-None-Match": anonymous.get(address).headers["etag"]}
    assert anonymous.get(address, headers=known).status_code == 304
    keyed.client.race_input(slug, "newcomer")
    assert "newcomer" in anonymous.get(address, headers=known).text

    keyed.client.delete_board(slug)
    keyed.client.create_board(slug, kind="race", public=True)
    keyed.client.race_input(slug, "another")
    assert "another" in anonymous.get(address).text
    keyed.client.update_board(slug, public=False)
    assert anonymous.get(address, headers=known).status_code == 401


def test_only_a_public_board_is_open_to_other_sites(keyed, anonymous, slug):
    def opened(path):
        headers = keyed.http.get(path).headers
        framable = "frame-ancestors" not in headers["content-security-policy"]
        readable = headers.get("access-control-allow-origin") == "*"
        assert (headers["cross-origin-resource-policy"] == "cross-origin") == (framable or readable)
        return "framable" if framable else "readable" if readable else None

    standings = f"/v1/boards/{slug}/standings"
    expected = {
        **{standings + end: "readable" for end in ("", ".csv", "?around=nobody", "?limit=0")},
        f"/boards/{slug}?embed=1": "framable",
        f"/boards/{slug}": None,
        f"/v1/boards/{slug}": None,
    }
    keyed.client.create_board(slug, kind="winnings")
    assert set(map(opened, expected)) == {None}
    keyed.client.update_board(slug, public=True)
    assert {path: opened(path) for path in expected} == expected

    reply = anonymous.get(f"/boards/{slug}/?part=2", follow_redirects=True)
    assert (reply.status_code, reply.url) == (200, f"{keyed.url}/boards/{slug}?part=2")
