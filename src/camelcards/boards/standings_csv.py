"""A board's whole standings as CSV, read at one moment."""

from collections.abc import Generator
from datetime import date, datetime
from functools import partial
from tempfile import TemporaryFile
from typing import NamedTuple

from sqlalchemy import Connection

from camelcards.boards.standings import PRIVATE_FIELDS, open_standings, public_row
from camelcards.infra import spreadsheet
from camelcards.infra.runtime import Runtime
from camelcards.projects import Project
from camelcards.schemas.boards import ROW_TYPES

_ROWS_IN_A_STEP = 2000
_BYTES_IN_A_STEP = 1024 * 1024


class Export(NamedTuple):
    project: Project
    slug: str
    part: int
    first_day: date | None
    is_frozen: bool
    name: str


def open_export(
    connection: Connection, project: Project, slug: str, part: int, at: date | datetime | None
) -> Export:
    """Find the standings and name their file, while a refusal can still be sent."""
    reader = open_standings(connection, project, slug, part, at)
    name = f"{slug}-{reader.first_day}" if reader.first_day else slug
    name += f"-part{part}" if reader.kind.ranks_each_part else ""
    return Export(project, slug, part, reader.first_day, reader.is_frozen, name)


def standings_csv(
    runtime: Runtime, export: Export, is_public: bool, verbatim: bool
) -> Generator[bytes, None, None]:
    """Copy one snapshot to a temporary file, so that a slow reader holds no connection."""
    with TemporaryFile() as file:
        with runtime.database.reading() as connection:
            reader = open_standings(
                connection, export.project, export.slug, export.part, export.first_day
            )
            columns = [*ROW_TYPES[reader.board.kind].model_fields, "name"]
            fields = [name for name in columns if not (is_public and name in PRIVATE_FIELDS)]
            file.write(spreadsheet.heading(fields, verbatim).encode())
            cursor: str | None = ""
            while cursor is not None:
                page = reader.page(_ROWS_IN_A_STEP, cursor)
                rows = map(public_row, page.items) if is_public else page.items
                file.write(spreadsheet.record_lines(rows, fields, verbatim).encode())
                cursor = page.next_cursor
        file.seek(0)
        yield from iter(partial(file.read, _BYTES_IN_A_STEP), b"")
