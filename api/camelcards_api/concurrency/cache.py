"""An in-memory cache with single flight: concurrent requests for one key share one load."""

import asyncio
import contextvars
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")
Load = Callable[[], Awaitable[T]]


class Cache(Generic[T]):
    def __init__(
        self, max_size: float = math.inf, keep: Callable[[T], bool] = lambda v: v is not None
    ) -> None:
        """`keep` chooses what to cache. By default it drops None, or misses could fill memory."""
        self._max_size, self._keep = max_size, keep
        self._entries: OrderedDict[Hashable, tuple[asyncio.Task[T], float, object]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def start(
        self, key: Hashable, load: Load[T], max_age: float = math.inf, version: object = None
    ) -> asyncio.Task[T]:
        """Return the task that loads `key`. Start one if there is none, or if it is out of date."""
        task, started_at, cached_version = self._entries.pop(key, (None, 0.0, None))
        if not task or time.monotonic() - started_at >= max_age or cached_version != version:
            # A new context, because shared work belongs to no one request's id.
            task = asyncio.create_task(self._load(key, load), context=contextvars.Context())
            started_at = time.monotonic()
        self._entries[key] = task, started_at, version
        if len(self._entries) > self._max_size:
            self._entries.popitem(last=False)
        return task

    async def get(
        self, key: Hashable, load: Load[T], max_age: float = math.inf, version: object = None
    ) -> T:
        return await asyncio.shield(self.start(key, load, max_age, version))

    def discard(self, key: Hashable) -> None:
        self._entries.pop(key, None)

    async def _load(self, key: Hashable, load: Load[T]) -> T:
        keep = False
        try:
            keep = self._keep(value := await load())
            return value
        finally:
            entry = self._entries.get(key)
            if not keep and entry and entry[0] is asyncio.current_task():
                self.discard(key)
