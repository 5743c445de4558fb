"""Every route and page, called with no key, with each scope, and with another project's key."""

import socket
from types import SimpleNamespace
from uuid import uuid4

import pytest
from fastapi.routing import iter_route_contexts

from camelcards.client import Client
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards_api.app import create_app
from tests.support import naive
from tests.support.in_process import InProcessStack
from tests.support.samples import EXAMPLE

SCOPES = ("submit", "read", "manage", "metrics")
# A word in all that the owner stores, which no one else may ever see.
MARK = "Owned"

WHO_MAY_CALL = {
    "anyone": """
        GET /healthz, GET /readyz, GET /openapi.json, GET /docs, GET /sign-in, POST /sign-in,
        POST /sign-out, GET /join, POST /join, POST /v1/join,
        GET /play/{token}, POST /play/{token}, GET /play/{token}/input.txt""",
    "player": "GET /v1/play, GET /v1/play/input, POST /v1/play/claims",
    "metrics": "GET /metrics",
    "submit manage": """
        POST /, POST /v1/jobs, POST /v1/batches, POST /v1/boards/{slug}/entries,
        POST /v1/boards/{slug}/inputs, POST /v1/boards/{slug}/claims, PATCH /v1/players""",
    "submit read manage": """
        GET /, GET /jobs/{job_id}, GET /batches/{batch_id},
        GET /v1/jobs/{job_id}, GET /v1/jobs/{job_id}/input, GET /v1/jobs/{job_id}/hands,
        GET /v1/jobs/{job_id}/hands.csv, GET /v1/batches/{batch_id},
        GET /v1/batches/{batch_id}/jobs, GET /v1/batches/{batch_id}/jobs.csv""",
    "read manage": """
        GET /jobs, GET /batches, GET /boards, GET /boards/{slug},
        GET /jobs/{job_id}/check, POST /jobs/{job_id}/check,
        GET /v1/jobs, GET /v1/jobs/count, GET /v1/jobs.csv, GET /v1/hands.csv, GET /v1/batches,
        POST /v1/jobs/{job_id}/checks, GET /v1/events, GET /v1/boards, GET /v1/boards/{slug},
        GET /v1/boards/{slug}/claims, GET /v1/boards/{slug}/standings,
        GET /v1/project, GET /v1/boards/{slug}/standings.csv, GET /v1/boards/{slug}/periods,
        GET /v1/players, GET /v1/players/banned, GET /boards/{slug}/entries/{entry}""",
    "manage": """
        GET /jobs/delete, POST /jobs/delete, GET /jobs/{job_id}/delete, POST /jobs/{job_id}/delete,
        GET /batches/{batch_id}/delete, POST /batches/{batch_id}/delete, POST /jobs/{job_id}/retry,
        GET /boards/new, POST /boards/new, GET /boards/{slug}/manage, POST /boards/{slug}/manage,
        POST /boards/{slug}/manage/claims/{claim_id}/pardon, GET /boards/{slug}/slips,
        GET /boards/{slug}/manage/player, POST /boards/{slug}/manage/player,
        GET /boards/{slug}/manage/players, POST /boards/{slug}/manage/players,
        GET /boards/{slug}/manage/settings, POST /boards/{slug}/manage/settings,
        GET /boards/{slug}/delete, POST /boards/{slug}/delete, GET /boards/{slug}/manage/again,
        GET /players/erase, POST /players/erase, DELETE /v1/boards/{slug}/claims/{claim_id}/pardon,
        DELETE /v1/jobs, DELETE /v1/jobs/{job_id}, POST /v1/jobs/{job_id}/retry,
        DELETE /v1/batches/{batch_id}, POST /v1/boards, PATCH /v1/boards/{slug},
        DELETE /v1/boards/{slug}, POST /v1/boards/{slug}/claims/{claim_id}/pardon,
        POST /v1/boards/{slug}/players, GET /v1/boards/{slug}/players,
        GET /v1/boards/{slug}/players.csv, POST /v1/boards/{slug}/players/reset,
        DELETE /v1/boards/{slug}/standings, DELETE /v1/players, GET /v1/players/export,
        POST /v1/webhooks, GET /v1/webhooks, GET /v1/webhooks/{webhook_id},
        PATCH /v1/webhooks/{webhook_id}, DELETE /v1/webhooks/{webhook_id},
        GET /v1/webhooks/{webhook_id}/deliveries, POST /v1/webhooks/{webhook_id}/deliveries/retry,
        POST /v1/webhooks/{webhook_id}/deliveries/{event_id}/retry,
        POST /v1/webhooks/{webhook_id}/test, POST /v1/webhooks/{webhook_id}/rotate-secret""",
}
ALLOWED = {
    route.strip(): set(who.split())
    for who, routes in WHO_MAY_CALL.items()
    for route in routes.split(",")
}


def form(**fields):
    return {"files": {name: (None, value) for name, value in fields.items()}}


# What a route needs in order to get as far as looking at what the owner has.
PLAYER = {"params": {"player": MARK}}
SENT = {
    "POST /v1/boards/{slug}/entries": {**PLAYER, "content": EXAMPLE},
    "POST /v1/boards/{slug}/inputs": PLAYER,
    "POST /v1/boards/{slug}/claims": {"json": {"player": MARK, "part": 2, "answer": 1}},
    "POST /v1/jobs/{job_id}/checks": {"json": {"part": 1, "answer": 1}},
    "POST /jobs/{job_id}/check": form(part="1", answer="1"),
    "DELETE /v1/jobs": {"params": {"status": "succeeded"}},
    "GET /jobs/delete": {"params": {"status": "succeeded"}},
    "POST /jobs/delete": {"params": {"status": "succeeded"}},
    "PATCH /v1/boards/{slug}": {"json": {"title": "Changed"}},
    "POST /v1/boards/{slug}/players": {"json": {"players": ["new"]}},
    "POST /v1/boards/{slug}/players/reset": PLAYER,
    "DELETE /v1/boards/{slug}/standings": PLAYER,
    "DELETE /v1/players": PLAYER,
    "GET /v1/players/export": {"params": {"player": "someone"}},
    "GET /v1/players": {"params": {"player": "someone"}},
    "PATCH /v1/players": {"params": {"player": "someone"}, "json": {"display_name": "New"}},
    "POST /v1/webhooks/{webhook_id}/rotate-secret": {"json": {}},
    "PATCH /v1/webhooks/{webhook_id}": {"json": {"enabled": False}},
    "POST /boards/{slug}/manage": form(button="close"),
    "POST /boards/{slug}/manage/players": form(players="New"),
    "POST /boards/{slug}/manage/settings": form(title="Changed"),
    "POST /players/erase": form(player=MARK),
    "GET /boards/{slug}/manage/player": PLAYER,
    "POST /boards/{slug}/manage/player": {**PLAYER, **form(button="remove")},
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    with (
        socket.socket() as deaf,
        InProcessStack(folder, webhook_allowed_networks="127.0.0.1/32") as stack,
    ):
        # The port stays bound, or retried deliveries could reach another test's server.
        deaf.bind(("127.0.0.1", 0))
        stack.refusing_url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        yield stack.start_all()


def new_owner(stack):
    """A project with one of everything."""
    name = uuid4().hex
    keys = {scope: stack.new_key(name, scope) for scope in SCOPES}
    with Client(stack.url, keys["manage"]) as client:
        webhook = client.create_webhook(f"{stack.refusing_url}/{MARK}")
        batch = client.submit_batch([(MARK, EXAMPLE)], wait=60)
        [job] = client.batch_jobs(batch.id)
        client.create_board(f"{name}-cup", kind="winnings")
        client.enter(f"{name}-cup", MARK, EXAMPLE, wait=60)
        client.create_board(name, kind="race", title=MARK)
        [racer] = client.add_players(name, [MARK])
        race_input = client.race_input(name, MARK)
        answers = naive.totals(race_input)
        client.claim(name, MARK, part=1, answer=1)
        client.claim(name, MARK, part=1, answer=answers["part1"])
        race_job = next(client.jobs())
        client.job(race_job.id, wait=60)
        ids = {"job_id": job.id, "batch_id": batch.id, "slug": name, "token": racer.token}
        [[ids["entry"]]] = stack.sql("SELECT key FROM jobs WHERE board = :cup", cup=f"{name}-cup")
        ids["claim_id"] = list(client.claims(name))[-1].id
        ids["webhook_id"], ids["event_id"] = webhook.id, next(client.events()).id
    secrets = [racer.token, *map(str, answers.values()), webhook.secret]
    return SimpleNamespace(
        keys=keys | {"player": racer.token}, ids=ids, secrets=secrets, race_job=race_job.id
    )


@pytest.fixture(scope="module")
def unchanging_owner(shared):
    return new_owner(shared)


def test_the_walk_knows_every_route_and_page():
    app = create_app(Runtime(Settings(database_url="sqlite:///never-opened")), False)
    routes = [route for route in iter_route_contexts(app.routes) if route.path != "/static"]
    assert {f"{method} {route.path}" for route in routes for method in route.methods} == {*ALLOWED}


@pytest.mark.parametrize("route", ALLOWED)
@pytest.mark.slow
def test_a_route_admits_just_its_scopes_and_keeps_projects_apart(
    shared, unchanging_owner, route, service_log
):
    method, template = route.split()
    owner, allowed = unchanging_owner if method == "GET" else new_owner(shared), ALLOWED[route]

    def send(key, **other_ids):
        # Only managers may list a race's entries, so that route gets the winnings board.
        path = template.replace("}/entries/", "}-cup/entries/").format(**owner.ids | other_ids)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return shared.http.request(method, path, headers=headers, **SENT.get(route, {}))

    def holdings():
        paths = ["/v1/jobs.csv", "/v1/boards", "/v1/webhooks", "/v1/boards/{slug}/players"]
        # Without the wait, a claim's hint could arrive between two calls.
        paths += ["/v1/boards/{slug}/claims?wait=60", "/v1/batches"]
        auth = ("", owner.keys["manage"])
        return [shared.http.get(path.format(**owner.ids), auth=auth).text for path in paths]

    if allowed == {"anyone"}:
        assert send(None).status_code not in (401, 403, 500)
        return
    before = holdings()
    assert send(None).status_code == send("cck_wrong").status_code == 401
    for who in owner.keys.keys() - allowed:
        assert send(owner.keys[who]).status_code == (401 if "player" in {who, *allowed} else 403)

    if "manage" in allowed:
        foreign = send(shared.new_key("another"))
        # An erasure that finds nobody repeats the name that was typed.
        is_erasure = route in ("POST /players/erase", "DELETE /v1/players")
        assert foreign.status_code == 404 if is_erasure else MARK not in foreign.text
        assert foreign.status_code == 404 if "{" in template else foreign.status_code < 500
    assert holdings() == before

    for who in sorted(allowed, key="manage".__eq__):
        service_log.clear()
        reply = send(owner.keys[who])
        audited = "".join(r.getMessage() for r in service_log.records if r.name.endswith("audit"))
        assert bool(audited) == (allowed == {"manage"} and method != "GET")
        assert [secret for secret in (MARK, owner.keys["player"]) if secret in audited] == []
        assert reply.status_code not in (401, 403, 404, 500), (who, reply.text)
        if who == "read":
            assert [secret for secret in owner.secrets if secret in reply.text] == []
        if who != "manage" and "{job_id}" in template:
            assert send(owner.keys[who], job_id=owner.race_job).status_code == 403
