import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.replies import problem
from tests.support.samples import EXAMPLE

MIB = 1024 * 1024
FORM = "multipart/form-data; boundary=b"
FILE_PART = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n'


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/batches"])
@pytest.mark.parametrize("kind", ["text/plain", "application/json", FORM])
@pytest.mark.parametrize("framing", ["Transfer-Encoding: chunked", "Content-Length: 9000000000"])
def test_a_body_with_no_end_is_refused_while_it_is_being_sent(embedded, path, kind, framing):
    def frame(data):
        return b"%x\r\n%s\r\n" % (len(data), data) if "chunked" in framing else data

    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n{framing}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", embedded.http.base_url.port), 60) as connection:
        connection.sendall(head.encode() + frame(FILE_PART))
        with suppress(ConnectionError):
            for _ in range(82):
                connection.sendall(frame(b"A" * MIB))
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.slow
def test_the_limit_is_on_the_input_however_it_is_wrapped(embedded):
    fits = EXAMPLE.ljust(16 * MIB, "\n")[: 15 * MIB].ljust(16 * MIB)
    for body in ({"content": fits}, {"files": {"f": ("a", fits)}}):
        assert embedded.http.post("/v1/jobs?wait=60", **body).status_code == 201
    large = " " * (16 * MIB + 1)
    for body in ({"content": large}, {"files": {"f": ("a", large)}}, {"json": {"input": large}}):
        problem(embedded.http.post("/v1/jobs", **body), 413, "too_large")


HOSTILE_INPUTS = {
    "bad lines": lambda: b"oops\n" * (3 * MIB),
    "one endless line": lambda: b"A" * (16 * MIB),
    "too many hands": lambda: b"AAAAA 1\n" * 1_000_001,
    "NUL": lambda: b"32T3K 765\n\0\n",
    "lone surrogate": lambda: "32T3K 765\n\ud800".encode("utf-16", "surrogatepass"),
    "huge number": lambda: b"32T3K " + b"9" * 100_000,
    "huge exponent": lambda: b"32T3K 1E+999999999",
}
HOSTILE_JSON = {
    "deep": lambda: b"[" * MIB,
    "many nested": lambda: b"[" + b",".join([b'{"a":' * 190 + b"1" + b"}" * 190] * 9000) + b"]",
    "wide": lambda: b'{"input": [' + b"0," * (7 * MIB) + b"0]}",
    "lone surrogate": lambda: b'{"input": "32T3K 765", "name": "\\ud800"}',
    "huge number": lambda: b'{"input": ' + b"9" * 100_000 + b"}",
    "not UTF-8": lambda: b'{"input": "\xff"}',
    "empty": lambda: b"",
}


@pytest.mark.parametrize("case", HOSTILE_INPUTS)
def test_a_hostile_input_is_an_invalid_input(http, case):
    refusal = problem(http.post("/v1/jobs", content=HOSTILE_INPUTS[case]()), 422, "invalid_input")
    assert 1 <= len(refusal["errors"]) <= 20
    assert len(str(refusal)) < 10_000


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/batches"])
@pytest.mark.parametrize("case", HOSTILE_JSON)
def test_hostile_json_is_an_invalid_request(embedded, path, case):
    headers = {"Content-Type": "application/json"}
    response = embedded.http.post(path, content=HOSTILE_JSON[case](), headers=headers)
    problem(response, 422, "invalid_request")


@pytest.mark.parametrize("body", [b"", b"nonsense", FILE_PART + b"32T3K 765"])
def test_a_broken_form_is_an_invalid_request(embedded, body):
    response = embedded.http.post("/v1/jobs", content=body, headers={"Content-Type": FORM})
    problem(response, 422, "invalid_request")


def test_a_form_cut_short_is_not_a_smaller_batch(embedded):
    body = FILE_PART + b"32T3K 765\r\n" + FILE_PART + b"32T3K 7"
    response = embedded.http.post("/v1/batches", content=body, headers={"Content-Type": FORM})
    assert "cut short" in problem(response, 422, "invalid_request")["detail"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_refusing_hostile_bodies_takes_little_memory(new_stack):
    stack = new_stack().start_all()
    before = stack.peak_megabytes()
    for kind, cases in (("text/plain", HOSTILE_INPUTS), ("application/json", HOSTILE_JSON)):
        for body in cases.values():
            response = stack.http.post("/v1/jobs", content=body(), headers={"Content-Type": kind})
            assert response.status_code == 422
    assert stack.peak_megabytes() - before < 200


def test_nul_in_a_batch_fails_its_job_on_either_database(stack):
    batch = stack.client.submit_batch([("nul", b"32T3K\0 765\n")], wait=60)
    assert [job.error.code for job in stack.client.batch_jobs(batch.id)] == ["invalid_input"]


def test_a_full_backlog_gets_429_even_under_concurrent_requests(new_stack, database_url, redis):
    stack = new_stack(database_url, broker_url=redis.url, max_backlog=5)
    stack.start_api()
    with ThreadPoolExecutor(12) as pool:
        responses = list(
            pool.map(lambda _: stack.http.post("/v1/jobs", content=EXAMPLE), range(12))
        )
    responses.sort(key=lambda response: response.status_code)
    assert [response.status_code for response in responses] == [202] * 5 + [429] * 7
    problem(responses[-1], 429, "backlog_full")
    assert int(responses[-1].headers["retry-after"]) > 0
    stack.start_worker()
    assert stack.client.submit(EXAMPLE, wait=60).status == "succeeded"
