from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from camelcards.client import ServiceError
from tests.support.receiver import LOOPBACK, Receiver
from tests.support.replies import problem
from tests.support.samples import EXAMPLE

REQUESTS = {
    "/v1/jobs": {"content": EXAMPLE},
    "/v1/batches": {"json": {"inputs": [{"input": EXAMPLE}]}},
}


@pytest.mark.parametrize("path", REQUESTS)
def test_concurrent_repeats_of_a_key_quoted_or_bare_make_one_resource(stack, path):
    key, before = str(uuid4()), stack.count("jobs")

    def send(spelling):
        return stack.http.post(path, headers={"Idempotency-Key": spelling}, **REQUESTS[path])

    with ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(send, [key, f'"{key}"'] * 8))
    assert len({response.raise_for_status().json()["id"] for response in responses}) == 1
    assert stack.count("jobs") == before + 1


@pytest.mark.parametrize(
    ("path", "other"),
    [
        ("/v1/jobs", {"content": "AAAAA 1"}),
        ("/v1/jobs?name=other", {"content": EXAMPLE}),
        ("/v1/batches", REQUESTS["/v1/batches"]),
    ],
)
def test_a_key_serves_no_other_request(http, path, other):
    headers = {"Idempotency-Key": str(uuid4())}
    http.post("/v1/jobs", content=EXAMPLE, headers=headers).raise_for_status()
    problem(http.post(path, headers=headers, **other), 422, "idempotency_key_reused")


def send_at_once(http, path, body=None):
    """Send one request several times with one key, and return the reply that they all get."""
    headers = {"Idempotency-Key": str(uuid4())}
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(lambda _: http.post(path, json=body, headers=headers), range(4))
    assert {(each.status_code, each.text) for each in others} == {(first.status_code, first.text)}
    return first.raise_for_status().json()


def test_a_repeat_makes_no_second_board_webhook_secret_or_test_event(new_service, database_url):
    service = new_service(database_url, webhook_allowed_networks=LOOPBACK)
    send_at_once(service.http, "/v1/boards", {"slug": "cup", "kind": "race"})
    with Receiver() as receiver:
        webhook = send_at_once(service.http, "/v1/webhooks", {"url": receiver.url})
        receiver.secret = webhook["secret"]
        path = f"/v1/webhooks/{webhook['id']}"
        assert send_at_once(service.http, f"{path}/rotate-secret")["secret"] != webhook["secret"]
        send_at_once(service.http, f"{path}/test")
        assert [service.count(table) for table in ("webhooks", "deliveries")] == [1, 1]
        service.client.delete_webhook(webhook["id"])
    service.client.delete_board("cup")
    assert service.count("idempotency_keys") == 0


def test_a_repeat_never_gives_a_later_secret(camelcards_client):
    def create(url):
        return camelcards_client.create_webhook(url, idempotency_key="once")

    first = create("http://127.0.0.1:9/first")
    camelcards_client.rotate_webhook_secret(first.id)
    assert create(first.url) == first
    with pytest.raises(ServiceError, match="another request"):
        create("http://127.0.0.1:9/other")


def test_a_refused_request_does_not_use_its_key_up(http):
    headers = {"Idempotency-Key": str(uuid4())}
    problem(http.post("/v1/jobs", content="oops", headers=headers), 422, "invalid_input")
    assert http.post("/v1/jobs", content=EXAMPLE, headers=headers).status_code == 202
