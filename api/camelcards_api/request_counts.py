"""Count requests by route and status, for the whole service and not just this process."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from anyio import to_thread

from camelcards.errors import DatabaseUnavailable
from camelcards.runtime import Runtime, Transaction

_PREFIX = "request "
_SECONDS_BETWEEN_WRITES = 5


class RequestCounts:
    """A commit for each request would cost more than most requests do, so they are saved up."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._reported: Counter[str] = Counter()
        self._unsaved: Counter[str] = Counter()

    def add(self, method: str, route: str, status: int) -> None:
        self._unsaved[f"{method} {route} {status}"] += 1

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_WRITES)
            await self.save()

    async def save(self) -> None:
        counts, self._unsaved = self._unsaved, Counter()
        with suppress(DatabaseUnavailable):
            if counts:
                await to_thread.run_sync(self._runtime.transact, _add_counts, counts)
            return
        self._unsaved += counts

    def totals(self, counters: Mapping[str, float]) -> Counter[str]:
        """The stored counts and this process's unsaved ones, by "METHOD ROUTE STATUS"."""
        stored = {
            name.removeprefix(_PREFIX): int(count)
            for name, count in counters.items()
            if name.startswith(_PREFIX)
        }
        # Counts that are being saved are in neither, and Prometheus takes any fall for a reset.
        self._reported |= Counter(stored) + self._unsaved
        return self._reported


def _add_counts(transaction: Transaction, counts: Counter[str]) -> None:
    transaction.counters.update({_PREFIX + name: count for name, count in counts.items()})
