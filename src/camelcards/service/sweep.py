"""The sweeper recovers lost jobs, finalizes standings and deletes what is due.

It is not a Celery beat task, because it has most to do when the broker is down. Any number of
processes may sweep at once. Each duty has a thread of its own, so none waits for another.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from camelcards.boards.winners import finalize_next_board
from camelcards.errors import DatabaseUnavailable, LockTimeout
from camelcards.events.feed import delete_some_old_events
from camelcards.infra.clock import now
from camelcards.infra.database.dialects import lock_timeout, statement_timeout
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.queue.recovery import recover_expired_leases, wake_workers_if_queued
from camelcards.service.audit import log_commands
from camelcards.service.delete import delete_some_old_jobs
from camelcards.service.delete_entries import clear_some_of_deleted_board
from camelcards.service.failing_duties import Duty, clear_failure, record_failure
from camelcards.service.revoke import revoke_expired_keys

log = logging.getLogger(__name__)

# A job whose message was lost, or was taken by a frozen worker, waits for up to this long.
_WAKE_INTERVAL_SECONDS = 0.5
_SWEEPS_IN_A_LEASE = 5
_LONGEST_INTERVAL_SECONDS = 2
_LOCK_WAIT_MILLISECONDS = 1000
_STATEMENT_MILLISECONDS = 20_000
# The pause lets other writers in, which matters on SQLite.
_SECONDS_BETWEEN_STEPS = 0.05
_FAILURES_BEFORE_REPORTING = 3
_LONG_AGO = datetime.fromtimestamp(0, UTC)

# A step does a little of a duty, and returns how much. It is repeated while it finds any to do.
Step = Callable[[Transaction], int | None]


class Sweeper:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, settings = runtime, runtime.settings
        self._stopping = threading.Event()
        self._leases_trusted_from = 0.0
        retention = partial(delete_some_old_jobs, default_days=settings.retention_days)
        duties: dict[Duty, Callable[[], object]] = {
            "wake_workers": partial(self._run_steps, wake_workers_if_queued),
            "recover_leases": self._recover_leases,
            "finalize_boards": partial(self._run_steps, finalize_next_board, pause=0),
            "delete_old_jobs": partial(self._run_steps, retention),
            "delete_old_events": partial(self._run_steps, delete_some_old_events),
            "clear_deleted_boards": partial(self._run_steps, clear_some_of_deleted_board),
            "revoke_expired_keys": partial(self._run_steps, revoke_expired_keys),
            "log_commands": partial(self._run_steps, log_commands),
        }
        self._threads = [
            threading.Thread(target=self._repeat, args=(name, duty, n), name=name, daemon=True)
            for n, (name, duty) in enumerate(duties.items())
        ]
        self._interval = min(settings.lease_seconds / _SWEEPS_IN_A_LEASE, _LONGEST_INTERVAL_SECONDS)

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        deadline = time.monotonic() + _LONGEST_INTERVAL_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _repeat(self, name: Duty, duty: Callable[[], object], position: int) -> None:
        # Duties that start one after another seldom need a connection each.
        self._stopping.wait(position * _SECONDS_BETWEEN_STEPS)
        interval = _WAKE_INTERVAL_SECONDS if name == "wake_workers" else self._interval
        failures = 0
        while not self._stopping.is_set():
            try:
                duty()
                if failures >= _FAILURES_BEFORE_REPORTING:
                    self._runtime.transact(clear_failure, name)
                failures = 0
            except Exception as error:
                failures += 1
                self._report(name, error, failures)
            self._stopping.wait(interval)

    def _report(self, name: Duty, error: Exception, failures: int) -> None:
        if isinstance(error, DatabaseUnavailable):
            cause = error.reason  # The database logs its own outages.
        elif isinstance(error, LockTimeout):
            cause = "A row or a table stays locked."
            log.warning("The sweeper's duty %s failed: %s", name, cause)
        else:
            cause = f"It raised {type(error).__name__}. The log has the rest."
            log.error("The sweeper's duty %s failed", name, exc_info=error)
        if failures >= _FAILURES_BEFORE_REPORTING:
            # Whatever keeps the failure from being stored, this thread must go on.
            with suppress(Exception):
                self._runtime.transact(record_failure, name, cause)

    def _recover_leases(self) -> None:
        # While no lease is trusted, the query still runs, to find out whether the outage goes on.
        before = now() if time.monotonic() >= self._leases_trusted_from else _LONG_AGO
        try:
            self._run_steps(partial(recover_expired_leases, before=before), pause=0)
        except DatabaseUnavailable:
            # No worker could renew its lease during the outage, so they are given time to.
            self._leases_trusted_from = time.monotonic() + self._runtime.settings.lease_seconds
            raise

    def _run_steps(self, step: Step, pause: float = _SECONDS_BETWEEN_STEPS) -> None:
        """Repeat a step, each time in a transaction of its own, under the time limits."""

        def limited_step(transaction: Transaction) -> int | None:
            statement_timeout(transaction.connection, _STATEMENT_MILLISECONDS)
            with lock_timeout(transaction.connection, _LOCK_WAIT_MILLISECONDS):
                return step(transaction)

        while self._runtime.transact(limited_step) and not self._stopping.wait(pause):
            pass
