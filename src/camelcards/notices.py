"""Tell waiting requests that something has been committed.

A notice is only for speed: one may be lost, and whoever waits also polls. It travels by Redis
rather than PostgreSQL's NOTIFY, which a pooler cannot carry and SQLite does not have.
"""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry

from camelcards.settings import Settings

# What has changed, and perhaps its final document, which saves the waiter a query.
Changes = Mapping[str, str | None]

_TIMEOUT_SECONDS = 0.3
_PAUSE_AFTER_FAILURE_SECONDS = 1


class Notices:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.broker_url
        self._hear: Callable[[Changes], object] = lambda _: None
        self._paused_until = 0.0
        if self._url:
            self._redis = redis.Redis.from_url(
                self._url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            )
            # All the numbered databases of a Redis share its channels.
            self._channel = f"camelcards.{self._redis.get_connection_kwargs().get('db', 0)}.notices"

    def send(self, changes: Changes) -> None:
        """Never blocks for long and never raises."""
        if not changes or time.monotonic() < self._paused_until:
            return
        if not self._url:
            self._hear(changes)
            return
        try:
            self._redis.publish(self._channel, json.dumps(changes))
        except Exception:
            self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS

    async def listen(self, hear: Callable[[Changes], None]) -> None:
        """Call `hear` on the event loop for each notice, until cancelled."""
        if self._url:
            await self._subscribe(self._url, hear)
        loop = asyncio.get_running_loop()

        def hand_over(changes: Changes) -> None:
            # The embedded worker outlives the loop, to finish its job.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(hear, changes)

        self._hear = hand_over

    async def _subscribe(self, url: str, hear: Callable[[Changes], None]) -> None:
        client: Any = redis.asyncio.Redis.from_url(url, socket_keepalive=True, socket_timeout=None)
        while True:
            with suppress(redis.RedisError, OSError):
                async with client.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(self._channel)
                    async for message in subscription.listen():
                        hear(json.loads(message["data"]))
            await asyncio.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
