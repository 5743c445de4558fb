"""Bound heavy work, share it fairly among projects, and drop it when its caller hangs up."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import ParamSpec, TypeVar

from anyio import CancelScope, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from camelcards.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")

MAX_WAITING = 2000

# The request's connection. Unset in shared work, which one client's disconnect must not cancel.
current_receive: ContextVar[Receive | None] = ContextVar("current_receive", default=None)


class TooBusy(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "too_busy",
            f"Too many heavy requests are waiting: the limit is {MAX_WAITING // 2:,} for a project,"
            " and less while others have some. Try again shortly.",
        )


class FairLimiter:
    """A semaphore with a queue for each project.

    A project may take a slot only while it holds fewer than are free. So one project gets half of
    them, the next half of the rest, and so on. Places in the queues are shared in the same way.
    """

    def __init__(self, slots: int) -> None:
        self._free = slots
        self._held: Counter[int] = Counter()
        # By project key. The project that was served longest ago comes first.
        self._queues: dict[int, deque[asyncio.Event]] = {}

    @asynccontextmanager
    async def slot(self, project_key: int, *, may_refuse: bool = True) -> AsyncIterator[None]:
        free_places = MAX_WAITING - sum(map(len, self._queues.values()))
        if may_refuse and len(self._queues.get(project_key, ())) >= free_places:
            raise TooBusy
        granted = asyncio.Event()
        self._queues.setdefault(project_key, deque()).append(granted)
        self._grant()
        try:
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                self._free += 1
                self._held -= Counter([project_key])
                self._grant()
            else:
                self._queues[project_key].remove(granted)
                if not self._queues[project_key]:
                    del self._queues[project_key]

    async def run(
        self, project_key: int, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `work` in a thread. A thread cannot be stopped, so it keeps its slot to the end."""
        async with cancel_on_disconnect(), self.slot(project_key):
            return await to_thread.run_sync(partial(work, *args, **kwargs))

    def _grant(self) -> None:
        while self._queues:
            project_key = min(self._queues, key=self._held.__getitem__)
            if self._held[project_key] >= self._free:
                return
            queue = self._queues.pop(project_key)
            queue.popleft().set()
            if queue:
                self._queues[project_key] = queue
            self._free -= 1
            self._held[project_key] += 1


@asynccontextmanager
async def cancel_on_disconnect() -> AsyncIterator[None]:
    """Raise `ClientDisconnect` if the client hangs up. Any unread part of the body is discarded."""

    async def watch() -> None:
        if receive := current_receive.get():
            while (await receive())["type"] != "http.disconnect":
                pass
            scope.cancel()

    with CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()
    if scope.cancelled_caught:
        raise ClientDisconnect
