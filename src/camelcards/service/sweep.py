"""The sweeper: a thread that recovers lost jobs, finalizes standings and deletes what is due.

It is not a Celery beat task, because it has most to do when the broker is down. Any number of
processes may sweep at once.
"""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from camelcards.boards.entries import BOARD_IS_UNLOCKED
from camelcards.boards.winners import finalize_next_board
from camelcards.errors import DatabaseUnavailable, LockTimeout
from camelcards.events.feed import delete_some_old_events
from camelcards.infra.database.rows import JobRow
from camelcards.infra.messaging.broker import BACKLOG_QUEUE, SINGLES_QUEUE
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.leases import lock_expired_jobs, resume_postponed
from camelcards.jobs.lost_messages import LostMessageDetector
from camelcards.jobs.states import MAX_ATTEMPTS, Outcome, queue_again
from camelcards.schemas.jobs import JobError
from camelcards.service.delete import delete_some_old_jobs
from camelcards.service.delete_entries import clear_some_of_deleted_board
from camelcards.service.finish import finish

log = logging.getLogger(__name__)

_SWEEPS_IN_A_LEASE = 5
_LONGEST_INTERVAL_SECONDS = 2
_PAUSE_BETWEEN_DELETIONS_SECONDS = 0.05

_EXHAUSTED = JobError(
    code="attempts_exhausted",
    detail=f"{MAX_ATTEMPTS} workers in a row died, went silent or ran out of disk on this job."
    " It can be retried.",
    errors=[],
).model_dump()


class Sweeper(threading.Thread):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._runtime = runtime
        self._detectors = [LostMessageDetector(runtime, q) for q in (SINGLES_QUEUE, BACKLOG_QUEUE)]
        self._lease_seconds = runtime.settings.lease_seconds
        self._interval = min(self._lease_seconds / _SWEEPS_IN_A_LEASE, _LONGEST_INTERVAL_SECONDS)
        self._stopping = threading.Event()
        self._leases_trusted_from = 0.0
        self._is_behind = False

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._sweep()
            except DatabaseUnavailable:
                # No worker could renew its lease during the outage. Give them time to.
                self._leases_trusted_from = time.monotonic() + self._lease_seconds
            self._stopping.wait(self._interval / 3 if self._is_behind else self._interval)

    def stop(self) -> None:
        self._stopping.set()
        self.join(_LONGEST_INTERVAL_SECONDS)

    def _sweep(self) -> None:
        self._is_behind = False
        duties: tuple[Callable[[], object], ...] = (
            self._recover_leases,
            # This also restarts a backlog whose next message a crash left unpublished.
            partial(self._runtime.transact, resume_postponed, BOARD_IS_UNLOCKED),
            partial(self._run_in_steps, finalize_next_board, pause=0),
            self._apply_retention,
            partial(self._run_in_steps, delete_some_old_events),
            partial(self._run_in_steps, clear_some_of_deleted_board),
            # Last, because on a full disk this fails until retention has made room.
            *(detector.republish for detector in self._detectors),
        )
        for duty in duties:
            try:
                duty()
            except DatabaseUnavailable:
                raise
            except LockTimeout:
                log.warning("A board is locked, so it cannot be finalized yet")
            except Exception:
                # The others go on: one lost message would stop every project's backlog.
                log.exception("A sweep failed")

    def _recover_leases(self) -> None:
        if time.monotonic() >= self._leases_trusted_from:
            recover_expired_leases(self._runtime)

    def _apply_retention(self) -> None:
        step = partial(delete_some_old_jobs, default_days=self._runtime.settings.retention_days)
        if deleted := self._run_in_steps(step):
            log.info("Retention deleted %d jobs", deleted)

    def _run_in_steps(
        self, step: Callable[[Transaction], int], pause: float = _PAUSE_BETWEEN_DELETIONS_SECONDS
    ) -> int:
        """For a share of one interval at most, so that the other duties are never put off long."""
        total, deadline = 0, time.monotonic() + self._interval / 3
        while time.monotonic() < deadline and (count := self._runtime.transact(step)):
            total += count
            if self._stopping.wait(pause):
                break
        self._is_behind |= time.monotonic() >= deadline
        return total


def recover_expired_leases(runtime: Runtime) -> None:
    for job in runtime.transact(_requeue_or_fail_expired):
        result = "is queued again" if job.attempts_left > 0 else "has failed: no attempts are left"
        log.warning("lost its worker and %s", result, extra=job.log_fields())


def _requeue_or_fail_expired(transaction: Transaction) -> list[JobRow]:
    expired = lock_expired_jobs(transaction.connection)
    if retried := [job for job in expired if job.attempts_left > 0]:
        queue_again(transaction, retried)
        transaction.counters["retries"] += len(retried)
    if spent := [job for job in expired if job.attempts_left <= 0]:
        finish(transaction, [(j, Outcome("failed", j.hand_count, error=_EXHAUSTED)) for j in spent])
    return expired
