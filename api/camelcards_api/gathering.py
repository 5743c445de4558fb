"""Let concurrent requests share a commit.

A request that finds nothing under way is handled at once. Those that arrive meanwhile form the
next group, in the order of their arrival. There is no timer, so gathering adds no delay.
"""

import asyncio
import contextvars
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from anyio import CapacityLimiter, to_thread

from camelcards.errors import DatabaseUnavailable, unwrap

Given = TypeVar("Given")
Result = TypeVar("Result")

_LARGEST_GROUP = 100


class Gatherer(Generic[Given, Result]):
    def __init__(self, handle: Callable[[Sequence[Given]], Sequence[Result | Exception]]) -> None:
        """`handle` is one transaction, and gives each member of a group its own outcome."""
        self._handle = handle
        self._waiting: list[tuple[Given, asyncio.Future[Result | Exception]]] = []
        self._thread = CapacityLimiter(1)
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, given: Given) -> Result:
        outcome: asyncio.Future[Result | Exception] = asyncio.get_running_loop().create_future()
        self._waiting.append((given, outcome))
        if self._task is None or self._task.done():
            # In a context of its own, or the first request's id would label every group's log.
            self._task = asyncio.create_task(self._work(), context=contextvars.Context())
        return unwrap(await outcome)

    async def _work(self) -> None:
        while group := self._waiting[:_LARGEST_GROUP]:
            del self._waiting[:_LARGEST_GROUP]
            members = [given for given, _ in group]
            outcomes = await to_thread.run_sync(self._outcomes, members, limiter=self._thread)
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)

    def _outcomes(self, members: Sequence[Given]) -> Sequence[Result | Exception]:
        try:
            return self._handle(members)
        except Exception as error:
            # After an outage the commit may have happened, so nothing is tried again.
            if len(members) == 1 or isinstance(error, DatabaseUnavailable):
                return [error] * len(members)
            return [self._outcomes([member])[0] for member in members]
