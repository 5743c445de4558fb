"""Long polling: hold requests until something changes, with no thread or connection for each.

A notification wakes them at once. In case it is lost, one slow poll checks every awaited topic.
"""

import asyncio
import logging
import time
from collections import OrderedDict, defaultdict
from collections.abc import Collection
from uuid import UUID

from anyio import to_thread

from camelcards.errors import DatabaseUnavailable
from camelcards.events.feed import latest_positions, topics_since
from camelcards.events.record import project_of_topic
from camelcards.infra.messaging.notifications import Notifications
from camelcards.infra.runtime import Runtime
from camelcards.jobs.batches import get_batch
from camelcards.jobs.queries import get_job, unfinished_work
from camelcards.projects import Project
from camelcards.schemas.jobs import Job, JobOrBatch
from camelcards_api.http.request_metrics import current_stopwatch

log = logging.getLogger("camelcards.api")

_POLL_SECONDS = 0.5
_MAX_RECENT = 2000


class LongPoller:
    """Wakes the requests that wait for a topic: a job, a batch, or a type of event in a feed."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiters: defaultdict[str, set[asyncio.Future[str | None]]] = defaultdict(set)
        self._recent: OrderedDict[str, tuple[float, str | None]] = OrderedDict()
        self._evicted_at = 0.0
        self._positions: dict[int, int] = {}
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        work = (self._runtime.notifier.listen(self._wake), self._poll())
        self._tasks = [asyncio.create_task(each) for each in work]

    def stop(self) -> None:
        while self._tasks:
            self._tasks.pop().cancel()
        self._wake(dict.fromkeys(self._waiters))

    def seconds_left(self, deadline: float) -> float:
        return max(deadline - time.monotonic(), 0) if self._tasks else 0

    async def wait_until_finished(
        self, project: Project, work: JobOrBatch, read_at: float, seconds: float
    ) -> JobOrBatch:
        """Return a job or batch once it has finished, or as it is when the time is up."""
        deadline = time.monotonic() + seconds
        while not work.finished and self.seconds_left(deadline):
            document = await self.wait([str(work.id)], read_at, deadline)
            read_at = time.monotonic()
            if document:
                work = work.model_validate_json(document)
            else:
                work = await to_thread.run_sync(self._read_again, project, work)
        return work

    async def wait(self, topics: Collection[str], read_at: float, deadline: float) -> str | None:
        """Wait until a topic may have changed since `read_at`. Return its document, if sent."""
        for topic in topics:
            notified_at, document = self._recent.get(topic, (self._evicted_at, None))
            if notified_at >= read_at:
                return document
        changed: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        for topic in topics:
            self._waiters[topic].add(changed)
        try:
            with current_stopwatch.get().paused():
                return await asyncio.wait_for(changed, self.seconds_left(deadline))
        except TimeoutError:
            return None
        finally:
            for topic in topics:
                self._waiters[topic].discard(changed)
                if not self._waiters[topic]:
                    del self._waiters[topic]

    def _read_again(self, project: Project, work: JobOrBatch) -> JobOrBatch:
        with self._runtime.database.reading() as connection:
            if isinstance(work, Job):
                return get_job(connection, project, work.id)
            return get_batch(connection, project, work.id)

    def _wake(self, changes: Notifications) -> None:
        for topic, document in changes.items():
            # Remembered, because a quick job finishes before its request starts to wait.
            self._recent[topic] = time.monotonic(), document
            self._recent.move_to_end(topic)
            for waiter in self._waiters.get(topic, ()):
                if not waiter.done():
                    waiter.set_result(document)
        while len(self._recent) > _MAX_RECENT:
            _, (self._evicted_at, _) = self._recent.popitem(last=False)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if self._waiters:
                    changed = await to_thread.run_sync(self._changed, list(self._waiters))
                    self._wake(dict.fromkeys(changed))
            except DatabaseUnavailable:
                continue
            except Exception:
                log.exception("A poll failed")

    def _changed(self, topics: Collection[str]) -> list[str]:
        feeds = {key for topic in topics if (key := project_of_topic(topic))}
        ids = {UUID(topic) for topic in topics if not project_of_topic(topic)}
        with self._runtime.database.reading() as connection:
            changed = list(map(str, ids - unfinished_work(connection, ids)))
            positions = latest_positions(connection, feeds)
            for key, position in positions.items():
                if position != self._positions.get(key):
                    changed += topics_since(connection, key, self._positions.get(key))
        # Last, so that a poll that fails is made up for by the next.
        self._positions = positions
        return changed
