"""Post events to receivers, which are strangers' servers and may do anything."""

import asyncio
import json
import os
import socket
import threading
from base64 import b64encode
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from urllib.parse import unquote_to_bytes

# Not httpx, which has no hook between looking a name up and connecting to its address.
import aiohttp
from pydantic import HttpUrl
from standardwebhooks import Webhook
from yarl import URL

from camelcards.clock import now
from camelcards.schemas.events import Event
from camelcards.webhooks.addresses import Networks, may_reach, not_public
from camelcards.webhooks.attempts import Attempt, Reply

ATTEMPT_SECONDS = 20

_REPLY_BODY_BYTES = 64 * 1024
_REPLY_BODY_SECONDS = 1
# Shorter than servers keep an idle connection, or one could close it under a request.
_KEEP_ALIVE_SECONDS = 1
# A name server that hangs holds one thread for each name.
_LOOKUP_THREADS = 64


class Sender:
    """Requests wait on an event loop in a thread of its own, so one that hangs costs a socket."""

    def __init__(self, allowed: Networks) -> None:
        self._allowed = allowed
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_LOOKUP_THREADS))
        self._thread = threading.Thread(target=self._loop.run_forever, name="sender", daemon=True)
        self._thread.start()
        self._session = asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()

    def send(self, attempt: Attempt) -> Future[Reply]:
        return asyncio.run_coroutine_threadsafe(self._attempt(attempt), self._loop)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                socket_factory=self._guarded_socket, limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS
            ),
            headers={"User-Agent": f"camelcards/{version('camelcards')}"},
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            # A proxy would do the connecting, out of the guard's sight.
            trust_env=False,
        )

    async def _close(self) -> None:
        unanswered = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unanswered:
            task.cancel()
        await asyncio.gather(*unanswered, return_exceptions=True)
        await self._session.close()

    def _guarded_socket(self, target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, (host, *_) = target
        if not may_reach(host, self._allowed):
            raise OSError(not_public(host))
        return socket.socket(family, kind, protocol)

    async def _attempt(self, attempt: Attempt) -> Reply:
        try:
            body, headers = _signed(attempt)
            url = URL(str(HttpUrl(attempt.url)), encoded=True)
            if url.raw_user or url.raw_password:
                headers["Authorization"] = _basic_auth(url)
            async with asyncio.timeout(ATTEMPT_SECONDS):
                response = await self._session.post(
                    url.with_user(None), data=body, headers=headers, allow_redirects=False
                )
        except Exception as error:
            return Reply(None, _explain(error))
        async with response:
            # The body means nothing. A short one is read so that the connection can be used again.
            with suppress(Exception):
                async with asyncio.timeout(_REPLY_BODY_SECONDS):
                    await response.content.readexactly(_REPLY_BODY_BYTES)
        return _judge(response.status, response.headers.get("Retry-After", ""))


def _signed(attempt: Attempt) -> tuple[bytes, dict[str, str]]:
    event = Event(
        id=attempt.event_id,
        type=attempt.event_type,
        timestamp=attempt.timestamp,
        data=json.loads(attempt.data),
    )
    body, sent_at = event.model_dump_json(), now()
    return body.encode(), {
        "Content-Type": "application/json",
        "webhook-id": str(event.id),
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Webhook(attempt.secret).sign(str(event.id), sent_at, body),
    }


def _basic_auth(url: URL) -> str:
    """Latin-1 where that can encode the credentials, and else UTF-8. aiohttp has only the first."""
    credentials = unquote_to_bytes(f"{url.raw_user or ''}:{url.raw_password or ''}")
    with suppress(UnicodeError):
        credentials = credentials.decode().encode("latin-1")
    return f"Basic {b64encode(credentials).decode()}"


def _seconds_to_wait(retry_after: str) -> float:
    """The header is a number of seconds or an HTTP date. Anything else is ignored."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
        return max(0, (date.replace(tzinfo=date.tzinfo or UTC) - now()).total_seconds())
    except (ValueError, OverflowError):
        return 0


def _judge(status: int, retry_after: str) -> Reply:
    if 200 <= status < 300:
        return Reply(status)
    if 300 <= status < 400:
        return Reply(status, f"The receiver answered {status}, and redirects are not followed.")
    if status == 410:
        return Reply(status, "The receiver answered 410, which disables the webhook.")
    pause = _seconds_to_wait(retry_after) if status in (429, 503) else 0
    return Reply(status, f"The receiver answered {status}.", pause)


def _explain(error: Exception) -> str:
    """In our own words: the library's quote the receiver, and the URL, which may hold a secret."""
    match error:
        case TimeoutError():
            return f"The receiver did not answer within {ATTEMPT_SECONDS} seconds."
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
