"""Webhooks as an application meets them: the routes, the client and the command."""

import json
import re
import sys
from uuid import uuid4

import httpx
import pytest

from camelcards.webhooks.endpoints import MAX_WEBHOOKS
from tests.support.in_process import invoke_command
from tests.support.manual import ROOT, blocks
from tests.support.processes import Process, eventually, free_port
from tests.support.receiver import answer, hang
from tests.support.replies import all_pages, problem
from tests.support.samples import EXAMPLE
from tests.support.stack import environment


def wait_for_status(client, webhook, status):
    return eventually(lambda: list(client.deliveries(webhook.id, status=status)))


def test_a_receiver_gets_the_signed_event_with_the_job(service, new_receiver):
    receiver = new_receiver()
    webhook = receiver.subscribe(service.client)
    job = service.client.submit(EXAMPLE, name="día 7 🐫", wait=60)
    [event] = receiver.wait_for(1)
    assert list(event) == ["id", "type", "timestamp", "data"]
    assert (event["type"], event["data"]) == ("job.succeeded", job.model_dump(mode="json"))
    assert receiver.last_headers["Content-Type"] == "application/json"
    [delivery] = wait_for_status(service.client, webhook, "delivered")
    assert (str(delivery.event_id), delivery.attempts) == (event["id"], 1)
    assert (delivery.last_status, delivery.last_error) == (204, None)


def test_each_webhook_gets_the_types_that_it_asked_for(service, new_receiver):
    client, wants_all, wants_some = service.client, new_receiver(), new_receiver()
    wants_all.subscribe(client)
    some = wants_some.subscribe(client, types=["claim.judged", "job.failed"])
    client.batch(client.submit_batch([("good", EXAMPLE), ("bad", "nonsense")]).id, wait=60)
    client.create_board("hooked", kind="race")
    client.race_input("hooked", "ada")
    client.claim("hooked", "ada", part=1, answer=1)
    assert sorted(event["type"] for event in wants_all.wait_for(4)) == sorted(
        ["job.succeeded", "job.failed", "batch.finished", "claim.judged"]
    )
    assert {event["type"] for event in wants_some.wait_for(2)} == set(some.types)
    listed = all_pages(service.http, f"/v1/webhooks/{some.id}/deliveries", limit=1)
    assert [each["event_type"] for each in listed] == ["claim.judged", "job.failed"]


def test_a_test_event_goes_to_one_webhook_and_to_no_feed(service, new_receiver):
    client, tested, other = service.client, new_receiver(), new_receiver()
    webhook, bystander = tested.subscribe(client, types=["job.failed"]), other.subscribe(client)
    feed = list(client.events(wait=0))
    delivery = client.test_webhook(webhook.id)
    [event] = tested.wait_for(1)
    assert (event["id"], event["type"]) == (str(delivery.event_id), "webhook.test")
    assert event["data"] == {"webhook_id": str(webhook.id)}
    assert list(client.deliveries(bystander.id)) == []
    assert list(client.events(wait=0)) == feed


def test_the_command_says_why_a_test_event_was_not_delivered(service, new_receiver):
    webhook = new_receiver(answer(500)).subscribe(service.client)
    tested = service.run("webhook", "test", webhook.id)
    assert tested.returncode == 1
    assert "The receiver answered 500." in tested.stderr
    service.client.update_webhook(webhook.id, enabled=False)
    problem(service.http.post(f"/v1/webhooks/{webhook.id}/test"), 409, "webhook_disabled")


def test_a_hanging_receiver_holds_up_neither_jobs_nor_others(service, new_receiver, monkeypatch):
    monkeypatch.setattr("camelcards_worker.dispatcher.TIMEOUT_SECONDS", 600)
    client, hanging, healthy = service.client, new_receiver(hang), new_receiver()
    stuck = hanging.subscribe(client)
    healthy.subscribe(client)
    client.submit(EXAMPLE)
    hanging.wait_for(1)
    assert client.batch(client.submit_batch([("input", EXAMPLE)] * 40).id, wait=60).finished
    healthy.wait_for(42)
    assert {delivery.attempts for delivery in client.deliveries(stuck.id)} == {0}


def test_410_disables_a_webhook_until_it_is_enabled(service, new_receiver):
    client, receiver = service.client, new_receiver(answer(410))
    webhook = receiver.subscribe(client)
    client.submit(EXAMPLE)
    [delivery] = wait_for_status(client, webhook, "failed")
    assert (delivery.last_status, client.webhook(webhook.id).enabled) == (410, False)
    assert client.webhook(webhook.id).disabled_reason == "gone"
    client.submit(EXAMPLE, wait=60)
    assert list(client.deliveries(webhook.id)) == [delivery]
    path = f"/v1/webhooks/{webhook.id}/deliveries"
    problem(service.http.post(f"{path}/{delivery.event_id}/retry"), 409, "webhook_disabled")

    receiver.behave = answer(200)
    client.update_webhook(webhook.id, enabled=True)
    problem(service.http.post(f"{path}/{uuid4()}/retry"), 404, "not_found")
    assert client.retry_delivery(webhook.id, delivery.event_id).status == "pending"
    assert wait_for_status(client, webhook, "delivered")[0].attempts == 2
    assert receiver.events[0] == receiver.events[1]


def test_erasing_a_player_erases_their_deliveries(service, new_receiver):
    client, receiver = service.client, new_receiver(hang)
    webhook = receiver.subscribe(client)
    client.create_board("erasing", kind="winnings")
    for player in ("erased", "kept"):
        client.enter("erasing", player, EXAMPLE, wait=60)
    [kept] = [event["id"] for event in receiver.wait_for(2) if event["data"]["player"] == "kept"]
    client.erase_player("erased")
    assert [str(delivery.event_id) for delivery in client.deliveries(webhook.id)] == [kept]


def test_the_secret_is_shown_once(service, new_receiver, service_log):
    created = service.http.post("/v1/webhooks", json={"url": new_receiver().url})
    assert created.status_code == 201
    rest = created.json()
    secret, path = rest.pop("secret"), created.headers["Location"]
    assert service.http.get(path).json() == service.http.patch(path, json={}).json() == rest
    assert all_pages(service.http, "/v1/webhooks") == [rest]
    assert service.http.delete(path).status_code == 204
    problem(service.http.get(path), 404, "not_found")
    assert f"DELETE /v1/webhooks/{rest['id']} 204" in service_log.text
    assert secret not in service_log.text


@pytest.mark.parametrize(
    "fault",
    [
        {"url": "127.0.0.1/hook"},
        {"url": "ftp://127.0.0.1/hook"},
        {"url": "http://127.0.0.1:99999/"},
        {"url": "http://127.0.0.1/a\r\nb: c"},
        {"url": "http://127.0.0.1/" + "a" * 2000},
        {"url": None},
        {"types": []},
        {"types": ["job.succeded"]},
        {"enabled": None},
        {"secret": "mine"},
    ],
    ids=lambda fault: repr(fault)[:40],
)
def test_a_bad_setting_is_refused_by_name(service, new_receiver, fault):
    webhook = new_receiver().subscribe(service.client)
    for response in (
        service.http.post("/v1/webhooks", json={"url": webhook.url, **fault}),
        service.http.patch(f"/v1/webhooks/{webhook.id}", json=fault),
    ):
        assert problem(response, 422, "invalid_request")["detail"].startswith(*fault)


def test_an_unknown_parameter_is_refused_by_name(service):
    refusal = problem(service.http.get("/v1/webhooks?limt=1"), 422, "invalid_request")
    assert "limt" in refusal["detail"]


def test_a_project_has_only_so_many_webhooks(service, new_receiver):
    url = new_receiver().url
    ids = [str(service.client.create_webhook(url).id) for _ in range(MAX_WEBHOOKS)]
    problem(service.http.post("/v1/webhooks", json={"url": url}), 409, "too_many_webhooks")
    assert [each["id"] for each in all_pages(service.http, "/v1/webhooks", limit=7)] == ids[::-1]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_by_default_however_it_is_spelled(embedded, new_receiver, host):
    url = new_receiver().url.replace("127.0.0.1", host)
    refusal = problem(embedded.http.post("/v1/webhooks", json={"url": url}), 422, "invalid_request")
    assert "CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS" in refusal["detail"]


def test_a_bad_range_stops_start_up_and_is_named(tmp_path):
    done = invoke_command("migrate", cwd=tmp_path, webhook_allowed_networks="localhost")
    assert done.returncode
    assert "CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS: should list ranges" in done.stderr


def test_the_command_manages_a_webhook(service, new_receiver):
    def run(*arguments):
        done = service.run("webhook", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    receiver = new_receiver(answer(410))
    receiver.secret = run("create", receiver.url, "--type", "job.succeeded").strip()
    [webhook] = service.client.webhooks()
    assert re.search(rf"{webhook.id} +yes +{receiver.url} +job.succeeded\b", run("list"))
    service.client.submit(EXAMPLE)
    [delivery] = wait_for_status(service.client, webhook, "failed")
    assert re.search(rf"{delivery.event_id} .* failed +1 .* 410", run("deliveries", webhook.id))
    receiver.behave = answer(200)
    changed = json.loads(run("update", webhook.id, "--enable", "--type", "all", "--json"))
    assert "batch.finished" in changed["types"]
    run("retry", webhook.id, "--failed")
    wait_for_status(service.client, webhook, "delivered")
    run("retry", webhook.id, delivery.event_id)
    receiver.wait_for(3)
    assert "--failed" in service.run("webhook", "retry", webhook.id).stderr
    run("delete", webhook.id, "--yes")
    assert list(service.client.webhooks()) == []


@pytest.mark.slow
def test_the_manuals_receiver_prints_true_events_and_refuses_others(service, tmp_path):
    [source] = blocks(ROOT / "docs" / "webhooks.md", "python")
    assert len([line for line in source.splitlines() if line]) <= 10
    (tmp_path / "receiver.py").write_text(source)
    port = free_port()
    webhook = service.client.create_webhook(f"http://127.0.0.1:{port}/hooks")
    receiver = Process(
        [sys.executable, "-u", "-m", "uvicorn", "receiver:app", "--port", port],
        tmp_path / "receiver.log",
        cwd=tmp_path,
        env=environment() | {"WEBHOOK_SECRET": webhook.secret},
    )
    try:
        receiver.wait_for_log("Uvicorn running")
        job = service.client.submit(EXAMPLE)
        wait_for_status(service.client, webhook, "delivered")
        assert re.search(f"job.succeeded .*{job.id}", receiver.log)
        assert httpx.post(webhook.url, json={"type": "unsigned", "data": {}}, timeout=90).is_error
        assert "unsigned" not in receiver.log
    finally:
        receiver.kill()


def test_the_metrics_count_attempts_and_show_what_is_pending(service, new_receiver, monkeypatch):
    def metric(name):
        text = service.http.get("/metrics").text
        return float(re.search(rf"(?m)^camelcards_{name} (.*)", text)[1])

    monkeypatch.setattr("camelcards.webhooks.attempts.RETRY_SECONDS", [0.1] * 10_000)
    delivered = 'webhook_delivery_attempts_total{outcome="delivered"}'
    before, receiver = metric(delivered), new_receiver(answer(503))
    webhook = receiver.subscribe(service.client)
    service.client.submit(EXAMPLE)
    receiver.wait_for(1)
    assert metric("webhook_deliveries_pending") == 1
    assert metric("oldest_pending_delivery_age_seconds") > 0
    receiver.behave = answer(200)
    assert wait_for_status(service.client, webhook, "delivered")[0].attempts > 1
    assert (metric(delivered), metric("oldest_pending_delivery_age_seconds")) == (before + 1, 0)
