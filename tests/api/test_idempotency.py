from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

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


def test_a_refused_request_does_not_use_its_key_up(http):
    headers = {"Idempotency-Key": str(uuid4())}
    problem(http.post("/v1/jobs", content="oops", headers=headers), 422, "invalid_input")
    assert http.post("/v1/jobs", content=EXAMPLE, headers=headers).status_code == 202
