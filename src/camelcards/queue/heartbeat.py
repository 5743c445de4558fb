"""Threads that tell the database what is alive: the jobs in hand, and the worker itself."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.runtime import Runtime
from camelcards.queue.leases import Lease, renew_lease
from camelcards.queue.workers import Worker, record_heartbeat, remove_worker

log = logging.getLogger("camelcards.worker")

_RENEWALS_IN_A_LEASE = 5


class LeaseHeartbeat:
    """A thread renews this process's leases, so that a slow job is not taken for a dead one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._leases: set[Lease] = set()
        self._thread: threading.Thread | None = None

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        # The thread starts on first use, so that it runs in the pool's child and not in the parent.
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
            self._thread.start()
        self._leases.add(lease)
        try:
            yield
        finally:
            self._leases.remove(lease)

    def _run(self) -> None:
        seconds = self._runtime.settings.lease_seconds
        while True:
            time.sleep(seconds / _RENEWALS_IN_A_LEASE)
            for lease in self._leases.copy():
                with suppress(DatabaseUnavailable):
                    self._runtime.transact(renew_lease, lease, seconds)


class WorkerHeartbeat(threading.Thread):
    """This thread keeps a worker in the list of live ones, even while the broker is down."""

    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        super().__init__(name="worker heartbeat", daemon=True)
        self._runtime, self._worker = runtime, worker
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.wait(self._runtime.settings.lease_seconds / _RENEWALS_IN_A_LEASE):
            self.beat()

    def beat(self) -> None:
        try:
            with suppress(DatabaseUnavailable):
                seconds = self._runtime.settings.lease_seconds
                self._runtime.transact(record_heartbeat, self._worker, seconds)
        except Exception:
            log.exception("A heartbeat failed")

    def stop(self) -> None:
        """Take the worker off the list, without waiting for its lease to end."""
        self._stopping.set()
        if self.is_alive():
            self.join()
        with suppress(DatabaseUnavailable):
            self._runtime.transact(remove_worker, self._worker)
