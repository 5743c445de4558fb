"""Hold replies until something changes, with no thread or connection for any of them.

A notice wakes them at once. In case it is lost, one slow poll asks about all that is awaited.
"""

import asyncio
import logging
import time
from collections import OrderedDict, defaultdict
from collections.abc import Collection
from uuid import UUID

from anyio import to_thread

from camelcards.errors import DatabaseUnavailable
from camelcards.events.feed import latest_positions
from camelcards.jobs.queries import unfinished_work
from camelcards.notifications import Notifications
from camelcards.runtime import Runtime

log = logging.getLogger("camelcards.api")

_POLL_SECONDS = 0.5
_NOTICES_KEPT = 2000


class Watcher:
    """A topic is the id of a job or a batch, or a project's feed."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiters: defaultdict[str, set[asyncio.Future[str | None]]] = defaultdict(set)
        self._heard: OrderedDict[str, tuple[float, str | None]] = OrderedDict()
        self._positions: dict[str, int] = {}
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        work = (self._runtime.notifier.listen(self._hear), self._poll())
        self._tasks = [asyncio.create_task(each) for each in work]

    def stop(self) -> None:
        while self._tasks:
            self._tasks.pop().cancel()
        self._hear(dict.fromkeys(self._waiters))

    def seconds_left(self, deadline: float) -> float:
        return max(deadline - time.monotonic(), 0) if self._tasks else 0

    async def wait(self, topic: str, looked_at: float, deadline: float) -> str | None:
        """Until the topic may have changed since the caller looked. Returns a notice's document."""
        heard_at, document = self._heard.get(topic, (0, None))
        if heard_at >= looked_at:
            return document
        changed: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._waiters[topic].add(changed)
        try:
            return await asyncio.wait_for(changed, self.seconds_left(deadline))
        except TimeoutError:
            return None
        finally:
            self._waiters[topic].discard(changed)
            if not self._waiters[topic]:
                del self._waiters[topic]

    def _hear(self, changes: Notifications) -> None:
        for topic, document in changes.items():
            # A quick job is finished before its request has begun to wait.
            self._heard[topic] = time.monotonic(), document
            self._heard.move_to_end(topic)
            for waiter in self._waiters.get(topic, ()):
                if not waiter.done():
                    waiter.set_result(document)
        while len(self._heard) > _NOTICES_KEPT:
            self._heard.popitem(last=False)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if self._waiters:
                    changed = await to_thread.run_sync(self._changed, list(self._waiters))
                    self._hear(dict.fromkeys(changed))
            except DatabaseUnavailable:
                continue
            except Exception:
                log.exception("A poll failed")

    def _changed(self, topics: Collection[str]) -> list[str]:
        with self._runtime.database.reading() as connection:
            before, self._positions = self._positions, latest_positions(connection, topics)
            ids = {UUID(topic) for topic in topics if topic not in self._positions}
            finished = ids - unfinished_work(connection, ids)
        moved = (topic for topic, at in self._positions.items() if at != before.get(topic))
        return [*map(str, finished), *moved]
