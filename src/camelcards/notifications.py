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
from typing import Any

import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry

from camelcards.broker import BROKER_ERRORS, PAUSE_AFTER_FAILURE_SECONDS, TIMEOUT_SECONDS
from camelcards.settings import Settings

log = logging.getLogger(__name__)

# By topic: the finished job as JSON, which saves the waiting request a query, or else None.
Notifications = Mapping[str, str | None]


class Notifier:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.broker_url
        self._local_listener: Callable[[Notifications], object] = lambda _: None
        self._paused_until = 0.0
        if self._url:
            self._redis = redis.Redis.from_url(
                self._url,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            )
            # Redis shares channels among its numbered databases, so the name has the number.
            self._channel = f"camelcards.{self._redis.get_connection_kwargs().get('db', 0)}.notices"

    def send(self, notifications: Notifications) -> None:
        """Never blocks for long. While Redis is unavailable, they are dropped."""
        if not notifications or time.monotonic() < self._paused_until:
            return
        if not self._url:
            self._local_listener(notifications)
            return
        try:
            self._redis.publish(self._channel, json.dumps(notifications))
        except BROKER_ERRORS as error:
            self._paused_until = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
            log.warning("Could not notify waiting requests, which will poll instead: %s", error)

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

    async def _subscribe(self, url: str, listener: Callable[[Notifications], None]) -> None:
        client: Any = redis.asyncio.Redis.from_url(url, socket_keepalive=True, socket_timeout=None)
        has_warned = False
        while True:
            try:
                async with client.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(self._channel)
                    has_warned = False
                    async for message in subscription.listen():
                        listener(json.loads(message["data"]))
            except BROKER_ERRORS as error:
                if not has_warned:
                    log.warning("Not subscribed to notifications, so requests poll: %s", error)
                has_warned = True
            await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)
