"""Hold replies until their work is finished, with no thread or connection for any of them.

One task asks the database about everything that is awaited, in one query. Polling works alike on
both databases and across processes, and there is no notification to lose.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from uuid import UUID

from anyio import to_thread

from camelcards.errors import DatabaseAway
from camelcards.jobs.queries import unfinished_work
from camelcards.runtime import Runtime

# Most jobs finish at once, so the pause is a share of how long the newest request has waited.
_PAUSE_SHARE = 0.1
_SHORTEST_PAUSE_SECONDS = 0.004
_LONGEST_PAUSE_SECONDS = 0.04


class Watcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._awaited: dict[asyncio.Event, UUID] = {}
        self._newest_arrival = 0.0
        self._poller: asyncio.Task[None] | None = None
        self._closed = False

    async def wait(self, work_id: UUID, seconds: float) -> None:
        """Return when the work is finished or deleted, the time is up, or the server stops."""
        if self._closed:
            return
        finished = asyncio.Event()
        self._awaited[finished] = work_id
        self._newest_arrival = time.monotonic()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), seconds)
        finally:
            del self._awaited[finished]

    def close(self) -> None:
        self._closed = True
        for finished in self._awaited:
            finished.set()

    async def _poll(self) -> None:
        while True:
            pause = (time.monotonic() - self._newest_arrival) * _PAUSE_SHARE
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS))
            if not (awaited := dict(self._awaited)):
                return
            with suppress(DatabaseAway):
                unfinished = await to_thread.run_sync(self._unfinished, set(awaited.values()))
                for finished, work_id in awaited.items():
                    if work_id not in unfinished:
                        finished.set()

    def _unfinished(self, ids: Collection[UUID]) -> set[UUID]:
        with self._runtime.database.reading() as connection:
            return unfinished_work(connection, ids)
