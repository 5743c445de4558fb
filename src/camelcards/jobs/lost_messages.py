"""Find the jobs whose message the broker no longer has, and put them back in the backlog."""

import logging
from datetime import datetime, timedelta

from sqlalchemy import exists, func, select

from camelcards.infra.clock import now
from camelcards.infra.database.tables import IS_PUBLISHED, jobs
from camelcards.infra.messaging.broker import BACKLOG_QUEUE
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.queries import lock_oldest
from camelcards.jobs.states import queue_again

log = logging.getLogger(__name__)

# The share of a lease that a message gets to travel from a commit to the broker.
_TRAVEL_SHARE = 0.1
_IS_RUNNING = jobs.c.status == "running"
_ANY_RUNNING = select(exists().where(_IS_RUNNING))


class LostMessageDetector:
    """Watches one queue.

    Age cannot tell a lost message from one that waits for a worker. But a queue is first in, first
    out, so the oldest job's message is lost if the queue is empty, or if later jobs are running.
    That must hold at two checks in a row, because one may fall between a worker's two messages.
    """

    def __init__(self, runtime: Runtime, queue: str) -> None:
        self._runtime, self._queue = runtime, queue
        self._is_here = jobs.c.queue == queue
        self._suspect: datetime | None = None

    def republish(self) -> None:
        published_at = select(func.min(jobs.c.published_at)).where(IS_PUBLISHED, self._is_here)
        with self._runtime.database.reading() as connection:
            oldest = connection.scalar(published_at)
        suspected, self._suspect = self._suspect, None
        if not (oldest and (consumed := self._consumed_up_to()) and oldest < consumed):
            return
        self._suspect = oldest
        if oldest == suspected:
            travel = timedelta(seconds=self._runtime.settings.lease_seconds * _TRAVEL_SHARE)
            self._runtime.transact_in_steps(self._republish_some, consumed - travel)

    def _consumed_up_to(self) -> datetime | None:
        """No message that was published before this time can still be in the queue."""
        counted_at = now()
        waiting = self._runtime.broker.queue_length(self._queue)
        if waiting is None:
            return None
        with self._runtime.database.reading() as connection:
            # An embedded server sees only its own queue, and another may be working through its.
            # The backlog's one message is taken over all the same, since all the rest wait for it.
            trust_length = self._runtime.settings.broker_url or self._queue == BACKLOG_QUEUE
            if not waiting and (trust_length or not connection.scalar(_ANY_RUNNING)):
                return counted_at
            overtaking = select(func.max(jobs.c.published_at)).where(_IS_RUNNING, self._is_here)
            latest: datetime | None = connection.scalar(overtaking)
        return latest

    def _republish_some(self, transaction: Transaction, before: datetime) -> int:
        if lost := lock_oldest(
            transaction.connection, IS_PUBLISHED, self._is_here, jobs.c.published_at < before
        ):
            queue_again(transaction, lost)
            transaction.counters["republished"] += len(lost)
        for job in lost:
            log.info("had no message in the broker and is sent again", extra=job.log_fields())
        return len(lost)
