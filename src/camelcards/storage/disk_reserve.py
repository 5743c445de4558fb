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

# The reserve is as large as the data, up to what the largest job takes.
_LARGEST = 64 * 2**20
# The disk is looked at each time that the data has grown by this much.
_STEP = 256 * 2**10
# SQLite lets its log reach 4 MB before it copies it. With little more free, that is too late.
_TIGHT = 8 * 2**20
_WRITE = re.compile(r"(INSERT|UPDATE|DELETE)\b")
# An operator may need a new key in order to delete.
_ADDS_DATA = re.compile(r"INSERT INTO (?!api_keys|projects)")


class DiskReserve:
    """Used by one writer at a time."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._file = database.with_name(f"{database.name}-reserve")
        self._has_room_for = 0
        self._is_tight = self._was_full = self._is_released = False
        self._adds_data: bool | None = None

    def before_transaction(self, connection: sqlite3.Connection) -> None:
        self._adds_data = None
        if self._is_tight:
            _empty_log(connection)

    def before_statement(self, _connection: object, _cursor: object, sql: str, *_: object) -> None:
        if self._adds_data is None and _WRITE.match(sql):
            self._adds_data = bool(_ADDS_DATA.match(sql))
        if self._adds_data is False:
            needed = _STEP + (_size(self._file) if sql.startswith("DELETE") else 0)
            if self._free() < needed:
                self.release()

    def before_commit(self, connection: sqlite3.Connection) -> None:
        if not self._adds_data:
            return
        used, total = _sizes(connection)
        if used <= self._has_room_for:
            return
        # After a failure ask for more, or a tiny write would pass where no job does.
        margin = 2 * _STEP if self._was_full else _STEP
        growth = max(0, max(total, used + margin) - _size(self._database))
        wanted, held, free = min(used + margin, _LARGEST), _size(self._file), self._free()
        spare = free + held - growth - margin
        if spare < (wanted if growth else min(held, wanted)):
            raise DiskFull("database or disk is full")
        try:
            self._resize(wanted if growth else min(wanted, max(held, spare // 2)))
        except OSError as error:
            with suppress(OSError):
                self._resize(held)
            raise DiskFull(str(error)) from error
        self._has_room_for = used + _STEP
        self._is_tight = self._free() < _TIGHT
        self._was_full = self._is_released = False

    def after_failure(self, connection: sqlite3.Connection) -> None:
        self._is_tight = self._was_full = True
        # What failed still fills the log, which may leave no room to copy what came before it.
        if not _empty_log(connection):
            self.release()
        self._has_room_for = 0

    def restore(self, connection: sqlite3.Connection) -> None:
        if self._is_released:
            self._has_room_for = 0
            _empty_log(connection)
            # Half at most. The pages that were freed are of no use without room for the log.
            with suppress(OSError):
                self._resize(min(_sizes(connection)[0] + _STEP, _LARGEST, self._free() // 2))
            self._is_released = False

    def release(self) -> None:
        self._file.unlink(missing_ok=True)
        self._is_tight = self._is_released = True

    def _resize(self, size: int) -> None:
        with self._file.open("ab") as file:
            # Written out, because a file that is only made longer takes no room.
            file.write(bytes(max(0, size - file.tell())))
            file.truncate(size)

    def _free(self) -> int:
        return shutil.disk_usage(self._database.parent).free


def _sizes(connection: sqlite3.Connection) -> tuple[int, int]:
    """The bytes in use, and the bytes that the file will have once the log is copied."""
    pages, free_pages, page_size = connection.execute(
        "SELECT * FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    return (pages - free_pages) * page_size, pages * page_size


def _empty_log(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError:
        return False
    return True


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
