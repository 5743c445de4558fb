"""Recognise keys and sessions, asking the database about each only now and then."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from anyio import to_thread
from sqlalchemy import Connection

from camelcards.errors import DatabaseUnavailable
from camelcards.projects import DEFAULT_PROJECT, keys, sessions
from camelcards.projects.keys import KEY_PREFIX, Grant, hash_secret
from camelcards.runtime import Runtime

T = TypeVar("T")

# Well inside the five seconds in which a revoked key must stop working.
_TRUST_SECONDS = 2
_TRUST_KEYLESS_SECONDS = 0.25
# Noting every use would double the commits.
_SECONDS_BETWEEN_MARKS = 60


class Keyring:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.hashes_from_settings = [hash_secret(key) for key in runtime.settings.api_keys]
        self._needs_keys = bool(self.hashes_from_settings)
        self._answers: dict[str, tuple[float, asyncio.Task[Any]]] = {}
        self._marks: dict[str, tuple[float, asyncio.Task[None]]] = {}

    async def needs_keys(self, offered: str | None = None) -> bool:
        """Once it does, it always will. A key that was made a moment ago is a reason to ask."""
        if not self._needs_keys:
            trust = 0 if offered and offered.startswith(KEY_PREFIX) else _TRUST_KEYLESS_SECONDS
            if await self._ask("any", trust, keys.any_key_was_created):
                self._needs_keys = True
        return self._needs_keys

    async def grant(self, key_hash: str) -> Grant | None:
        # Hashes are compared, so the time taken tells nothing about a key.
        if key_hash in self.hashes_from_settings:
            number = self.hashes_from_settings.index(key_hash) + 1
            return Grant.of(f"key {number} of the settings", DEFAULT_PROJECT.key, ["manage"])
        grant = await self._look_up(keys.find_grant, key_hash)
        if grant and time.monotonic() >= self._marks.get(key_hash, (0,))[0]:
            marking = asyncio.create_task(to_thread.run_sync(self._mark_used, key_hash))
            self._marks[key_hash] = time.monotonic() + _SECONDS_BETWEEN_MARKS, marking
        return grant

    async def key_hash_of_session(self, token: str) -> str | None:
        return await self._look_up(sessions.key_hash_of_session, hash_secret(token))

    def forget_session(self, token: str) -> None:
        self._answers.pop(f"{sessions.key_hash_of_session.__name__} {hash_secret(token)}", None)

    async def _look_up(self, find: Callable[[Connection, str], T | None], digest: str) -> T | None:
        subject, found = f"{find.__name__} {digest}", None
        try:
            found = await self._ask(subject, _TRUST_SECONDS, lambda c: find(c, digest))
        finally:
            # Strangers must not be able to fill the memory.
            if found is None:
                self._answers.pop(subject, None)
        return found

    async def _ask(self, subject: str, trust: float, query: Callable[[Connection], T]) -> T:
        """Requests that come together share one question."""

        def answer() -> T:
            with self._runtime.database.reading() as connection:
                return query(connection)

        known = self._answers.get(subject)
        if not known or time.monotonic() - known[0] >= trust:
            known = time.monotonic(), asyncio.create_task(to_thread.run_sync(answer))
            self._answers[subject] = known
        result: T = await asyncio.shield(known[1])
        return result

    def _mark_used(self, key_hash: str) -> None:
        with suppress(DatabaseUnavailable):
            self._runtime.transact(keys.mark_used, key_hash)
