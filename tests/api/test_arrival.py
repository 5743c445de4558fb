"""A request counts from the moment at which its body has arrived."""

import asyncio

import pytest

from camelcards.errors import UploadStalled
from camelcards.infra.clock import now
from camelcards_api.http import upload_limits
from camelcards_api.http.middleware import RequestMiddleware
from camelcards_api.http.request_metrics import RequestMetrics


async def post(app, chunks, length):
    """Send a body that stalls after these chunks."""
    incoming, left = asyncio.Queue(), length
    for chunk in chunks:
        left -= len(chunk)
        incoming.put_nowait({"type": "http.request", "body": chunk, "more_body": left > 0})

    headers = [(b"content-length", str(length).encode())]
    scope = {"type": "http", "method": "POST", "path": "/v1/jobs", "headers": headers, "state": {}}
    await RequestMiddleware(app, RequestMetrics())(scope, incoming.get, pytest.fail)


def test_requests_that_arrive_together_are_stamped_before_any_is_worked_on():
    started, stamps, bodies = [], [], []

    async def app(scope, receive, send):
        started.append(now())
        bodies.append((await receive())["body"] + (await receive())["body"])
        stamps.append(scope["state"]["received_at"])

    async def burst():
        await asyncio.gather(*(post(app, [b"ab", b"c"], 3) for _ in range(5)))

    asyncio.run(burst())
    assert bodies == [b"abc"] * 5
    assert max(stamps) <= min(started)


def test_a_large_body_is_not_read_ahead_and_is_stamped_at_its_end():
    is_stamped = []

    async def app(scope, receive, send):
        for _ in range(2):
            await receive()
            is_stamped.append("received_at" in scope["state"])

    asyncio.run(post(app, [bytes(upload_limits.FREE_BYTES), b"x"], upload_limits.FREE_BYTES + 1))
    assert is_stamped == [False, True]


def test_a_small_body_that_stalls_is_refused(monkeypatch):
    monkeypatch.setattr(upload_limits, "STALL_SECONDS", 0.01)

    async def app(scope, receive, send):
        while True:
            await receive()

    with pytest.raises(UploadStalled):
        asyncio.run(post(app, [b"a"], 2))
