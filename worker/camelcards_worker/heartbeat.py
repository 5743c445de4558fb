"""One thread in each process renews its leases, so that a slow job is not taken for a dead one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from camelcards.errors import DatabaseUnavailable
from camelcards.jobs.leases import Lease, renew_lease
from camelcards.runtime import Runtime

_RENEWALS_IN_A_LEASE = 5


class Heartbeat:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._leases: set[Lease] = set()
        self._thread: threading.Thread | None = None

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        # Started on first use, so that it runs in the pool's child and not in the parent.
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
