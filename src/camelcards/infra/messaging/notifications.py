"""Tell waiting requests that something has been committed.

A notification only saves time: it may be lost, so waiting requests also poll. It travels by Redis
pub/sub, because PostgreSQL's NOTIFY does not pass through a pooler and SQLite has none.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

import redis
import redis.asyncio
from redis.asyncio.client import PubSub
from redis.backoff import NoBackoff
from redis.retry import Retry

from camelcards.infra.messaging.broker import (
    BROKER_ERRORS,
    PAUSE_AFTER_FAILURE_SECONDS,
    TIMEOUT_SECONDS,
    sentinel_options,
)
from camelcards.infra.messaging.broker_url import BrokerURL
from camelcards.infra.settings import Settings

log = logging.getLogger(__name__)

# By topic: the finished job as JSON, which saves the waiting request a query, or else None.
Notifications = Mapping[str, str | None]

_PING_SECONDS = 5


def redis_client(library: ModuleType, url: BrokerURL, timeout: float, **options: Any) -> Any:
    """Make a client with `library`, which is `redis` or `redis.asyncio`."""
    options = {"username": url.username, "password": url.password, "db": url.db} | options
    options |= {"socket_timeout": timeout, "socket_connect_timeout": timeout}
    if url.tls:
        options |= {"ssl": True, **url.tls}
    if url.master_name:
        sentinels = library.Sentinel(url.servers, sentinel_kwargs=sentinel_options(url, timeout))
        return sentinels.master_for(url.master_name, **options)
    if url.socket_path:
        return library.Redis(unix_socket_path=url.socket_path, **options)
    [(host, port)] = url.servers
    return library.Redis(host=host, port=port, **options)


def channel_of(url: BrokerURL) -> str:
    """Return the channel's name. It has the database's number, since databases share channels."""
    return f"camelcards.{url.db}.notices"


class Notifier:
    def __init__(self, settings: Settings) -> None:
        self._url = BrokerURL.parse(settings.broker_url) if settings.broker_url else None
        self._local_listener: Callable[[Notifications], object] = lambda _: None
        self._paused_until, self._has_warned = 0.0, False
        if self._url:
            retry = Retry(NoBackoff(), 1, (redis.ConnectionError,))
            self._redis = redis_client(redis, self._url, TIMEOUT_SECONDS, retry=retry)
            self._channel = channel_of(self._url)

    def send(self, notifications: Notifications) -> None:
        """Publish the notifications, or drop them while Redis is unavailable."""
        if not notifications or time.monotonic() < self._paused_until:
            return
        if not self._url:
            self._local_listener(notifications)
            return
        try:
            self._redis.publish(self._channel, json.dumps(notifications))
            self._has_warned = False
        except BROKER_ERRORS as error:
            self._paused_until = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
            if not self._has_warned:
                log.warning("Could not notify waiting requests, which will poll instead: %s", error)
            self._has_warned = True

    async def listen(self, listener: Callable[[Notifications], None]) -> None:
        """Call `listener` on the event loop with each notification, until cancelled."""
        if self._url:
            await self._subscribe(self._url, listener)
        loop = asyncio.get_running_loop()

        def call_on_the_loop(notifications: Notifications) -> None:
            # The loop may be closed: the embedded worker outlives it to finish its job.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(listener, notifications)

        self._local_listener = call_on_the_loop

    async def _subscribe(self, url: BrokerURL, listener: Callable[[Notifications], None]) -> None:
        client = redis_client(redis.asyncio, url, _PING_SECONDS, retry=None)
        has_warned = False
        while True:
            try:
                async with client.pubsub() as subscription:
                    await subscription.subscribe(self._channel)
                    while True:
                        # A refusal of the subscription is raised only here.
                        message = await _next_message(subscription)
                        has_warned = False
                        if message["type"] == "message":
                            listener(json.loads(message["data"]))
            except BROKER_ERRORS as error:
                if not has_warned:
                    log.warning("Not subscribed to notifications, so requests poll: %s", error)
                has_warned = True
            await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)


async def _next_message(subscription: PubSub) -> dict[str, Any]:
    """Wait for a message, and ping a silent server: one that hangs never closes the connection."""
    message: dict[str, Any] | None = await subscription.get_message(timeout=_PING_SECONDS)
    if message is None:
        await subscription.ping()
        message = await subscription.get_message(timeout=_PING_SECONDS)
    if message is None:
        raise redis.TimeoutError("Redis does not answer")
    return message
