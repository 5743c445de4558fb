"""Tell a PostgreSQL that hangs from one that is busy, and free the threads that wait for it.

The kernel of a frozen server still answers TCP, and a time limit on queries would cut off the
healthy ones too. So when a use lasts, the watchdog asks the server something on a new connection.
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

_SUSPICIOUS_SECONDS = 1
_TICK_SECONDS = 0.1


class Watchdog:
    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.is_hung = False
        # Kept by the database's users: when each use in hand began, and when one last ended well.
        self.uses: dict[object, float] = {}
        self.answered_at = 0.0
        self._patience = max(float(parameters["connect_timeout"]), 2)
        self._parameters = {**parameters, "connect_timeout": int(self._patience) + 2}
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
        """Until the next connection. A process that is about to fork must have no threads."""
        self._stopping.set()
        if self._thread:
            self._thread.join(_SUSPICIOUS_SECONDS)
        self.is_hung = False

    def _watch(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS if self.is_hung else _SUSPICIOUS_SECONDS):
            now = time.monotonic()
            oldest = min(self.uses.copy().values(), default=now)
            if self.is_hung or now - oldest > _SUSPICIOUS_SECONDS:
                self._examine()

    def _examine(self) -> None:
        began = time.monotonic()
        try:
            probes = [_Probe(server) for server in conninfo_attempts(self._parameters)]
        except psycopg.OperationalError:  # No host's name resolves, which a user is told at once.
            self.is_hung = False
            return
        # Ticks and not a deadline, so that a pause of this process is not held against the server.
        for _ in range(int(self._patience / _TICK_SECONDS)):
            if any(probe.was_answered for probe in probes):
                self.is_hung = False
            if not any(probe.is_alive() for probe in probes) or self._stopping.wait(_TICK_SECONDS):
                break
        silent = [probe for probe in probes if probe.is_alive()]
        for probe in silent:
            probe.give_up()
        one_answered = any(probe.was_answered for probe in probes)
        # A server or a pooler may be too busy for a newcomer, and yet serve those that it has.
        if self._stopping.is_set() or (self.answered_at > began and not one_answered):
            return
        connections = self.open_connections()
        stuck = [each for each in connections if any(probe.covers(each) for probe in silent)]
        self.is_hung = bool(silent) and not one_answered and len(stuck) == len(connections)
        for connection in stuck:
            _cut(connection)


class _Probe(threading.Thread):
    """One question to one server. A refusal, such as "too many clients", is a sign of life too."""

    def __init__(self, server: Mapping[str, Any]) -> None:
        super().__init__(name="probe", daemon=True)
        self.was_answered = False
        self._server = server
        self._connection: DriverConnection | None = None
        self.start()

    def run(self) -> None:
        with suppress(psycopg.Error), closing(psycopg.connect(**self._server)) as self._connection:
            self._connection.autocommit = True
            # A pooler lets a client in without asking the server.
            self._connection.execute("SELECT 1")
            self.was_answered = True

    def covers(self, connection: DriverConnection) -> bool:
        with suppress(psycopg.OperationalError):  # It has closed meanwhile.
            info = connection.info
            actual = {"hostaddr": info.hostaddr, "host": info.host, "port": str(info.port)}
            return all(
                str(self._server.get(key) or value) == value for key, value in actual.items()
            )
        return True

    def give_up(self) -> None:
        if self._connection:
            _cut(self._connection)


def _cut(connection: DriverConnection) -> None:
    """Wake the thread that waits on a connection, with an error. Closing it would not."""
    with (
        suppress(psycopg.OperationalError, OSError),
        socket.socket(fileno=socket.dup(connection.fileno())) as copy,
    ):
        # Had it closed just before the copy was made, the number could be another socket's by now.
        if not connection.closed:
            copy.shutdown(socket.SHUT_RDWR)
