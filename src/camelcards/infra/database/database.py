"""Connections and transactions, on either database."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, exc, make_url

from camelcards.errors import DatabaseUnavailable, WriteConflict
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.postgresql import Postgresql
from camelcards.infra.database.schema_guard import SCHEMA_LOCK
from camelcards.infra.database.sqlite import Sqlite
from camelcards.infra.settings import Settings

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 5
_MIN_FREE_MEGABYTES = 4
_ENGINE_OPTIONS = {
    "pool_size": 16,
    "max_overflow": 0,
    # The connection that was used last has its statements prepared and its caches warm.
    "pool_use_lifo": True,
    "hide_parameters": True,
}


class Database:
    """An outage raises DatabaseUnavailable. A mistake in a statement raises the driver's error."""

    def __init__(self, settings: Settings) -> None:
        url = make_url(settings.database_url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._backend = (
            Sqlite(url, **_ENGINE_OPTIONS) if self.is_sqlite else Postgresql(url, **_ENGINE_OPTIONS)
        )
        self.engine = self._backend.engine
        self.location = self._backend.location  # It has no password.
        self.last_write_failed = False
        self._quiet_until = 0.0

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reporting_outages(), self._backend.reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction, which commits unless the block raises. See `Runtime.transact`."""
        try:
            with self._reporting_outages(), self._backend.writing() as connection:
                yield connection
        except DatabaseUnavailable as outage:
            self.last_write_failed |= not isinstance(outage, WriteConflict)
            raise

    def autocommitting(self) -> AbstractContextManager[Connection]:
        """Return a connection on which each statement commits, and so frees its locks, at once.

        SQLite has one writer at a time in any case, so there the statements share one commit.
        """
        return self.writing() if self.is_sqlite else self.reading()

    def require_room(self) -> None:
        """Raise DiskFull if the disk is full or nearly so. It changes nothing."""
        with self._reporting_outages():
            self._backend.require_room(_MIN_FREE_MEGABYTES)

    def purge(self, deleted_texts: Collection[str]) -> None:
        """Remove these texts' last copies from SQLite's files. PostgreSQL has no cheap way to."""
        if isinstance(self._backend, Sqlite):
            with self._reporting_outages():
                self._backend.purge([text.encode() for text in deleted_texts])

    @contextmanager
    def changing_schema(self) -> Iterator[Connection]:
        """Open a transaction for migrations, which only one process may have at a time."""
        with self.reading() as connection:
            try:
                if self.is_sqlite:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    # SQLite alters a table by copying and dropping it, which would cascade.
                    connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
                advisory_lock(connection, SCHEMA_LOCK)
                yield connection
                connection.commit()
            finally:
                connection.invalidate()

    def unsupported_reason(self) -> str | None:
        """Return why the service cannot work on this database at all, if it cannot."""
        return self._backend.unsupported_reason()

    def forget_inherited_connections(self) -> None:
        """Call after a fork: two processes on one socket read each other's answers."""
        self.engine.dispose(close=False)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _reporting_outages(self) -> Iterator[None]:
        try:
            try:
                yield
            except exc.TimeoutError as error:
                raise DatabaseUnavailable("Every connection stayed busy.") from error
        except WriteConflict:
            raise
        except DatabaseUnavailable as outage:
            outage.reason = " ".join(outage.reason.split())
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
                log.warning("The database is unavailable: %s", outage.reason)
            raise
