"""One rule for query parameters, checked on every operation in the OpenAPI document."""

import re
from uuid import uuid4

import pytest

from tests.support.replies import problem
from tests.support.samples import EXAMPLE


@pytest.fixture(scope="module")
def operations(embedded):
    """Each method and path under /v1, with the schemas of its query parameters by name."""
    paths = embedded.http.get("/openapi.json").json()["paths"]
    return [
        (
            method,
            re.sub(r"{\w+}", str(uuid4()), path),
            {p["name"]: p["schema"] for p in operation.get("parameters", []) if p["in"] == "query"},
        )
        for path, by_method in paths.items()
        if path.startswith("/v1/")
        for method, operation in by_method.items()
    ]


def test_every_route_names_a_parameter_that_it_does_not_have(embedded, operations):
    assert len(operations) > 50
    for method, path, declared in operations:
        for name in {"staus", "player", "wait", "metadata.run"} - declared.keys():
            refusal = problem(
                embedded.http.request(method, f"{path}?{name}=1"), 422, "invalid_request"
            )
            assert refusal["detail"] == f"{name}: is not a parameter of this route", (method, path)


def test_every_route_takes_its_own_parameters_once_and_only_lists_twice(embedded, operations):
    lists = set()
    for method, path, declared in operations:
        for name in declared.keys() - {"metadata"}:
            detail = embedded.http.request(method, f"{path}?{name}=1&{name}=1").json()["detail"]
            if any(s.get("type") == "array" for s in declared[name].get("anyOf", [declared[name]])):
                lists.add(name)
                assert not re.search("given once|not a parameter", detail), (method, path, name)
            else:
                assert detail == f"{name}: should be given once", (method, path)
    assert {"players", "type"} <= lists


def test_a_slip_destroys_nothing(embedded):
    http, slug = embedded.http, str(uuid4())
    embedded.client.create_board(slug, kind="winnings", public=True)
    embedded.client.enter(slug, "ada", EXAMPLE, wait=60)
    for path in ("?player=ada", "/standings?player=ada&at=2020-01-01"):
        problem(http.delete(f"/v1/boards/{slug}{path}"), 422, "invalid_request")
    assert http.post(f"/jobs/delete?board={slug}&staus=failed").status_code == 422
    assert [row.player for row in embedded.client.standings(slug)] == ["ada"]


def test_another_site_can_read_a_public_boards_refusal(embedded):
    slug = embedded.client.create_board(str(uuid4()), kind="winnings", public=True).slug
    refusal = embedded.http.get(f"/v1/boards/{slug}/standings?_=1")
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (422, "*")


@pytest.mark.parametrize(
    "page", ["/?", "/jobs?", "/batches?", "/jobs/delete?name=a&", "/boards?", "/boards/new?"]
)
def test_a_page_ignores_what_links_gather(embedded, page):
    assert embedded.http.get(f"{page}utm_source=a&utm_source=b").status_code == 200
