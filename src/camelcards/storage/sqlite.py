"""Connections to a SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, Connection, create_engine, event, exc

from camelcards.errors import DatabaseAway, DiskFull
from camelcards.storage.reserve import Reserve

_PATIENCE_SECONDS = 10
_BUSY_SECONDS = 30
_OLDEST_VERSION = (3, 35)  # The first with RETURNING.
# A quota, or a limit on a file's size, shows as a write that failed.
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
# The driver has one class for these and for mistakes in SQL.
_OUTAGES = tuple(
    f"SQLITE_{name}" for name in ("BUSY", "CANTOPEN", "IOERR", "PERM", "PROTOCOL", "READONLY")
)


class Sqlite:
    def __init__(self, url: URL, **engine_options: Any) -> None:
        self.engine = create_engine(
            url,
            connect_args={} if "timeout" in url.query else {"timeout": _BUSY_SECONDS},
            pool_timeout=_PATIENCE_SECONDS,
            **engine_options,
        )
        path = Path(str(url.database).removeprefix("file:")).resolve()
        self.location = str(path)
        self._reserve = Reserve(path)
        # SQLite's own wait for its write lock is a sleep and a retry, which is slow and unfair.
        self._writers_turn = threading.Lock()
        event.listen(self.engine, "connect", _set_up)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise DatabaseAway("Every connection stayed busy.") from error
        except (exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if _name(cause) in _FULL:
                raise DiskFull(str(cause)) from error
            if _name(cause).startswith(_OUTAGES):
                raise DatabaseAway(str(cause)) from error
            raise

    @contextmanager
    def writing(self, freeing: bool) -> Iterator[Connection]:
        with self._writers_turn, self.reading() as connection:
            driver = cast("sqlite3.Connection", connection.connection.driver_connection)
            self._reserve.before_write(driver, freeing)
            try:
                # By default SQLite locks at the first write, after the reads that led to it.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                if not freeing:
                    self._reserve.require_room(driver)
                connection.commit()
            except (DiskFull, exc.OperationalError) as error:
                if isinstance(error, DiskFull) or _name(error.orig) in _FULL:
                    driver.rollback()
                    self._reserve.after_failure(driver)
                raise
            finally:
                if freeing:
                    driver.rollback()
                    self._reserve.restore(driver)

    def flaw(self) -> str | None:
        if sqlite3.sqlite_version_info >= _OLDEST_VERSION:
            return None
        return (
            f"this Python has SQLite {sqlite3.sqlite_version}."
            f" Use one with {'.'.join(map(str, _OLDEST_VERSION))} or later, or PostgreSQL."
        )

    def close(self) -> None:
        self.engine.dispose()

    def _connect(self) -> Connection:
        try:
            return self.engine.connect()
        except exc.OperationalError as error:
            if _name(error.orig) not in _FULL:
                raise
        # Even to read, the first connection makes a file.
        self._reserve.release()
        return self.engine.connect()


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")


def _name(error: object) -> str:
    return getattr(error, "sqlite_errorname", "")
