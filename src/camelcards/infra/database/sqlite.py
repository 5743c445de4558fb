"""Connections to a SQLite file."""

import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, Connection, create_engine, event, exc

from camelcards.errors import DatabaseUnavailable, DiskFull
from camelcards.infra.database.disk_reserve import DiskReserve, empty_log
from camelcards.infra.database.sqlite_purge import has_stale_copy

_CONNECTION_WAIT_SECONDS = 10
_BUSY_SECONDS = 30
_CHECKPOINT_ATTEMPTS = 20
_SECONDS_BETWEEN_CHECKPOINTS = 1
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
            pool_timeout=_CONNECTION_WAIT_SECONDS,
            **engine_options,
        )
        path = Path(str(url.database).removeprefix("file:")).resolve()
        self.location = str(path)
        self._reserve = DiskReserve(path)
        # SQLite's own wait for its write lock is a sleep and a retry, which is slow and unfair.
        self._write_lock = threading.Lock()
        event.listen(self.engine, "do_connect", lambda *_: _make_private(path))
        event.listen(self.engine, "connect", _set_up)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._connect() as connection:
                yield connection
        except (exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if _name(error) in _FULL:
                raise DiskFull(str(cause)) from error
            if _name(error).startswith(_OUTAGES):
                raise DatabaseUnavailable(str(cause)) from error
            raise

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._write_lock, self.reading() as connection:
            driver = _driver_of(connection)
            with self._reserve.lend(driver):
                try:
                    # By default SQLite locks at the first write, after the reads that led to it.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    used_before = _used_bytes(driver)
                    yield connection
                    if (used := _used_bytes(driver)) > used_before:
                        self._reserve.allow_growth(used)
                    connection.commit()
                except BaseException as error:
                    driver.rollback()
                    if isinstance(error, DiskFull) or _name(error) in _FULL:
                        empty_log(driver)  # The failed write still fills it.
                    raise

    def require_room(self, megabytes: int) -> None:
        with self.reading() as connection:
            if self._reserve.room(_used_bytes(_driver_of(connection))) < megabytes * 2**20:
                raise DiskFull(f"Less than {megabytes} MiB are free, beyond the reserve.")

    def purge(self, deleted_texts: Collection[bytes]) -> None:
        self._empty_log()
        with self.reading() as connection:
            page_size = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
        # The search takes no lock, so only the rare VACUUM holds up other writers.
        if has_stale_copy(Path(self.location), page_size, deleted_texts):
            with self._write_lock, self.reading() as connection:
                connection.exec_driver_sql("VACUUM")
            self._empty_log()

    def unsupported_reason(self) -> str | None:
        if sqlite3.sqlite_version_info >= _OLDEST_VERSION:
            return None
        return (
            f"this Python has SQLite {sqlite3.sqlite_version}."
            f" Use one with {'.'.join(map(str, _OLDEST_VERSION))} or later, or PostgreSQL."
        )

    def _empty_log(self) -> None:
        """Empty the log in short attempts, so that others can write while a backup ends."""
        for _ in range(_CHECKPOINT_ATTEMPTS):
            with self._write_lock, self.reading() as connection:
                if empty_log(_driver_of(connection)):
                    return
            time.sleep(_SECONDS_BETWEEN_CHECKPOINTS)
        raise DatabaseUnavailable("A long read keeps the write-ahead log from being emptied.")

    def _connect(self) -> Connection:
        try:
            return self.engine.connect()
        except exc.OperationalError as error:
            if _name(error) not in _FULL:
                raise
        # Even to read, the first connection makes a file.
        self._reserve.release()
        return self.engine.connect()


def _make_private(database: Path) -> None:
    """Close the database's files to other accounts, since they hold tokens and secrets.

    A new database is created here, so that it is never open to them. SQLite gives the files that
    it makes later the database's own permissions, and reports a path that cannot be used.
    """
    with suppress(OSError):
        database.touch(0o600, exist_ok=False)
    for file in (Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm", "-reserve")):
        # Another account's file cannot be changed, and the log may vanish at any moment.
        with suppress(OSError):
            if file.is_file() and (mode := file.stat().st_mode) & 0o077:
                file.chmod(mode & 0o700)


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    # These two functions of PostgreSQL's let one statement serve both databases.
    connection.create_function("greatest", 2, max, deterministic=True)
    connection.create_function("set_config", 3, lambda *_: None)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")


def _driver_of(connection: Connection) -> sqlite3.Connection:
    return cast("sqlite3.Connection", connection.connection.driver_connection)


def _used_bytes(connection: sqlite3.Connection) -> int:
    pages, free_pages, page_size = (
        int(connection.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free_pages) * page_size


def _name(error: BaseException) -> str:
    """Return SQLite's name for an error, which SQLAlchemy may have wrapped."""
    return getattr(getattr(error, "orig", error), "sqlite_errorname", "")
