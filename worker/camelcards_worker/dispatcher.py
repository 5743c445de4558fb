"""The webhook dispatcher: a thread in each worker process that sends the deliveries that are due.

The Celery task only wakes it, because a task that waited for a receiver would hold up scoring.
Requests run on an event loop in a second thread, so one that hangs costs only a socket.
"""

import asyncio
import logging
import os
import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version

# Not httpx, which has no hook between looking a name up and connecting to its address.
import aiohttp

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.messaging.broker import WAKE_UP_INTERVAL_SECONDS
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.infra.tracing import span, update_span
from camelcards.webhooks.addresses import Networks, may_reach, not_public
from camelcards.webhooks.attempts import (
    AttemptResult,
    LeasedDelivery,
    lease_deliveries,
    record_results,
    release_leases,
    webhooks_due,
)
from camelcards.webhooks.protocol import build_request, result_of_response

log = logging.getLogger("camelcards.worker")

TIMEOUT_SECONDS = 20
MAX_REQUESTS_PER_WEBHOOK = 16

# Divided evenly among webhooks, so that receivers that hang cannot starve the others.
_MAX_REQUESTS = 256
# Polling finds retries, expired leases, and deliveries whose wake-up message was lost.
_POLL_SECONDS = 1
# Long enough for a nearby receiver to answer a batch of requests, which then share one commit.
_BATCH_SECONDS = 0.02
_GRACE_SECONDS = 1
_STOP_SECONDS = 5
# Shorter than servers keep an idle connection, or one could close it during a request.
_KEEP_ALIVE_SECONDS = 1
# A name server that hangs holds one thread for each name.
_DNS_THREADS = 64
_RESPONSE_BODY_BYTES = 64 * 1024
_RESPONSE_BODY_SECONDS = 1

Send = Callable[[LeasedDelivery], Future[AttemptResult]]


class WebhookDispatcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lease_seconds = TIMEOUT_SECONDS + runtime.settings.lease_seconds
        self._in_flight: dict[Future[AttemptResult], LeasedDelivery] = {}
        self._woken, self._stopping = threading.Event(), threading.Event()

    def start(self) -> None:
        # The client is opened here, so that the worker learns of a failure and does not go on.
        client = ExitStack()
        send = client.enter_context(http_client(self._runtime.settings.webhook_allowed_networks))
        # Not made in __init__: a thread object that is inherited through a fork counts as stopped.
        self._thread = threading.Thread(
            target=self._run, args=(client, send), name="webhooks", daemon=True
        )
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Stop sending. Deliveries with no answer after a grace period go to other workers."""
        self._stopping.set()
        self.wake()
        self._thread.join(_STOP_SECONDS)

    def _run(self, client: ExitStack, send: Send) -> None:
        with client:
            was_woken = False
            started: list[Future[AttemptResult]] = []
            while not self._stopping.is_set():
                self._woken.clear()
                wait(started, _BATCH_SECONDS)
                try:
                    started = self._dispatch(send)
                except Exception as error:
                    # The database logs its own outages.
                    if not isinstance(error, DatabaseUnavailable):
                        log.exception("A round of deliveries failed")
                    self._stopping.wait(_POLL_SECONDS)
                # Wake-up messages are throttled, so poll again soon after each one.
                pause = WAKE_UP_INTERVAL_SECONDS if was_woken else _POLL_SECONDS
                was_woken = self._stopping.is_set() or self._woken.wait(pause)
            if self._in_flight:
                done, unanswered = wait(self._in_flight, _GRACE_SECONDS)

                def hand_over(transaction: Transaction) -> None:
                    record_results(transaction, [(self._in_flight[f], f.result()) for f in done])
                    release_leases(transaction.connection, [self._in_flight[f] for f in unanswered])

                with suppress(DatabaseUnavailable):
                    self._runtime.transact(hand_over)

    def _dispatch(self, send: Send) -> list[Future[AttemptResult]]:
        """Record finished requests and lease more, in one transaction. Return the new requests."""
        done, unanswered = wait(self._in_flight, 0)
        slots = self._free_slots(unanswered)
        if not (done or slots):
            return []
        results = [(self._in_flight[future], future.result()) for future in done]
        errors = Counter(
            (each.webhook_id, result.error) for each, result in results if result.error
        )

        def record_and_lease(transaction: Transaction) -> list[LeasedDelivery]:
            connection = transaction.connection
            record_results(transaction, results)
            # A failure may have paused or disabled its webhook.
            due = webhooks_due(connection) if errors else slots
            return [
                delivery
                for key in slots.keys() & due.keys()
                for delivery in lease_deliveries(connection, key, slots[key], self._lease_seconds)
            ]

        started = {send(each): each for each in self._runtime.transact(record_and_lease)}
        self._in_flight = {future: self._in_flight[future] for future in unanswered} | started
        for future in started:
            future.add_done_callback(lambda _: self.wake())
        for (webhook_id, error), count in errors.items():
            log.warning("Webhook %s missed %d of its deliveries: %s", webhook_id, count, error)
        return list(started)

    def _free_slots(self, unanswered: set[Future[AttemptResult]]) -> dict[int, int]:
        """Return how many more requests each webhook with deliveries due may have, by its key."""
        # Counted by id, because SQLite reuses a deleted webhook's key.
        busy = Counter(self._in_flight[future].webhook_id for future in unanswered)
        with self._runtime.database.reading() as connection:
            due = webhooks_due(connection)
        share = _MAX_REQUESTS // (len({*due.values(), *busy}) or 1)
        limit = min(share or 1, MAX_REQUESTS_PER_WEBHOOK)
        return {key: limit - busy[id] for key, id in due.items() if busy[id] < limit}


@contextmanager
def http_client(allowed: Networks) -> Iterator[Send]:
    """Yield a function that starts a request. Unanswered requests are cancelled on exit."""

    def guarded_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, (host, *_) = target
        if not may_reach(host, allowed):
            raise OSError(not_public(host))
        return socket.socket(family, kind, protocol)

    async def close() -> None:
        unanswered = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unanswered:
            task.cancel()
        await asyncio.gather(*unanswered, return_exceptions=True)
        await session.close()

    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_DNS_THREADS))
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            loop=loop, socket_factory=guarded_socket, limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS
        ),
        headers={"User-Agent": f"camelcards/{version('camelcards')}"},
        cookie_jar=aiohttp.DummyCookieJar(loop=loop),
        auto_decompress=False,
        trust_env=False,  # A proxy would make the connection, bypassing guarded_socket.
    )
    thread = threading.Thread(target=loop.run_forever, name="webhook-requests", daemon=True)
    thread.start()
    try:
        yield lambda delivery: asyncio.run_coroutine_threadsafe(_deliver(session, delivery), loop)
    finally:
        asyncio.run_coroutine_threadsafe(close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _deliver(session: aiohttp.ClientSession, delivery: LeasedDelivery) -> AttemptResult:
    attributes = {
        "camelcards.webhook.id": str(delivery.webhook_id),
        "camelcards.event.id": str(delivery.event_id),
        "camelcards.event.type": delivery.event_type,
    }
    with span("webhook", delivery.traceparent, "CLIENT", attributes):
        result = await _post(session, delivery)
        status = {"http.response.status_code": result.status} if result.status else {}
        update_span(status, failed=result.error is not None)
    return result


async def _post(session: aiohttp.ClientSession, delivery: LeasedDelivery) -> AttemptResult:
    try:
        url, body, headers = build_request(delivery)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            response = await session.post(url, data=body, headers=headers, allow_redirects=False)
    except Exception as error:
        return AttemptResult(None, _describe_error(error))
    async with response:
        # The body is ignored, but a short one is read so that the connection can be reused.
        with suppress(Exception):
            async with asyncio.timeout(_RESPONSE_BODY_SECONDS):
                await response.content.readexactly(_RESPONSE_BODY_BYTES)
    return result_of_response(response.status, response.headers.get("Retry-After", ""))


def _describe_error(error: Exception) -> str:
    """Describe a failure in our words, since aiohttp's quote the URL, which may hold a secret."""
    match error:
        case TimeoutError():
            return f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
        case aiohttp.ClientConnectorCertificateError():
            return "The receiver's certificate is not trusted, has expired, or is for another name."
        case aiohttp.ClientSSLError():
            return "The TLS handshake failed."
        case aiohttp.ClientConnectorDNSError():
            return "The receiver's name could not be resolved."
        case aiohttp.ClientConnectorError(errno=int(number)):
            return f"Could not connect: {os.strerror(number)}."
        case aiohttp.ClientConnectorError():
            # The guard's refusal, or one reason for each of the name's addresses.
            return str(error.os_error)[:500]
        case aiohttp.ClientConnectionError() | OSError():
            return "The receiver closed the connection without an answer."
        case aiohttp.ClientResponseError():
            return "The receiver's answer is not HTTP, or its headers are too long."
        case _:
            return f"The request could not be made: {type(error).__name__}."
