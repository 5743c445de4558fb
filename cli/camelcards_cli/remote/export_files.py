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


class Download:
    """An export's CSV, which is checked against `matches`, the count that was taken before it."""

    def __init__(
        self, client: Client, table: ExportTable, filters: Filters, matches: Matches
    ) -> None:
        self._client, self._table, self._filters, self._matches = client, table, filters, matches
        self.rows = -1  # The first line is the heading.

    def chunks(self, verbatim: bool, quietly: bool) -> Iterator[bytes]:
        expected = getattr(self._matches, self._table)
        with progress_bars(quietly) as bars:
            exporting = bars.add_task("Exporting", total=expected)
            for chunk in self._client.export(self._table, self._filters, verbatim=verbatim):
                self.rows += chunk.count(b"\n")
                bars.update(exporting, completed=self.rows)
                yield chunk
        # Too few rows mean that a proxy cut the reply short, unless jobs were deleted meanwhile.
        if self.rows < expected:
            recount = self._client.count_jobs(self._filters.as_of(self._matches.counted_at))
            if self.rows < getattr(recount, self._table):
                raise ClientError(f"The export broke off before its {expected:,} rows. Try again.")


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


def export_csv(download: Download, path: Path) -> int:
    """Write the export as CSV, and return the number of rows."""
    with _open_atomically(path) as file:
        file.writelines(download.chunks(verbatim=False, quietly=file.isatty()))
    return download.rows


def export_parquet(download: Download, path: Path) -> int:
    from camelcards_cli.remote.parquet import write_parquet

    with _open_atomically(path) as file:
        write_parquet(download.chunks(verbatim=True, quietly=False), file)
    return download.rows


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
        # Apart, because only root may change the owner, but any member may choose the group.
        with suppress(PermissionError):
            os.chown(target, -1, source.stat().st_gid)
            os.chown(target, source.stat().st_uid, -1)
    shutil.copymode(source, target)
