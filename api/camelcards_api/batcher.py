"""Batch concurrent calls, so that they share one transaction.

If no group is running, a call runs at once. Calls that arrive meanwhile form the next group, in
order of arrival. There is no timer.
"""

import asyncio
import contextvars
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from anyio import CapacityLimiter, to_thread

from camelcards.errors import DatabaseUnavailable, unwrap

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_GROUP_SIZE = 100


class Batcher(Generic[Item, Result]):
    def __init__(self, handle: Callable[[Sequence[Item]], Sequence[Result | Exception]]) -> None:
        """`handle` is one transaction, and gives each member of a group its own outcome."""
        self._handle = handle
        self._waiting: list[tuple[Item, asyncio.Future[Result | Exception]]] = []
        self._thread = CapacityLimiter(1)
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, item: Item) -> Result:
        outcome: asyncio.Future[Result | Exception] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, outcome))
        if self._task is None or self._task.done():
            # A new context, or the first request's id would label every group's log lines.
            self._task = asyncio.create_task(self._run_groups(), context=contextvars.Context())
        return unwrap(await outcome)

    async def _run_groups(self) -> None:
        while group := self._waiting[:_MAX_GROUP_SIZE]:
            del self._waiting[:_MAX_GROUP_SIZE]
            members = [item for item, _ in group]
            outcomes = await to_thread.run_sync(self._outcomes, members, limiter=self._thread)
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)

    def _outcomes(self, members: Sequence[Item]) -> Sequence[Result | Exception]:
        try:
            return self._handle(members)
        except Exception as error:
            # After an outage the commit may have happened, so nothing is tried again.
            if len(members) == 1 or isinstance(error, DatabaseUnavailable):
                return [error] * len(members)
            return [self._outcomes([member])[0] for member in members]
