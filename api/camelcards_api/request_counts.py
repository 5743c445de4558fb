"""Count requests by route and status, for the whole service and not just this process."""

import asyncio
from collections import Counter
from contextlib import suppress

from anyio import to_thread

from camelcards.errors import DatabaseAway
from camelcards.runtime import Runtime
from camelcards.storage.tallies import tally

TALLY_PREFIX = "request "
_SECONDS_BETWEEN_WRITES = 5


class RequestCounts:
    """A commit for each request would cost more than most requests do, so they are saved up."""

    def __init__(self, runtime: Runtime) -> None:
        self._database = runtime.database
        self._unsaved: Counter[str] = Counter()

    def add(self, method: str, route: str, status: int) -> None:
        self._unsaved[f"{TALLY_PREFIX}{method} {route} {status}"] += 1

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_WRITES)
            await self.save()

    async def save(self) -> None:
        counts, self._unsaved = self._unsaved, Counter()
        with suppress(DatabaseAway):
            if counts:
                await to_thread.run_sync(self._write, counts)
            return
        self._unsaved += counts

    def _write(self, counts: Counter[str]) -> None:
        with self._database.writing() as connection:
            tally(connection, counts)
