"""Find the copies of deleted text that SQLite leaves in its file.

`secure_delete` misses the copy that a page split can leave in a page's unallocated space. Only
VACUUM clears that, and it holds up every writer, so an erasure first looks whether it is needed.
"""

import os
import threading
from collections.abc import Collection
from functools import cache
from io import FileIO
from pathlib import Path

# The size of a b-tree page's header, by its first byte: https://www.sqlite.org/fileformat2.html
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}
_one_reader = threading.Lock()


def has_stale_copy(path: Path, page_size: int, texts: Collection[bytes]) -> bool:
    """Return whether any of the texts is in the unallocated space of a page."""
    with _one_reader:
        file = _open_for_good(path, path.stat().st_ino)
        file.seek(page_size)
        while page := file.read(page_size):
            if header_size := _HEADER_SIZES.get(page[0]):
                cell_count, cells_start = int.from_bytes(page[3:5]), int.from_bytes(page[5:7])
                unallocated = page[header_size + 2 * cell_count : cells_start or page_size]
                if any(text in unallocated for text in texts):
                    return True
    return False


@cache
def _open_for_good(path: Path, inode: int) -> FileIO:
    """Open the file once, because closing any descriptor of it drops SQLite's POSIX locks."""
    return FileIO(os.open(path, os.O_RDONLY), closefd=False)
