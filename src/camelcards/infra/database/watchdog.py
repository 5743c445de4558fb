"""Detect a hung PostgreSQL server, and unblock the threads that wait for it.

The kernel of a frozen server still answers TCP, and a query timeout would also end healthy slow
queries. So when a connection stays in use for long, the watchdog probes the server on a new one.
"""

import socket
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_attempts

DriverConnection = psycopg.Connection[Any]

_SLOW_SECONDS = 1
_TICK_SECONDS = 0.1


class Watchdog:
    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.is_hung = False
        # Set by `postgresql.py`: when each current use began, and when one last succeeded.
        self.uses: dict[object, float] = {}
        self.answered_at = 0.0
        self._probe_timeout = max(float(parameters["connect_timeout"]), 2)
        self._parameters = {**parameters, "connect_timeout": int(self._probe_timeout) + 2}
        self._connections: WeakSet[DriverConnection] = WeakSet()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()

    def connect(self, parameters: Mapping[str, Any]) -> DriverConnection:
        """Open a connection, and watch it."""
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                self._stopping.clear()
                self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)
                self._thread.start()
        connection = psycopg.connect(**parameters)
        with self._lock:
            self._connections.add(connection)
        return connection

    def open_connections(self) -> list[DriverConnection]:
        with self._lock:
            return [connection for connection in self._connections if not connection.closed]

    def stop(self) -> None:
        """Stop the thread until the next `connect`. Forking is unsafe while a thread runs."""
        self._stopping.set()
        if self._thread:
            self._thread.join(_SLOW_SECONDS)
        self.is_hung = False

    def _watch(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS if self.is_hung else _SLOW_SECONDS):
            now = time.monotonic()
            oldest = min(self.uses.copy().values(), default=now)
            if self.is_hung or now - oldest > _SLOW_SECONDS:
                self._probe_servers()

    def _probe_servers(self) -> None:
        began = time.monotonic()
        try:
            probes = [_Probe(server) for server in conninfo_attempts(self._parameters)]
        except psycopg.OperationalError:  # No host resolves, so callers fail fast and do not hang.
            self.is_hung = False
            return
        # Count ticks, not a deadline, so that a pause of this process does not look like a hang.
        for _ in range(int(self._probe_timeout / _TICK_SECONDS)):
            if any(probe.was_answered for probe in probes):
                self.is_hung = False
            if not any(probe.is_alive() for probe in probes) or self._stopping.wait(_TICK_SECONDS):
                break
        silent = [probe for probe in probes if probe.is_alive()]
        for probe in silent:
            probe.cancel()
        one_answered = any(probe.was_answered for probe in probes)
        # A busy server or pooler may ignore new connections and still serve the open ones.
        if self._stopping.is_set() or (self.answered_at > began and not one_answered):
            return
        connections = self.open_connections()
        stuck = [each for each in connections if any(probe.is_server_of(each) for probe in silent)]
        self.is_hung = bool(silent) and not one_answered and len(stuck) == len(connections)
        for connection in stuck:
            _interrupt(connection)


class _Probe(threading.Thread):
    """Runs `SELECT 1` on one server. An error, such as "too many clients", shows it is alive."""

    def __init__(self, server: Mapping[str, Any]) -> None:
        super().__init__(name="probe", daemon=True)
        self.was_answered = False
        self._server = server
        self._connection: DriverConnection | None = None
        self.start()

    def run(self) -> None:
        with suppress(psycopg.Error), closing(psycopg.connect(**self._server)) as self._connection:
            self._connection.autocommit = True
            # Connecting is not enough: a pooler accepts a client without contacting the server.
            self._connection.execute("SELECT 1")
            self.was_answered = True

    def is_server_of(self, connection: DriverConnection) -> bool:
        with suppress(psycopg.OperationalError):  # It has closed meanwhile.
            info = connection.info
            actual = {"hostaddr": info.hostaddr, "host": info.host, "port": str(info.port)}
            return all(
                str(self._server.get(key) or value) == value for key, value in actual.items()
            )
        return True

    def cancel(self) -> None:
        if self._connection:
            _interrupt(self._connection)


def _interrupt(connection: DriverConnection) -> None:
    """Make the thread that waits on the connection fail. Closing it would not wake the thread."""
    with (
        suppress(psycopg.OperationalError, OSError),
        socket.socket(fileno=socket.dup(connection.fileno())) as copy,
    ):
        # If it closed just before `dup`, the descriptor may now belong to another socket.
        if not connection.closed:
            copy.shutdown(socket.SHUT_RDWR)
