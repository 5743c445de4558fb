"""What callers without `manage` see of a board, over HTTP."""

import re
from datetime import timedelta

import httpx
import pytest

from camelcards import score
from camelcards.clock import now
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
    pages = (page, f"{page}?embed=1", f"{page}?around=la", f"{page}?search=t")
    views = [
        *((who, standings + query) for who in (anonymous, reader) for query in queries),
        *((who, path) for who in (anonymous, reader, keyed.http) for path in pages),
        *((reader, path) for path in ("/v1/boards", f"/v1/boards/{slug}", "/boards")),
        (reader, f"/v1/boards/{slug}/claims"),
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
    assert ">Closed<" in anonymous.get(f"/boards/{slug}").text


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
