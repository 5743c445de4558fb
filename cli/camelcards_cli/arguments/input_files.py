"""Read the files that the user names."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from camelcards import InvalidInput
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards.scoring.parser.errors import list_faults
from camelcards_cli.output.terminal import FAILURE, fail, note

STANDARD_INPUT = Path("-")

InputFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="The input file, or - for standard input.")
]
Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")
]


def files_or_fail(paths: Iterable[Path]) -> list[Path]:
    try:
        files = list(_find_files(paths))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.")
    return files or fail("There are no files there.")


def _find_files(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each file, and each folder's files at any depth and by name, except hidden ones."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, subfolders, names in os.walk(path, onerror=_raise):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            links = (Path(folder, name) for name in subfolders if Path(folder, name).is_symlink())
            note(*(f"{link}: Skipped, since it is a link to a folder." for link in links))
            files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            # A pipe or a device would never end. A broken link is kept, to be reported.
            yield from (file for file in files if file.is_file() or not file.exists())


def _raise(error: OSError) -> None:
    raise error


def read_limited(path: Path) -> bytes:
    """Return the file, or just enough of it to show that it is too large."""
    if path == STANDARD_INPUT:
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    with path.open("rb") as file:
        # Read 64 KiB first, because `read(n)` allocates n bytes even for a small file.
        start = file.read(64 * 1024)
        return start + file.read(MAX_BYTES + 1 - len(start)) if file.peek(1) else start


def read_or_fail(path: Path) -> bytes:
    try:
        return read_limited(path)
    except OSError as error:
        fail(f"{path}: {error.strerror}.")


@contextmanager
def reporting_faults_in(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInput as refusal:
        faults = list_faults(str(refusal), refusal.errors)
        note(*(f"{display_name(path)}: {fault}" for fault in faults))
        raise typer.Exit(FAILURE) from None


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)
