"""Stop waiting for a PostgreSQL server that hangs.

No timeout of the driver or the server can: a frozen server's kernel still answers TCP, and a limit
on queries would also end healthy slow ones. So a connection that waits long tries a second one.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")
Server = tuple[str, int]

_SLOW_SECONDS = 1
# After a hang, callers are refused at once for this long, so that a burst does not wait in turn.
_REFUSE_SECONDS = 3


class NoAnswer(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("The server does not answer.")


class WatchedConnection(psycopg.Connection[Any]):
    """A connection that fails if the server is silent for `patience` and `is_hung` says so."""

    patience: float = _SLOW_SECONDS
    is_hung: Callable[[], bool] = staticmethod(lambda: True)
    on_answer: Callable[[], None] = staticmethod(lambda: None)

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watch(gen), *args, **kwargs)

    def _watch(self, operation: PQGen[T]) -> PQGen[T]:
        try:
            wanted = next(operation)
            while True:
                since, is_hung = time.monotonic(), False
                # The driver resumes this ten times a second, even if the socket is not ready.
                while not (ready := (yield wanted)):
                    if is_hung:  # This waits a turn, since the answer may come during the probe.
                        self.pgconn.finish()
                        raise NoAnswer
                    is_hung = time.monotonic() - since > self.patience and self.is_hung()
                wanted = operation.send(ready)
        except StopIteration as end:
            self.on_answer()
            result: T = end.value
            return result


class Watchdog:
    """Opens a process's connections, and shares among them what is known of the servers."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters = parameters
        self._lock = threading.Lock()
        self._answered_at: defaultdict[Server, float] = defaultdict(float)
        self._refusing_until = 0.0

    @property
    def is_refusing(self) -> bool:
        return time.monotonic() < self._refusing_until

    def connect(self) -> WatchedConnection:
        if self.is_refusing:
            raise NoAnswer
        began = time.monotonic()
        try:
            connection = WatchedConnection.connect(**self._parameters)
        except psycopg.errors.ConnectionTimeout as error:
            if max(self._answered_at.copy().values(), default=0) < began:
                self._refusing_until = time.monotonic() + _REFUSE_SECONDS
            raise NoAnswer from error
        server = connection.info.host, connection.info.port
        connection.is_hung = partial(self._is_hung, server)
        connection.on_answer = partial(self._note_answer, server)
        return connection

    def _note_answer(self, server: Server) -> None:
        self._answered_at[server] = time.monotonic()

    def _is_hung(self, server: Server) -> bool:
        with self._lock:
            recently = time.monotonic() - _SLOW_SECONDS
            if self._answered_at[server] > recently:
                return False
            if not self.is_refusing:
                # A busy server or pooler may ignore new connections and still serve the open ones.
                if self._is_silent(*server) and self._answered_at[server] <= recently:
                    self._refusing_until = time.monotonic() + _REFUSE_SECONDS
                else:
                    self._note_answer(server)
            return self.is_refusing

    def _is_silent(self, host: str, port: int) -> bool:
        server = {**self._parameters, "host": host, "port": port, "autocommit": True}
        try:
            with closing(WatchedConnection.connect(**server)) as probe:
                probe.patience = float(server["connect_timeout"])
                # A pooler accepts a client without contacting the server, so run a query.
                probe.execute("SELECT 1")
        except psycopg.Error as error:
            # Any other error, such as "too many clients", shows that the server is alive.
            return isinstance(error, psycopg.errors.ConnectionTimeout | NoAnswer)
        return False
