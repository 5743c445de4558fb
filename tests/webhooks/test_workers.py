"""Deliveries by real workers, when things go wrong."""

import pytest

from camelcards_worker.dispatcher import MAX_REQUESTS_PER_WEBHOOK
from tests.support.processes import eventually
from tests.support.receiver import LOOPBACK, answer, hang
from tests.support.samples import EXAMPLE


@pytest.fixture
def apart(new_stack, postgres, redis):
    """The API, with no worker yet."""
    settings = {"broker_url": redis.url, "lease_seconds": 2, "webhook_allowed_networks": LOOPBACK}
    stack = new_stack(postgres.new_database(), **settings)
    stack.start_api()
    return stack


def test_one_process_scores_delivers_and_stops_while_a_receiver_hangs(apart, new_receiver):
    client, hanging, healthy = apart.client, new_receiver(hang), new_receiver()
    stuck = hanging.subscribe(client)
    healthy.subscribe(client)
    worker = apart.start_worker(concurrency=1)
    assert client.batch(client.submit_batch([("input", EXAMPLE)] * 60).id, wait=60).finished
    healthy.wait_for(61)
    assert len(hanging.wait_for(MAX_REQUESTS_PER_WEBHOOK)) == MAX_REQUESTS_PER_WEBHOOK
    assert worker.stop() == 0
    # It released their leases, and did not wait for them to time out.
    assert {(d.status, d.attempts) for d in client.deliveries(stuck.id)} == {("pending", 0)}
    assert apart.count("deliveries WHERE lease_token IS NOT NULL") == 0
    assert "Traceback" not in worker.log


def test_a_lost_message_and_a_killed_worker_still_end_in_delivery(apart, redis, new_receiver):
    client, receiver = apart.client, new_receiver(hang)
    webhook = receiver.subscribe(client)
    client.create_board("race", kind="race")
    client.race_input("race", "ada")
    client.claim("race", "ada", part=1, answer=1)
    redis.client.flushall()
    worker = apart.start_worker(concurrency=1)
    receiver.wait_for(1)
    worker.kill()
    receiver.behave = answer(200)
    apart.start_worker(concurrency=1)
    eventually(lambda: list(client.deliveries(webhook.id, status="delivered")))
    first, second = receiver.events
    assert first == second


@pytest.mark.slow
def test_a_new_webhook_does_not_wait_behind_the_requests_of_a_deleted_one(new_stack, new_receiver):
    stack = new_stack(webhook_allowed_networks=LOOPBACK).start_all()
    hanging, healthy = new_receiver(hang), new_receiver()
    stuck = hanging.subscribe(stack.client)
    stack.client.submit_batch([("input", EXAMPLE)] * MAX_REQUESTS_PER_WEBHOOK, wait=60)
    hanging.wait_for(MAX_REQUESTS_PER_WEBHOOK)
    stack.client.delete_webhook(stuck.id)
    webhook = healthy.subscribe(stack.client)
    stack.client.submit(EXAMPLE)
    eventually(lambda: list(stack.client.deliveries(webhook.id, status="delivered")))
    assert "did not answer" not in stack.api.log
