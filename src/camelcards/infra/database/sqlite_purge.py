"""Remove the copies of deleted text that SQLite leaves in its file and write-ahead log.

`secure_delete` zeroes a deleted row. But older versions of its page stay in the log, and a page
split can leave a copy in the page's unallocated space, which only VACUUM clears.
"""

import os
import sqlite3
from collections.abc import Collection
from functools import cache
from pathlib import Path

# By a b-tree page's first byte: https://www.sqlite.org/fileformat2.html#b_tree_pages
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}
# No one can write while a checkpoint waits for readers.
_CHECKPOINT_WAIT_MILLISECONDS = 500


def truncate_log(connection: sqlite3.Connection) -> bool:
    """Returns False if a reader still needs the log."""
    [usual_wait] = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MILLISECONDS}")
    try:
        is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_wait}")
    return not is_blocked


def has_stale_copy(path: Path, page_size: int, texts: Collection[bytes]) -> bool:
    """Whether any text is in the unallocated space of a page. Live rows do not count."""
    stat = path.stat()
    descriptor = _open_for_good(path, stat.st_ino)
    for offset in range(page_size, stat.st_size, page_size):
        page = os.pread(descriptor, page_size, offset)
        if page and (header_size := _HEADER_SIZES.get(page[0])):
            cell_count, cells_start = int.from_bytes(page[3:5]), int.from_bytes(page[5:7])
            unallocated = page[header_size + 2 * cell_count : cells_start or page_size]
            if any(text in unallocated for text in texts):
                return True
    return False


@cache
def _open_for_good(path: Path, inode: int) -> int:
    """Never closed: closing any descriptor of a file drops the POSIX locks that SQLite holds."""
    return os.open(path, os.O_RDONLY)
