"""Connections and transactions, on either database."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, make_url

from camelcards.errors import DatabaseAway
from camelcards.settings import Settings
from camelcards.storage.dialects import take_turn
from camelcards.storage.postgresql import Postgresql
from camelcards.storage.sqlite import Sqlite

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 5
_ENGINE_OPTIONS = {
    "pool_size": 16,
    "max_overflow": 0,
    "pool_use_lifo": True,
    "hide_parameters": True,
}


class Database:
    """Every use raises DatabaseAway for an outage, and never for a mistake in a statement."""

    def __init__(self, settings: Settings) -> None:
        url = make_url(settings.database_url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._backend = (
            Sqlite(url, **_ENGINE_OPTIONS)
            if self.is_sqlite
            else Postgresql(url, settings.lease_seconds, **_ENGINE_OPTIONS)
        )
        self.engine = self._backend.engine
        self.location = self._backend.location  # It has no password.
        self.last_write_failed = False
        self._quiet_until = 0.0

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._backend.reading() as connection:
                yield connection
        except DatabaseAway as outage:
            self._report(outage)
            raise

    @contextmanager
    def writing(self, *, freeing: bool = False) -> Iterator[Connection]:
        """A transaction, committed unless the block raises. DiskFull if it does not fit.

        One that deletes, or gives up on a job, is `freeing`: it may use the room that SQLite's
        disk keeps in reserve.
        """
        try:
            with self._backend.writing(freeing) as connection:
                yield connection
        except DatabaseAway as outage:
            self.last_write_failed = True
            self._report(outage)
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

    def flaw(self) -> str | None:
        """Why the service cannot work on this database at all, if it cannot."""
        return self._backend.flaw()

    def forget_inherited_connections(self) -> None:
        """Call after a fork: two processes on one socket read each other's answers."""
        self.engine.dispose(close=False)

    def close(self) -> None:
        self._backend.close()

    def _report(self, outage: DatabaseAway) -> None:
        outage.reason = " ".join(outage.reason.split())
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("The database is away: %s", outage.reason)
