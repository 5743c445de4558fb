"""Connections and transactions."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import Connection, create_engine, event, exc, make_url

from camelcards.errors import DatabaseAway
from camelcards.settings import Settings
from camelcards.storage.dialects import take_turn

log = logging.getLogger(__name__)

_POOL_SIZE = 16
_SECONDS_BETWEEN_WARNINGS = 5
_PATIENCE_SECONDS = 10
_SQLITE_BUSY_SECONDS = 30
_MIN_IDLE_TRANSACTION_SECONDS = 5
# A server that vanishes without closing its connections is noticed in about ten seconds.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class Database:
    def __init__(self, settings: Settings) -> None:
        url = make_url(settings.database_url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        defaults = {"timeout": _SQLITE_BUSY_SECONDS} if self.is_sqlite else _POSTGRESQL_TIMEOUTS
        self.engine = create_engine(
            url,
            connect_args={name: value for name, value in defaults.items() if name not in url.query},
            pool_size=_POOL_SIZE,
            max_overflow=0,
            pool_timeout=_PATIENCE_SECONDS,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
        )
        self.last_write_failed = False
        self._quiet_until = 0.0
        self._idle_seconds = max(settings.lease_seconds, _MIN_IDLE_TRANSACTION_SECONDS)
        # SQLite's own wait for its write lock is a sleep and a retry, which is slow and unfair.
        self._writers_turn = threading.Lock() if self.is_sqlite else nullcontext()
        set_up = self._set_up_sqlite if self.is_sqlite else self._set_up_postgresql
        event.listen(self.engine, "connect", set_up)

    @property
    def location(self) -> str:
        """Where the data is, with no password."""
        url = self.engine.url
        if self.is_sqlite:
            return str(Path(str(url.database)).resolve())
        return url.set(drivername="postgresql", query={}).render_as_string()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
                # After a failover, a new connection may reach the new primary.
                self.engine.dispose()
            elif not _is_outage(error):
                raise
            reason = " ".join(str(cause).split())
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
                log.warning("The database is away: %s", reason)
            raise DatabaseAway(reason) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, committed unless the block raises."""
        try:
            with self._writers_turn, self.reading() as connection:
                if self.is_sqlite:
                    # By default SQLite locks at the first write, after the reads that led to it.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.begin()
                yield connection
                connection.commit()
        except DatabaseAway:
            self.last_write_failed = True
            raise

    @contextmanager
    def changing_schema(self) -> Iterator[Connection]:
        """A transaction for migrations, one process at a time."""
        with self.reading() as connection:
            try:
                if self.is_sqlite:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    # SQLite alters a table by copying and dropping it, which would cascade.
                    connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                take_turn(connection, "schema")
                yield connection
                connection.commit()
            finally:
                connection.invalidate()

    def forget_inherited_connections(self) -> None:
        """Call after a fork: two processes on one socket read each other's answers."""
        self.engine.dispose(close=False)

    def close(self) -> None:
        self.engine.dispose()

    def _set_up_sqlite(self, connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")

    def _set_up_postgresql(self, connection: psycopg.Connection[Any], _: object) -> None:
        # A process that freezes in mid-transaction must not keep its row locks for ever.
        connection.execute(
            "SELECT set_config('idle_in_transaction_session_timeout', %s, false)",
            [f"{self._idle_seconds:.0f}s"],
        )
        connection.commit()


def _is_outage(error: Exception) -> bool:
    outages = (
        exc.OperationalError,
        exc.InterfaceError,
        exc.TimeoutError,
        psycopg.OperationalError,
        psycopg.errors.IdleInTransactionSessionTimeout,
    )
    return isinstance(error, outages) or getattr(error, "connection_invalidated", False)
