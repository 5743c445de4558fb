"""The limits on all uploads together."""

import asyncio
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from camelcards.errors import Unavailable
from camelcards_api.http.upload_limits import MAX_BYTES_OF_A_PROJECT, UploadLimiter
from tests.support.processes import eventually
from tests.support.replies import problem
from tests.support.samples import EXAMPLE

MIB = 1024 * 1024


def leave_hanging(stack, megabytes):
    connection = socket.create_connection(("127.0.0.1", stack.http.base_url.port), 60)
    head = f"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {megabytes * MIB + 9}"
    with suppress(ConnectionError):
        connection.sendall(f"{head}\r\n\r\n".encode() + bytes(megabytes * MIB))
    return connection


@pytest.mark.slow
def test_hanging_uploads_fill_a_limit_and_spare_small_ones(new_service, monkeypatch):
    monkeypatch.setattr("camelcards_api.http.upload_limits.STALL_SECONDS", 600)
    stack = new_service()

    def send_large():
        return stack.http.post("/v1/jobs", content=EXAMPLE.ljust(12 * MIB))

    with ExitStack() as held:
        for _ in range(MAX_BYTES_OF_A_PROJECT // (15 * MIB)):
            held.enter_context(leave_hanging(stack, 15))
        problem(send_large(), 503, "too_many_uploads")
        assert stack.http.post("/v1/jobs", content=EXAMPLE).status_code == 202
    eventually(lambda: send_large().status_code == 202)


def test_a_stalled_upload_is_cut_off(embedded, monkeypatch):
    monkeypatch.setattr("camelcards_api.http.upload_limits.STALL_SECONDS", 0.2)
    with leave_hanging(embedded, 0) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_one_project_cannot_take_the_whole_allowance():
    limiter, held = UploadLimiter(), ExitStack()

    async def receive():
        return {"body": bytes(16 * MIB)}

    async def admitted(project_key):
        scope = {"headers": [], "state": {"project_key": project_key}}
        for count in range(100):
            try:
                await held.enter_context(limiter.metered(scope, receive))()
            except Unavailable:
                return count
        return None

    with held:
        assert [asyncio.run(admitted(key)) for key in (1, 2, 3)] == [8, 2, 0]
    assert asyncio.run(admitted(3)) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_large_batches_at_once_stay_under_a_gigabyte(new_stack, postgres, redis):
    stack = new_stack(postgres.new_database(), broker_url=redis.url)
    stack.start_api()
    body = b'{"inputs": [%s]}' % b",".join([b'{"input": "%s"}' % (b"A" * (63 * MIB // 4))] * 4)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: stack.http.post("/v1/batches", content=body), range(8)))
    assert 202 in {reply.status_code for reply in replies} <= {202, 503}
    assert stack.peak_megabytes() < 1000


@pytest.mark.slow
def test_an_upload_cut_off_by_shutdown_is_told_to_come_back(new_stack):
    stack = new_stack().start_all()
    head = b"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
    with socket.create_connection(("127.0.0.1", stack.http.base_url.port), 60) as connection:
        # The interim reply shows that the route has begun to read the body.
        connection.sendall(head + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 100")
        assert stack.api.stop() == 0
        reply = connection.recv(4096)
    assert reply.startswith(b"HTTP/1.1 503")
    assert b"retry-after" in reply
    assert "Traceback" not in stack.api.log
