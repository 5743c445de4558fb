import httpx
import pytest

from tests.support.replies import all_pages, problem
from tests.support.samples import EXAMPLE


def test_a_board_is_created_listed_changed_and_deleted(http, slug):
    sent = {"slug": slug, "kind": "race", "opens_at": "2030-01-01T09:00:00+01:00"}
    response = http.post("/v1/boards", json=sent)
    board, path = response.json(), response.headers["location"]
    assert response.status_code == 201
    defaults = {"title": slug, "public": False, "max_wrong": 10, "penalty_seconds": 60}
    assert board.items() >= (defaults | {"opens_at": "2030-01-01T08:00:00Z"}).items()
    assert board in all_pages(http, "/v1/boards", limit=2)
    problem(http.post("/v1/boards", json=sent), 409, "slug_taken")

    changes = {"title": "Finals", "opens_at": None, "hints": True}
    assert http.patch(path, json=changes).json() == http.get(path).json() == board | changes
    for fixed in ({"slug": "other"}, {"kind": "winnings"}, {"keep": "best"}):
        problem(http.patch(path, json=fixed), 422, "invalid_request")
    assert http.delete(path).status_code == 204
    problem(http.get(path), 404, "not_found")


@pytest.mark.parametrize(
    "fault",
    [
        {"slug": "Capital"},
        {"slug": "a\n"},
        {"title": "a\0"},
        {"kind": "darts"},
        {"opens_at": "2030-01-01T09:00:00"},
        {"opens_at": "0001-01-01T00:00:00+05:00"},
        {"closes_at": "2020-01-01T00:00:00Z", "opens_at": "2030-01-01T00:00:00Z"},
        {"max_wrong": 3},
        {"colour": "red"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(embedded, fault):
    response = embedded.http.post("/v1/boards", json={"slug": "a", "kind": "winnings"} | fault)
    assert problem(response, 422, "invalid_request")["detail"].startswith(next(iter(fault)))


@pytest.mark.parametrize("player", ["", "  ", "a\0", "a\n", "x" * 101])
def test_a_bad_player_name_is_refused(embedded, player):
    response = embedded.http.post("/v1/boards/any/inputs", params={"player": player})
    problem(response, 422, "invalid_request")


def test_each_kind_of_board_has_its_own_routes(embedded, slug):
    embedded.client.create_board(slug, kind="winnings")
    problem(embedded.http.post(f"/v1/boards/{slug}/inputs?player=a"), 409, "wrong_board_kind")
    problem(embedded.http.get(f"/v1/boards/{slug}/standings?around=a"), 404, "not_found")


def test_a_public_board_shows_its_standings_without_a_key_and_nothing_else(new_service):
    stack = new_service(api_keys="secret")
    stack.client.create_board("open", kind="winnings", public=True)
    stack.client.create_board("shut", kind="winnings")
    job = stack.client.enter("open", "a", EXAMPLE, wait=60)
    with httpx.Client(base_url=stack.url, timeout=60) as anonymous:
        for path in ("/v1/boards/{}/standings", "/v1/boards/{}/standings.csv", "/boards/{}"):
            statuses = [anonymous.get(path.format(s)).status_code for s in ("open", "shut", "none")]
            assert statuses == [200, 401, 401]
        for method, path in (
            ("GET", "/v1/boards/open"),
            ("GET", f"/v1/jobs/{job.id}"),
            ("POST", "/v1/boards/open/entries?player=a"),
            ("DELETE", "/v1/boards/open/standings?player=a"),
        ):
            assert anonymous.request(method, path).status_code == 401


def test_the_address_of_the_form_for_a_race_is_no_slug(embedded):
    reply = embedded.http.post("/v1/boards", json={"slug": "new", "kind": "winnings"})
    assert "the form for a new race" in problem(reply, 422, "invalid_request")["detail"]
