"""Send work to a service cheaply, since the senders share the cores with it."""

import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from threading import Event
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

from celery import Celery
from kombu import Connection

from tests.support.stack import Stack

SENDERS = 32
QUEUE = "camelcards"
_BATCH_SIZE = 250
_PATIENCE_SECONDS = 120


class Request(NamedTuple):
    key: str
    path: str
    body: bytes
    content_type: str = "text/plain"


def job(key: str, text: str, wait: int = 0) -> Request:
    return Request(key, f"/v1/jobs?name=input&wait={wait}", text.encode())


def entry(key: str, slug: str, text: str, wait: int = 0) -> Request:
    """Return an entry for a new player."""
    return Request(key, f"/v1/boards/{slug}/entries?player={uuid4()}&wait={wait}", text.encode())


def batch(key: str, texts: list[str], wait: int = 0) -> Request:
    document = {"inputs": [{"name": "input", "input": text} for text in texts]}
    return Request(
        key, f"/v1/batches?wait={wait}", json.dumps(document).encode(), "application/json"
    )


def batches(key: str, texts: list[str]) -> list[Request]:
    starts = range(0, len(texts), _BATCH_SIZE)
    return [batch(key, texts[start : start + _BATCH_SIZE]) for start in starts]


def connect(url: str) -> closing[HTTPConnection]:
    return closing(HTTPConnection(urlsplit(url).netloc))


def post(connection: HTTPConnection, request: Request, retry: bool = False) -> bytes:
    """With `retry`, send the request again for as long as the service is unavailable."""
    headers = {"Content-Type": request.content_type, "Authorization": f"Bearer {request.key}"}
    while True:
        connection.request("POST", request.path, request.body, headers)
        response = connection.getresponse()
        reply = response.read()
        if not (retry and response.status == 503):
            assert response.status < 300, reply
            return reply
        time.sleep(0.05)


def send(url: str, requests: list[Request], senders: int = SENDERS) -> None:
    send_shares(url, [requests[start::senders] for start in range(senders)])


def send_shares(url: str, shares: list[Iterable[Request]]) -> None:
    """Send each share on a connection of its own."""

    def send_share(share: Iterable[Request]) -> None:
        with connect(url) as connection:
            for request in share:
                post(connection, request)

    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(send_share, shares))


@contextmanager
def repeating(url: str, requests: list[Request]) -> Iterator[None]:
    """While the block runs, a client for each request sends it again as soon as it is answered."""
    is_over = Event()

    def repeat(request: Request) -> None:
        while not is_over.is_set():
            # A connection would time out while its API is frozen.
            with connect(url) as connection:
                post(connection, request, retry=True)

    with ThreadPoolExecutor(len(requests)) as pool:
        clients = [pool.submit(repeat, request) for request in requests]
        try:
            yield
        finally:
            is_over.set()
    for client in clients:
        client.result()


def newest_key(stack: Stack) -> int:
    return stack.sql("SELECT coalesce(max(key), 0) FROM jobs")[0][0]


def drain(stack: Stack, first_key: int = 1) -> None:
    """Wait until the jobs from this key on are finished. Each poll resumes where the last ended."""
    oldest = "SELECT min(key) FROM jobs WHERE key >= {} AND finished_at IS NULL"
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while first_key := stack.sql(oldest.format(first_key))[0][0]:
        assert time.monotonic() < deadline, f"The job with the key {first_key} is not finished."
        time.sleep(0.025)


def seconds_to_score(stack: Stack, requests: list[Request], senders: int = SENDERS) -> float:
    """Return the time from the first request until the last result is stored."""
    first_key, start = newest_key(stack) + 1, time.perf_counter()
    send(stack.url, requests, senders)
    drain(stack, first_key)
    return time.perf_counter() - start


def send_messages(broker_url: str, count: int) -> None:
    """Wake the workers needlessly. The service's own sender would stop at a few messages."""
    with Celery(set_as_current=False) as app, Connection(broker_url) as connection:
        for _ in range(count):
            app.send_task("camelcards.score_jobs", queue=QUEUE, connection=connection)
