import re
from typing import get_type_hints
from uuid import uuid4

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from camelcards.boards.races.roster import TokenOwner
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards.projects.keys import Caller
from camelcards_api.app import create_app
from tests.support.in_process import InProcessStack
from tests.support.replies import problem
from tests.support.samples import EXAMPLE
from tests.support.stack import run_command

KEYS = "first-secret, second-secret"
OPEN = ["/healthz", "/readyz", "/openapi.json", "/docs"]


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with InProcessStack(tmp_path_factory.mktemp("keyed"), api_keys=KEYS) as stack:
        yield stack.start_all()


@pytest.fixture
def anonymous(keyed):
    with httpx.Client(base_url=keyed.url, timeout=90) as client:
        yield client


def test_every_route_is_closed_unless_it_is_listed_as_open(anonymous):
    documented = anonymous.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in documented for method in documented[path]]
    routes.remove(("post", "/v1/join"))  # Its code stands in for a key.
    routes += [("get", page) for page in ("/", "/jobs/{id}", "/boards/{slug}", "/no-such-page")]
    for method, path in routes:
        response = anonymous.request(method, re.sub(r"\{\w+\}", str(uuid4()), path))
        assert response.status_code == (200 if path in OPEN else 401), (method, path)
    assert all(anonymous.get(path).status_code == 200 for path in OPEN)


def test_any_key_works_as_a_bearer_token_or_a_password(anonymous):
    assert anonymous.get("/v1/jobs", headers={"Authorization": "bearer second-secret"}).is_success
    assert anonymous.get("/v1/jobs", auth=("anyone", "first-secret")).is_success
    for wrong in ("Bearer first-secre", "Bearer", "Basic !", "first-secret", b"Bearer \xff"):
        response = anonymous.get("/v1/jobs", headers={"Authorization": wrong})
        problem(response, 401, "unauthorized")
        assert "Basic" in response.headers["www-authenticate"]


@pytest.mark.slow
def test_no_key_is_logged(new_stack):
    stack = new_stack(api_keys=KEYS, log_level="debug").start_all()
    with httpx.Client(base_url=stack.url, timeout=90) as anonymous:
        test_any_key_works_as_a_bearer_token_or_a_password(anonymous)
    assert "GET /v1/jobs" in stack.api.log
    assert "secre" not in stack.api.log


def test_changing_the_api_key_does_not_defeat_idempotency(anonymous):
    ids = {
        anonymous.post(
            "/v1/jobs", content=EXAMPLE, auth=("", key), headers={"Idempotency-Key": "1"}
        ).json()["id"]
        for key in ("first-secret", "second-secret")
    }
    assert len(ids) == 1


@pytest.mark.slow
def test_serving_the_network_needs_keys_or_consent(tmp_path):
    done = run_command("serve", "--host", "0.0.0.0", cwd=tmp_path)
    assert done.returncode == 2
    assert "CAMELCARDS_API_KEYS" in done.stderr
    assert "--allow-anonymous" in done.stderr


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_submit_even_with_a_remembered_password(embedded, keyed, headers):
    for stack in (embedded, keyed):
        response = stack.http.post("/v1/jobs", content=EXAMPLE, headers=headers)
        problem(response, 403, "cross_site_request")
        assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    ("arguments", "allowed_hosts", "answered"),
    [
        ([], None, ["localhost:8000", "[::1]:8000"]),
        ([], "Cards.Example", ["cards.example"]),
        (["--allow-anonymous"], None, ["localhost:8000", "[::1]:8000", "cards.example"]),
        (["--allow-anonymous"], "localhost", ["localhost:8000"]),
    ],
)
@pytest.mark.slow
def test_a_keyless_service_answers_only_to_its_own_names(
    new_stack, arguments, allowed_hosts, answered
):
    stack = new_stack(allowed_hosts=allowed_hosts)
    stack.start_api(*arguments)
    for host in ("localhost:8000", "[::1]:8000", "cards.example"):
        response = stack.http.get("/v1/jobs", headers={"Host": host})
        assert response.status_code == (200 if host in answered else 403), host


def test_a_keyless_service_refuses_a_foreign_name(embedded):
    assert embedded.http.get("/v1/jobs", headers={"Host": "cards.example"}).status_code == 403


def test_every_route_and_page_declares_who_may_call_it():
    app = create_app(Runtime(Settings(database_url="sqlite:///never-opened")), False)
    for route in iter_route_contexts(app.routes):
        if route.path != "/static":
            declared = get_type_hints(route.endpoint).values()
            callers = [each for each in declared if each in (Caller, TokenOwner)]
            assert len(callers) == 1, route.path


def test_a_stored_manage_key_of_default_does_not_read_every_projects_metrics(new_service):
    service = new_service(api_keys="from-the-settings")
    keys = [service.new_key("default", "manage"), service.new_key("default", "metrics")]
    replies = [service.http.get("/metrics", auth=("", key)) for key in (*keys, "from-the-settings")]
    assert [reply.status_code for reply in replies] == [403, 200, 200]
