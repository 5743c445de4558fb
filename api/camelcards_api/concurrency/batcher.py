"""Batch concurrent calls of a function, so that they share one transaction.

If no group is running, a call runs at once. Calls that arrive meanwhile form the next group, in
order of arrival. There is no timer.
"""

import asyncio
import contextvars
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, NamedTuple, TypeVar

from anyio import CapacityLimiter, to_thread

from camelcards.errors import DatabaseUnavailable, unwrap
from camelcards.infra.runtime import Runtime
from camelcards_api.concurrency.limiter import FairLimiter

Item = TypeVar("Item")
Result = TypeVar("Result")
# A function that handles a group in one transaction, and gives each item its own outcome.
Handler = Callable[[Runtime, Sequence[Item]], Sequence[Result | Exception]]

_MAX_GROUP_SIZE = 100
_BOARDS_AT_ONCE = 6


class BoardKey(NamedTuple):
    project_key: int
    slug: str


class Batcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiting: dict[object, list[tuple[Any, asyncio.Future[Any]]]] = {}
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._boards = FairLimiter(_BOARDS_AT_ONCE)
        # In anyio's shared threads, a group would wait behind reads.
        self._threads = CapacityLimiter(math.inf)

    async def run(
        self, handle: Handler[Item, Result], item: Item, board: BoardKey | None = None
    ) -> Result:
        """Call `handle` with a group that includes `item`, and return or raise the item's outcome.

        Each board has its own groups, so that waiting for its lock delays nothing else.
        """
        outcome: asyncio.Future[Result | Exception] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault((handle, board), []).append((item, outcome))
        if (handle, board) not in self._tasks:
            # Without a new context, the first request's id would label every group's log lines.
            self._tasks[handle, board] = asyncio.create_task(
                self._run_groups(handle, board), context=contextvars.Context()
            )
        return unwrap(await outcome)

    async def _run_groups(self, handle: Handler[Any, Any], board: BoardKey | None) -> None:
        waiting = self._waiting[handle, board]
        try:
            while waiting:
                async with self._slot(board):
                    group = waiting[:_MAX_GROUP_SIZE]
                    del waiting[:_MAX_GROUP_SIZE]
                    items = [item for item, _ in group]
                    outcomes = await to_thread.run_sync(
                        self._outcomes, handle, items, limiter=self._threads
                    )
                for (_, future), outcome in zip(group, outcomes, strict=True):
                    if not future.cancelled():
                        future.set_result(outcome)
        finally:
            del self._waiting[handle, board], self._tasks[handle, board]

    def _slot(self, board: BoardKey | None) -> AbstractAsyncContextManager[None]:
        return self._boards.slot(board.project_key, may_refuse=False) if board else nullcontext()

    def _outcomes(self, handle: Handler[Any, Any], items: Sequence[Any]) -> Sequence[Any]:
        """If the group fails, try each item alone, so that one bad item fails no other."""
        try:
            return handle(self._runtime, items)
        except Exception as error:
            # After an outage the commit may have happened, so nothing is tried again.
            if len(items) == 1 or isinstance(error, DatabaseUnavailable):
                return [error] * len(items)
            return [self._outcomes(handle, [item])[0] for item in items]
