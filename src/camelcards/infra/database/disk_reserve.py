"""Keep space free on SQLite's disk, so that deleting still works when the disk is full.

A deletion goes to the write-ahead log first, so it needs about as much space as it frees. A file
beside the database holds that space. A transaction whose first write is a DELETE or an UPDATE may
use it. One that begins with an INSERT is refused unless the reserve and a checkpoint still fit.
"""

import re
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from camelcards.errors import DiskFull

# The reserve is as large as the data, up to the size of the largest job.
_MAX_RESERVE_BYTES = 64 * 2**20
# Free space is checked each time that the data has grown by this much.
_STEP_BYTES = 256 * 2**10
# Below this, checkpoint before each transaction: SQLite would wait until the log has 4 MB.
_LOW_SPACE_BYTES = 8 * 2**20
_WRITE = re.compile(r"(INSERT|UPDATE|DELETE)\b")
# Keys and projects are exempt, since an operator may need a new key in order to delete.
_ADDS_DATA = re.compile(r"INSERT INTO (?!api_keys|project)")


class DiskReserve:
    """Not thread-safe: only the one writer uses it."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._file = database.with_name(f"{database.name}-reserve")
        self._checked_up_to = 0
        self._is_low_on_space = self._was_full = self._is_released = False
        self._adds_data: bool | None = None

    def before_transaction(self, connection: sqlite3.Connection) -> None:
        self._adds_data = None
        if self._is_low_on_space:
            _checkpoint(connection)

    def before_statement(self, _connection: object, _cursor: object, sql: str, *_: object) -> None:
        if self._adds_data is None and _WRITE.match(sql):
            self._adds_data = bool(_ADDS_DATA.match(sql))
        if self._adds_data is False:
            needed = _STEP_BYTES + (_file_size(self._file) if sql.startswith("DELETE") else 0)
            if self._free_bytes() < needed:
                self.release()

    def before_commit(self, connection: sqlite3.Connection) -> None:
        if not self._adds_data:
            return
        used, total = _database_sizes(connection)
        if used <= self._checked_up_to:
            return
        # Require more after a failure, or a tiny write would succeed while every job fails.
        margin = 2 * _STEP_BYTES if self._was_full else _STEP_BYTES
        growth = max(0, max(total, used + margin) - _file_size(self._database))
        wanted, held, free = (
            min(used + margin, _MAX_RESERVE_BYTES),
            _file_size(self._file),
            self._free_bytes(),
        )
        spare = free + held - growth - margin
        if spare < (wanted if growth else min(held, wanted)):
            raise DiskFull("database or disk is full")
        try:
            self._resize(wanted if growth else min(wanted, max(held, spare // 2)))
        except OSError as error:
            with suppress(OSError):
                self._resize(held)
            raise DiskFull(str(error)) from error
        self._checked_up_to = used + _STEP_BYTES
        self._is_low_on_space = self._free_bytes() < _LOW_SPACE_BYTES
        self._was_full = self._is_released = False

    def after_failure(self, connection: sqlite3.Connection) -> None:
        self._is_low_on_space = self._was_full = True
        # The failed write still fills the log, which may leave no room for a checkpoint.
        if not _checkpoint(connection):
            self.release()
        self._checked_up_to = 0

    def restore(self, connection: sqlite3.Connection) -> None:
        if self._is_released:
            self._checked_up_to = 0
            _checkpoint(connection)
            # Take at most half of the free space, since reusing freed pages needs room for the log.
            with suppress(OSError):
                self._resize(
                    min(
                        _database_sizes(connection)[0] + _STEP_BYTES,
                        _MAX_RESERVE_BYTES,
                        self._free_bytes() // 2,
                    )
                )
            self._is_released = False

    def room(self, connection: sqlite3.Connection) -> int:
        """The bytes that new data may take: on the disk and in free pages, less the reserve."""
        used, _ = _database_sizes(connection)
        available = self._free_bytes() + _file_size(self._file) + _file_size(self._database)
        return available - used - min(used, _MAX_RESERVE_BYTES)

    def release(self) -> None:
        self._file.unlink(missing_ok=True)
        self._is_low_on_space = self._is_released = True

    def _resize(self, size: int) -> None:
        self._file.touch(0o600)
        with self._file.open("ab") as file:
            # Write real zeros, because a sparse file reserves no space.
            file.write(bytes(max(0, size - file.tell())))
            file.truncate(size)

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._database.parent).free


def _database_sizes(connection: sqlite3.Connection) -> tuple[int, int]:
    """The bytes in use, and the size that the file will have after a checkpoint."""
    pages, free_pages, page_size = connection.execute(
        "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    return (pages - free_pages) * page_size, pages * page_size


def _checkpoint(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError:
        return False
    return True


def _file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
