"""Batch concurrent calls, so that they share one transaction.

If no group is running, a call runs at once. Calls that arrive meanwhile form the next group, in
order of arrival. There is no timer. Calls with different group keys never wait for each other's
groups.
"""

import asyncio
import contextvars
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Generic, NamedTuple, TypeVar

from anyio import CapacityLimiter, to_thread

from camelcards.errors import DatabaseUnavailable, unwrap
from camelcards_api.concurrency.limiter import FairLimiter

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_GROUP_SIZE = 100


class GroupKey(NamedTuple):
    project_key: int
    board: str


class Batcher(Generic[Item, Result]):
    def __init__(
        self,
        handle: Callable[[Sequence[Item]], Sequence[Result | Exception]],
        group_key: Callable[[Item], GroupKey | None] = lambda _: None,
        limiter: FairLimiter | None = None,
    ) -> None:
        """`handle` is one transaction, and gives each member of a group its own outcome.

        `limiter` bounds the groups that have a key. The one without a key always has a thread.
        """
        self._handle, self._group_key, self._limiter = handle, group_key, limiter
        self._waiting: dict[GroupKey | None, list[tuple[Item, asyncio.Future[Result | Exception]]]]
        self._waiting = {}
        self._tasks: dict[GroupKey | None, asyncio.Task[None]] = {}
        # Not anyio's shared threads, where a group would wait behind reads.
        self._threads = CapacityLimiter(math.inf)

    async def __call__(self, item: Item) -> Result:
        outcome: asyncio.Future[Result | Exception] = asyncio.get_running_loop().create_future()
        key = self._group_key(item)
        self._waiting.setdefault(key, []).append((item, outcome))
        if key not in self._tasks:
            # A new context, or the first request's id would label every group's log lines.
            context = contextvars.Context()
            self._tasks[key] = asyncio.create_task(self._run_groups(key), context=context)
        return unwrap(await outcome)

    async def _run_groups(self, key: GroupKey | None) -> None:
        waiting = self._waiting[key]
        try:
            while waiting:
                async with self._slot(key):
                    group = waiting[:_MAX_GROUP_SIZE]
                    del waiting[:_MAX_GROUP_SIZE]
                    items = [item for item, _ in group]
                    results = await to_thread.run_sync(self._outcomes, items, limiter=self._threads)
                for (_, future), outcome in zip(group, results, strict=True):
                    if not future.cancelled():
                        future.set_result(outcome)
        finally:
            del self._waiting[key], self._tasks[key]

    def _slot(self, key: GroupKey | None) -> AbstractAsyncContextManager[None]:
        if key and self._limiter:
            return self._limiter.slot(key.project_key, may_refuse=False)
        return nullcontext()

    def _outcomes(self, members: Sequence[Item]) -> Sequence[Result | Exception]:
        try:
            return self._handle(members)
        except Exception as error:
            # After an outage the commit may have happened, so nothing is tried again.
            if len(members) == 1 or isinstance(error, DatabaseUnavailable):
                return [error] * len(members)
            return [self._outcomes([member])[0] for member in members]
