"""Keep space free on SQLite's disk, in a file beside the database.

Without it a full disk has no way out: a deletion goes to the write-ahead log first, and so needs
about as much space as it frees.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from camelcards.errors import DiskFull

_MEGABYTE = 2**20
# The reserve is as large as the data, up to the size of the largest job.
_MAX_RESERVE_BYTES = 64 * _MEGABYTE
# SQLite reuses its log only once that has 4 MB, so with less free than this it is emptied sooner.
_LOW_SPACE_BYTES = 8 * _MEGABYTE


class DiskReserve:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._file = database.with_name(f"{database.name}-reserve")

    @contextmanager
    def lend(self, connection: sqlite3.Connection) -> Iterator[None]:
        """Give the reserve's space to the transaction in this block, if the disk has less."""
        held, free = _file_size(self._file), self._free_bytes()
        if free < held:
            self.release()
        if free < held + _LOW_SPACE_BYTES:
            empty_log(connection)
        try:
            yield
        finally:
            if free < held:
                empty_log(connection)
                # Taking half at most leaves as much free, so the next transaction borrows nothing.
                with suppress(OSError):
                    self._resize(min(held, self._free_bytes() // 2))

    def allow_growth(self, used_bytes: int) -> None:
        """Enlarge the reserve to suit this much data, or raise DiskFull."""
        if self.room(used_bytes) < 0:
            raise DiskFull("database or disk is full")
        try:
            self._resize(_reserve_for(used_bytes))
        except OSError as error:
            raise DiskFull(str(error)) from error

    def room(self, used_bytes: int) -> int:
        """Return the bytes that new data may take, leaving the reserve and as much for the log."""
        available = self._free_bytes() + _file_size(self._file) + _file_size(self._database)
        return available - used_bytes - 2 * _reserve_for(used_bytes)

    def release(self) -> None:
        self._file.unlink(missing_ok=True)

    def _resize(self, size: int) -> None:
        if size != _file_size(self._file):
            self._file.touch(0o600)
            with self._file.open("ab") as file:
                # Write real zeros, because a sparse file reserves no space.
                file.write(bytes(max(0, size - file.tell())))
                file.truncate(size)

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._database.parent).free


def empty_log(connection: sqlite3.Connection) -> bool:
    """Empty the write-ahead log. Return False if a reader needs it, or the disk has no room."""
    [usual_wait] = connection.execute("PRAGMA busy_timeout").fetchone()
    # No one can write while a checkpoint waits for readers, so it waits only briefly.
    connection.execute("PRAGMA busy_timeout = 500")
    try:
        is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.OperationalError:
        return False
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_wait}")
    return not is_blocked


def _reserve_for(used_bytes: int) -> int:
    return min((used_bytes // _MEGABYTE + 1) * _MEGABYTE, _MAX_RESERVE_BYTES)


def _file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
