"""Bring back jobs whose worker or message was lost. Any number of processes may do so at once."""

import logging
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, and_, exists, func, select

from camelcards.broker import BATCHES_QUEUE
from camelcards.clock import now
from camelcards.jobs.finish import Outcome, finish
from camelcards.jobs.queries import JOBS, job_rows
from camelcards.jobs.queue import MAX_ATTEMPTS, queue_again
from camelcards.runtime import Runtime, Transaction
from camelcards.schemas.jobs import JobError
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import QUEUED_ALONE, QUEUED_IN_A_BATCH, jobs

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 1000
# The share of a lease that a message gets to travel from a commit to the broker.
_TRAVEL_SHARE = 0.1
_IS_RUNNING = jobs.c.status == "running"
_BUSY = select(exists().where(_IS_RUNNING))

_EXHAUSTED = JobError(
    code="attempts_exhausted",
    detail=f"{MAX_ATTEMPTS} workers in a row died, went silent or ran out of disk on this job."
    " It can be retried.",
    errors=[],
).model_dump()


def recover_expired_leases(runtime: Runtime) -> None:
    with runtime.transaction(freeing=True) as transaction:
        expired = _lock_some(transaction, _IS_RUNNING & (jobs.c.lease_expires_at < now()))
        if not expired:
            return
        hopeful = [job for job in expired if job.attempts_left > 0]
        hopeless = [job for job in expired if job.attempts_left <= 0]
        queue_again(transaction, hopeful)
        ends = [(job, Outcome("failed", job.hand_count, error=_EXHAUSTED)) for job in hopeless]
        finish(transaction, ends)
        transaction.tallies["retries"] += len(hopeful)
    for job in expired:
        fate = "is queued again" if job.attempts_left > 0 else "has failed: no attempts are left"
        log.warning("lost its worker and %s", fate, extra=job.log_fields())


class LostMessages:
    """Sends again the messages that one queue's jobs need and the broker does not have.

    Age alone cannot tell a lost message from one in a long queue. But a queue is first in, first
    out. So if its oldest job stays put while the queue is empty, or while later jobs run, that
    job's message is lost. However long a backlog waits, it never multiplies its own messages.
    It must look so twice in a row, since one look may fall between a worker's two messages.
    """

    def __init__(self, runtime: Runtime, queue: str) -> None:
        self._runtime, self._queue = runtime, queue
        in_batch = queue == BATCHES_QUEUE
        self._is_queued = QUEUED_IN_A_BATCH if in_batch else QUEUED_ALONE
        self._is_here = jobs.c.batch_key.is_not(None) if in_batch else jobs.c.batch_key.is_(None)
        self._suspect: datetime | None = None

    def recover(self) -> None:
        with self._runtime.database.reading() as connection:
            oldest = connection.scalar(select(func.min(jobs.c.published_at)).where(self._is_queued))
        suspected, self._suspect = self._suspect, None
        if not (oldest and (passed := self._passed_up_to()) and oldest < passed):
            return
        self._suspect = oldest
        if oldest != suspected:
            return
        travel = timedelta(seconds=self._runtime.settings.lease_seconds * _TRAVEL_SHARE)
        while self._send_again(published_before=passed - travel) == _MOST_AT_ONCE:
            pass

    def _passed_up_to(self) -> datetime | None:
        """The time before which no message can still be waiting."""
        counted_at = now()
        waiting = self._runtime.broker.waiting_messages(self._queue)
        if waiting is None:
            return None
        with self._runtime.database.reading() as connection:
            # An embedded server sees only its own queue, and another may be working through its.
            if not waiting and (self._runtime.settings.broker_url or not connection.scalar(_BUSY)):
                return counted_at
            overtaking = select(func.max(jobs.c.published_at)).where(_IS_RUNNING, self._is_here)
            latest: datetime | None = connection.scalar(overtaking)
        return latest

    def _send_again(self, published_before: datetime) -> int:
        with self._runtime.transaction() as transaction:
            is_lost = and_(self._is_queued, jobs.c.published_at < published_before)
            if lost := _lock_some(transaction, is_lost):
                queue_again(transaction, lost)
                transaction.tallies["republished"] += len(lost)
        for job in lost:
            log.info("had no message in the broker and is sent again", extra=job.log_fields())
        return len(lost)


def _lock_some(transaction: Transaction, condition: ColumnElement[bool]) -> list[JobRow]:
    some = JOBS.where(condition).order_by(jobs.c.published_at).limit(_MOST_AT_ONCE)
    locked = some.with_for_update(of=jobs, key_share=True, skip_locked=True)
    return job_rows(transaction.connection, locked)
