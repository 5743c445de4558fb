"""Download an export to a file, atomically: a failure leaves no partial file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from camelcards.client import Client, ClientError, Filters
from camelcards.schemas.filters import ExportTable
from camelcards_cli.progress import progress_bars

STANDARD_OUTPUT = Path("-")


def export_csv(client: Client, table: ExportTable, filters: Filters, path: Path) -> int:
    """Returns the number of rows."""
    with _open_atomically(path) as file:
        download = _ExportStream(client, table, filters)
        file.writelines(download.chunks(verbatim=False, quietly=file.isatty()))
    return download.rows


def export_parquet(client: Client, table: ExportTable, filters: Filters, path: Path) -> int:
    from camelcards_cli.parquet import write_parquet

    with _open_atomically(path) as file:
        download = _ExportStream(client, table, filters)
        write_parquet(download.chunks(verbatim=True, quietly=False), file)
    return download.rows


class _ExportStream:
    def __init__(self, client: Client, table: ExportTable, filters: Filters) -> None:
        self._client, self._table, self._filters = client, table, filters
        self.rows = -1  # The first line is the heading.

    def chunks(self, verbatim: bool, quietly: bool) -> Iterator[bytes]:
        matches = self._client.count_jobs(self._filters)
        expected = getattr(matches, self._table)
        with progress_bars(quietly) as bars:
            exporting = bars.add_task("Exporting", total=expected)
            for chunk in self._client.export(self._table, self._filters, verbatim=verbatim):
                self.rows += chunk.count(b"\n")
                bars.update(exporting, completed=self.rows)
                yield chunk
        # Too few rows mean that a proxy cut the reply short, unless jobs were deleted meanwhile.
        if self.rows < expected:
            recount = self._client.count_jobs(self._filters.as_of(matches.counted_at))
            if self.rows < getattr(recount, self._table):
                raise ClientError(f"The export broke off before its {expected:,} rows. Try again.")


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
            with partial.open("xb") as file:
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
