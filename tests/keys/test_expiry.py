import json
from datetime import timedelta

import httpx

from camelcards.client import Client
from camelcards.infra.clock import now
from camelcards.projects.keys import find_caller, hash_secret
from camelcards.service.revoke import revoke_expired_keys
from tests.support.in_process import invoke_command
from tests.support.processes import eventually
from tests.support.receiver import LOOPBACK, Receiver


def create(expires, **settings):
    return invoke_command("key", "create", "--expires", expires, **settings).stdout.strip()


def test_a_key_is_refused_from_its_time_even_with_no_sweeper(runtime, database_url, monkeypatch):
    def is_accepted(key):
        with runtime.database.reading() as connection:
            return find_caller(connection, hash_secret(key)) is not None

    keys = [create(when, database_url=database_url) for when in ("90m", "2099-01-01T01:00+01:00")]
    listed = json.loads(invoke_command("key", "list", "--json", database_url=database_url).stdout)
    assert listed[1]["expires_at"] == "2099-01-01T00:00:00Z"
    for minutes, accepted in ((89, [True, True]), (91, [False, True])):
        monkeypatch.setattr("camelcards.infra.clock._offset", timedelta(minutes=minutes))
        assert list(map(is_accepted, keys)) == accepted
    assert [runtime.transact(revoke_expired_keys) for _ in range(2)] == [1, 0]


def test_expiry_ends_sessions_and_webhooks_and_is_logged(new_service, service_log, monkeypatch):
    monkeypatch.setattr("camelcards_api.access.key_cache.KEY_CACHE_SECONDS", 0.1)
    stack = new_service(webhook_allowed_networks=LOOPBACK, lease_seconds=1)
    key = create("1h", **stack.settings)
    with (
        Receiver() as receiver,
        Client(stack.url, key) as client,
        httpx.Client(timeout=90) as browser,
    ):
        webhook = receiver.subscribe(client)
        browser.post(f"{stack.url}/sign-in", files={"key": (None, key)})
        assert browser.get(f"{stack.url}/v1/jobs").is_success
        stack.sql("UPDATE api_keys SET expires_at = created_at")
        eventually(lambda: browser.get(f"{stack.url}/v1/jobs").status_code == 401)
    eventually(lambda: stack.count("webhooks WHERE disabled_reason = 'key_revoked'"))
    assert f"The key {webhook.created_by} in the project default has expired" in service_log.text


def test_status_warns_of_a_key_in_use_in_its_last_week(runtime, database_url, new_stack):
    def warnings():
        report = json.loads(invoke_command("status", "--json", database_url=database_url).stdout)
        return [each for each in report["problems"] if each["code"] == "key_expiring"]

    soon = now() + timedelta(days=6)
    for when in (soon.isoformat(), "8d"):
        create(when, database_url=database_url)
    assert warnings() == []
    new_stack(database_url).sql("UPDATE api_keys SET last_used_at = created_at")
    [warning] = warnings()
    assert f"{soon:%F}" in warning["detail"]
    invoke_command(*warning["command"].split()[1:], database_url=database_url)
    assert warnings() == []
