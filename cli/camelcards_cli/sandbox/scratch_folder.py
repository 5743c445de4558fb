"""A temporary copy of the working folder, in which `debug` runs the user's program.

The user's own input is never moved or written, so no crash can leave it changed.
"""

import os
import shutil
from contextlib import suppress
from itertools import islice
from pathlib import Path

MAX_COPIED_FILES = 2000
MAX_COPIED_BYTES = 64 * 1024 * 1024
# A program may write to `../answers/`, so its neighbours are copied too. Each may take only a share
# of the limits, because a neighbour can be anything, such as the user's downloads.
_LEVELS_UP = 2
_NEIGHBOURS_SHARE = 10

_INPUT = "camelcards-input.txt"


class ScratchFolder:
    """Mirrors `folder` and its parents under `root`, without the input file `name`.

    The folder's contents are copied, because a script may write files, or resolve its own path to
    find its input. So are its small neighbours. Everything else is a symlink.
    """

    def __init__(self, root: Path, folder: Path, name: Path | None) -> None:
        self._root, self._real_folder = root, folder
        self._files_left, self._bytes_left = MAX_COPIED_FILES, MAX_COPIED_BYTES
        self.folder = self._inside(folder)
        self._left_out = left_out = self._locate(name or Path(_INPUT))
        # The path for `{}` is outside the folder, whose name may have spaces that a shell splits.
        self.input = self._inside(left_out) if name else root / _INPUT

        rebuilt = {folder, *folder.parents, *left_out.parents}
        for real in rebuilt:
            self._inside(real).mkdir(parents=True, exist_ok=True)
        # The top of the file system holds devices, and nothing of the user's.
        nearby = [each for each in folder.parents[:_LEVELS_UP] if each != each.parent]
        # The working folder and then the nearest go first, so that others cannot use up the limits.
        for real in sorted(rebuilt, key=lambda real: (real != folder, -len(real.parts), real)):
            is_own = real.is_relative_to(folder) or real == left_out.parent
            for entry in _entries(real):
                if entry in rebuilt or entry == left_out:
                    continue
                is_neighbour = real in nearby and not entry.name.startswith(".")
                self._add(entry, is_own or is_neighbour, 1 if is_own else _NEIGHBOURS_SHARE)

    def translate(self, argument: str) -> str:
        """Point an absolute path into the copy, if it is in the folder or beside the input."""
        if not Path(argument).is_absolute():
            return argument
        real = self._locate(Path(argument))
        is_copied = real.is_relative_to(self._real_folder) or real.parent == self._left_out.parent
        return str(self._inside(real)) if is_copied else argument

    def _locate(self, path: Path) -> Path:
        """Make a path absolute, resolving one from elsewhere, which may come through a link."""
        if path.is_absolute() and not path.is_relative_to(self._real_folder):
            return Path(os.path.realpath(path))
        return Path(os.path.normpath(self._real_folder / path))

    def _inside(self, real: Path) -> Path:
        return self._root / real.relative_to(real.anchor)

    def _add(self, real: Path, may_copy: bool, share: int) -> None:
        copy = self._inside(real)
        with suppress(OSError):
            if may_copy and self._reserve_room_for(real, share):
                if real.is_dir():
                    shutil.copytree(real, copy, symlinks=True)
                else:
                    shutil.copy2(real, copy)
        if not copy.exists():
            copy.symlink_to(real)

    def _reserve_room_for(self, real: Path, share: int) -> bool:
        """Count an entry against the limits, unless it is over one `share`th of what is left."""
        max_files, max_bytes = self._files_left // share, self._bytes_left // share
        if real.is_file():
            paths = [real]
        elif real.name.startswith(".") or real.is_symlink() or self._root.is_relative_to(real):
            return False
        elif real.is_dir():
            paths = list(islice(real.rglob("*"), max_files + 1))
        else:
            return False
        size = sum(path.stat().st_size for path in paths if path.is_file())
        if len(paths) > max_files or size > max_bytes:
            return False
        self._files_left -= len(paths)
        self._bytes_left -= size
        return True


def _entries(folder: Path) -> list[Path]:
    """List a folder, files first, so that subfolders cannot use up the limits on copying."""
    try:
        return sorted(folder.iterdir(), key=os.path.isdir)
    except OSError:
        return []
