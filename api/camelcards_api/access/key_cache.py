"""Look up API keys and sessions, and cache them briefly to spare a query on every request."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from anyio import to_thread

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.runtime import Runtime
from camelcards.projects import DEFAULT_PROJECT, keys, sessions
from camelcards.projects.keys import KEY_CACHE_SECONDS, KEY_PREFIX, Caller, hash_secret
from camelcards_api.concurrency.cache import Cache

T = TypeVar("T")

_KEYLESS_CACHE_SECONDS = 0.25
# Writing `last_used_at` on every request would double the commits.
_LAST_USED_INTERVAL_SECONDS = 60


class KeyCache:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._hashes_from_settings = [hash_secret(key) for key in runtime.settings.api_keys]
        self._needs_keys = bool(self._hashes_from_settings)
        self._results: Cache[Any] = Cache()
        self._last_used_writes: Cache[None] = Cache(keep=lambda _: True)

    async def needs_keys(self, offered: str | None = None) -> bool:
        """Return whether any key has ever existed. An offered key may be newer than the cache."""
        if not self._needs_keys:
            max_age = 0 if offered and offered.startswith(KEY_PREFIX) else _KEYLESS_CACHE_SECONDS
            if await self._query(max_age, keys.any_key_was_created):
                self._needs_keys = True
        return self._needs_keys

    async def find_caller(self, key_hash: str) -> Caller | None:
        # Comparing hashes, not keys, prevents a timing attack.
        if key_hash in self._hashes_from_settings:
            number = self._hashes_from_settings.index(key_hash) + 1
            label = f"key {number} of the settings in the project default"
            return Caller.of(label, DEFAULT_PROJECT.key, ["manage", "metrics"], key_hash)
        if caller := await self._query(KEY_CACHE_SECONDS, keys.find_caller, key_hash):
            write = partial(to_thread.run_sync, self._mark_used, key_hash)
            self._last_used_writes.start(key_hash, write, _LAST_USED_INTERVAL_SECONDS)
        return caller

    async def find_session_caller(self, token: str) -> Caller | None:
        found = await self._query(
            KEY_CACHE_SECONDS, sessions.key_hash_of_session, hash_secret(token)
        )
        return await self.find_caller(found) if found else None

    def forget_session(self, token: str) -> None:
        self._results.discard((sessions.key_hash_of_session, hash_secret(token)))

    async def _query(self, max_age: float, query: Callable[..., T], *args: str) -> T:
        def read() -> T:
            with self._runtime.database.reading() as connection:
                return query(connection, *args)

        result: T = await self._results.get(
            (query, *args), partial(to_thread.run_sync, read), max_age
        )
        return result

    def _mark_used(self, key_hash: str) -> None:
        with suppress(DatabaseUnavailable):
            self._runtime.transact(keys.mark_used, key_hash)
