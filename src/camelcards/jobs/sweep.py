"""The sweeper: a thread that runs recovery and retention.

It is not a Celery beat task, because it has most to do when the broker is not working.
"""

import logging
import threading
import time
from datetime import timedelta

from camelcards.broker import BATCHES_QUEUE, SINGLES_QUEUE
from camelcards.clock import now
from camelcards.errors import DatabaseAway
from camelcards.events.feed import drop_some_old_events
from camelcards.jobs.deletion import delete_old_empty_batches, delete_some_old_jobs
from camelcards.jobs.recovery import LostMessages, recover_expired_leases
from camelcards.runtime import Runtime

log = logging.getLogger(__name__)

_SWEEPS_IN_A_LEASE = 5
_LONGEST_INTERVAL_SECONDS = 2
_PAUSE_BETWEEN_DELETIONS_SECONDS = 0.05


class Sweeper(threading.Thread):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._runtime = runtime
        self._queues = [LostMessages(runtime, queue) for queue in (SINGLES_QUEUE, BATCHES_QUEUE)]
        self._lease_seconds = runtime.settings.lease_seconds
        self._interval = min(self._lease_seconds / _SWEEPS_IN_A_LEASE, _LONGEST_INTERVAL_SECONDS)
        self._stopping = threading.Event()
        self._leases_trusted_from = 0.0

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._sweep()
            except DatabaseAway:
                # No worker could renew its lease meanwhile. Give the living ones time to.
                self._leases_trusted_from = time.monotonic() + self._lease_seconds
            except Exception:
                log.exception("A sweep failed")
            self._stopping.wait(self._interval)

    def stop(self) -> None:
        self._stopping.set()
        self.join(_LONGEST_INTERVAL_SECONDS)

    def _sweep(self) -> None:
        if time.monotonic() >= self._leases_trusted_from:
            recover_expired_leases(self._runtime)
        if days := self._runtime.settings.retention_days:
            self._apply_retention(timedelta(days=days))
        deadline = time.monotonic() + self._interval
        while drop_some_old_events(self._runtime) and time.monotonic() < deadline:
            time.sleep(_PAUSE_BETWEEN_DELETIONS_SECONDS)
        # Last, since on a full disk this fails until retention has made room.
        for queue in self._queues:
            queue.recover()

    def _apply_retention(self, age: timedelta) -> None:
        """Delete for one interval at most, so that recovery is never put off for long."""
        cutoff, deadline = now() - age, time.monotonic() + self._interval
        while time.monotonic() < deadline:
            with self._runtime.transaction(freeing=True) as transaction:
                if not (deleted := delete_some_old_jobs(transaction, cutoff)):
                    delete_old_empty_batches(transaction.connection, cutoff)
                    return
            log.info("Retention deleted %d jobs", deleted)
            if self._stopping.wait(_PAUSE_BETWEEN_DELETIONS_SECONDS):
                return
