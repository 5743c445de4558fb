"""Rotating a secret: which secrets the Standard Webhooks library accepts a delivery with."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from camelcards.errors import Conflict
from camelcards.infra.clock import real_now
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.webhooks import MAX_OVERLAP_SECONDS, NewWebhook
from camelcards.webhooks import endpoints, signing
from camelcards.webhooks.attempts import lease_deliveries, webhooks_due
from camelcards.webhooks.deliveries import send_test_event
from camelcards.webhooks.protocol import build_request
from tests.support.direct import call
from tests.support.receiver import ALLOWED_NETWORKS
from tests.support.replies import problem


@pytest.fixture
def webhook(runtime):
    new = NewWebhook(url="http://127.0.0.1/hook")
    return runtime.transact(endpoints.create_webhook, DEFAULT_PROJECT, new, None, ALLOWED_NETWORKS)


def rotate(runtime, webhook, overlap_seconds):
    return runtime.transact(
        endpoints.rotate_secret, DEFAULT_PROJECT, webhook.id, overlap_seconds, None
    )


def verified_by(runtime, *versions):
    """Whether each version of a webhook has a secret that verifies its next delivery."""
    runtime.transact(send_test_event, DEFAULT_PROJECT, versions[0].id)
    with runtime.database.writing() as connection:
        [key] = webhooks_due(connection)
        [delivery] = lease_deliveries(connection, key, limit=1, seconds=600)
    _, body, headers = build_request(delivery)

    def verifies(secret):
        try:
            return bool(Webhook(secret).verify(body, headers))
        except WebhookVerificationError:
            return False

    return [verifies(each.secret) for each in versions]


def let_a_minute_pass(monkeypatch):
    monkeypatch.setattr(signing, "real_now", lambda: real_now() + timedelta(minutes=1))


def test_both_secrets_verify_until_the_overlap_ends(runtime, webhook, monkeypatch):
    rotated = rotate(runtime, webhook, 50)
    assert verified_by(runtime, webhook, rotated) == [True, True]
    let_a_minute_pass(monkeypatch)
    assert verified_by(runtime, webhook, rotated) == [False, True]
    assert call(runtime, endpoints.get_webhook, webhook.id).overlap_ends_at is None


def test_a_second_rotation_neither_ends_nor_lengthens_the_first_overlap(
    runtime, webhook, monkeypatch
):
    versions = webhook, rotate(runtime, webhook, 50), rotate(runtime, webhook, 3600)
    assert verified_by(runtime, *versions) == [True, True, True]
    let_a_minute_pass(monkeypatch)
    assert verified_by(runtime, *versions) == [False, True, True]


def test_old_secrets_are_limited_and_no_overlap_ends_them_all(runtime, webhook):
    with ThreadPoolExecutor(4) as threads:
        overlaps = [3600] * endpoints.MAX_PREVIOUS_SECRETS
        old = [webhook, *threads.map(lambda seconds: rotate(runtime, webhook, seconds), overlaps)]
    with pytest.raises(Conflict, match="old secrets still sign"):
        rotate(runtime, webhook, 3600)
    assert all(verified_by(runtime, *old))
    assert verified_by(runtime, rotate(runtime, webhook, 0), *old) == [True] + [False] * len(old)


def test_a_receiver_changes_its_secret_and_misses_nothing(service, new_receiver):
    client, receiver = service.client, new_receiver()
    webhook = receiver.subscribe(client)
    rotated = service.run("webhook", "rotate-secret", webhook.id)
    assert "The old secret also signs until" in rotated.stderr
    assert service.run("webhook", "test", webhook.id).returncode == 0
    receiver.secret = rotated.stdout.strip()
    assert receiver.secret != webhook.secret
    assert service.run("webhook", "test", webhook.id).returncode == 0
    assert "whsec_" not in service.http.get("/v1/webhooks").text


def test_the_overlap_is_a_day_unless_a_valid_one_is_given(service, new_receiver):
    path = f"/v1/webhooks/{new_receiver().subscribe(service.client).id}/rotate-secret"
    for bad in (-1, MAX_OVERLAP_SECONDS + 1, "60", None):
        problem(service.http.post(path, json={"overlap_seconds": bad}), 422, "invalid_request")
    problem(service.http.post(path, json={"overlap": 0}), 422, "invalid_request")
    earliest = real_now() + timedelta(days=1)
    rotated = service.client.webhook(service.http.post(path).json()["id"])
    assert earliest <= rotated.overlap_ends_at <= real_now() + timedelta(days=1)
