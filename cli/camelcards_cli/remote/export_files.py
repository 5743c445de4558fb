"""Download an export to a file, atomically: a failure leaves no partial file."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from camelcards import InvalidInput
from camelcards.client import Client, ClientError, Filters
from camelcards.infra.spreadsheet import HANDS_HEADING
from camelcards.schemas.filters import ExportTable, Matches
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.lines import plain_text
from camelcards_cli.arguments.input_files import read_limited
from camelcards_cli.output.progress import progress_bars

STANDARD_OUTPUT = Path("-")


def export_to(
    path: Path, client: Client, table: ExportTable, filters: Filters, matches: Matches
) -> int:
    """Save an export, and return how many rows it has. `matches` is the count taken before it."""
    expected = getattr(matches, table)
    rows = -1  # The first line is the heading.

    def chunks(quietly: bool) -> Iterator[bytes]:
        nonlocal rows
        with progress_bars(quietly) as bars:
            exporting = bars.add_task("Exporting", total=expected)
            for chunk in client.export(table, filters, verbatim=is_parquet(path)):
                rows += chunk.count(b"\n")
                bars.update(exporting, completed=rows)
                yield chunk
        # Too few rows mean that a proxy cut the reply short, unless jobs were deleted meanwhile.
        if rows < expected:
            recount = client.count_jobs(filters.as_of(matches.counted_at))
            if rows < getattr(recount, table):
                raise ClientError(f"The export broke off before its {expected:,} rows. Try again.")

    with _open_atomically(path) as file:
        if is_parquet(path):
            from camelcards_cli.remote.parquet import write_parquet

            write_parquet(chunks(quietly=False), file)
        else:
            file.writelines(chunks(quietly=file.isatty()))
    return rows


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def is_an_input(path: Path) -> bool:
    """Say whether a file holds hands and is no earlier export, whose hands would parse too."""
    with suppress(OSError, InvalidInput):
        if path == STANDARD_OUTPUT or not path.is_file():
            return False
        lines = plain_text(read_limited(path)).split("\n")
        if lines[0].strip().startswith(HANDS_HEADING.strip("\ufeff\r\n")):
            return False
        try:
            parse_input("\n".join(lines))
        except InvalidInput as refusal:
            # An input with a few mistyped lines is still somebody's work.
            faulty = {error.line for error in refusal.errors}
            parse_input("\n".join(line for n, line in enumerate(lines, 1) if n not in faulty))
        return True
    return False


@contextmanager
def _open_atomically(path: Path) -> Iterator[BinaryIO]:
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        # A pipe or a device must not be replaced.
        with path.open("wb") as file:
            yield file
    else:
        target = path.resolve()
        partial = target.with_name(f".camelcards-{uuid4().hex[:8]}.partial")
        try:
            partial.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            with partial.open("wb") as file:
                yield file
            if target.exists():
                _copy_permissions(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        # Two calls, because only root may change the owner, but any member may choose the group.
        with suppress(PermissionError):
            os.chown(target, -1, source.stat().st_gid)
            os.chown(target, source.stat().st_uid, -1)
    shutil.copymode(source, target)
