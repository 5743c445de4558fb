"""A board's standings as CSV, in steps. No connection is held between them."""

from collections.abc import Generator
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from camelcards.boards.board_row import BoardRow
from camelcards.boards.kinds import kind_of
from camelcards.boards.standings import PRIVATE_FIELDS, Bookmark, Row, open_standings, public_row
from camelcards.errors import NotFound
from camelcards.infra import spreadsheet
from camelcards.infra.runtime import Runtime
from camelcards.projects import Project
from camelcards.schemas.boards import ROW_TYPES

_ROWS_IN_A_STEP = 2000


class Export(NamedTuple):
    project: Project
    board: BoardRow
    part: int
    first_day: date | None
    is_frozen: bool

    @property
    def name(self) -> str:
        day = f"-{self.first_day}" if self.first_day else ""
        part = f"-part{self.part}" if kind_of(self.board).ranks_each_part else ""
        return f"{self.board.slug}{day}{part}"


def open_export(
    connection: Connection, project: Project, slug: str, part: int, at: date | datetime | None
) -> Export:
    reader = open_standings(connection, project, slug, part, at)
    return Export(project, reader.board, part, reader.first_day, reader.is_frozen)


def standings_csv(runtime: Runtime, export: Export, is_public: bool) -> Generator[str, None, None]:
    row_type = ROW_TYPES[export.board.kind]
    fields = [name for name in row_type.model_fields if not (is_public and name in PRIVATE_FIELDS)]
    yield spreadsheet.heading(fields)
    bookmark: Bookmark | None = Bookmark()
    while bookmark:
        rows, bookmark = _step(runtime, export, bookmark)
        yield spreadsheet.record_lines(map(public_row, rows) if is_public else rows, fields)


def _step(runtime: Runtime, export: Export, after: Bookmark) -> tuple[list[Row], Bookmark | None]:
    project, board = export.project, export.board
    with runtime.database.reading() as connection:
        reader = open_standings(connection, project, board.slug, export.part, export.first_day)
        if (reader.board.created_at, reader.is_frozen) != (board.created_at, export.is_frozen):
            raise NotFound("A board was replaced, frozen or thawed in the middle of its export.")
        rows, bookmark = reader.rows_after(after, _ROWS_IN_A_STEP)
    return rows, bookmark if len(rows) == _ROWS_IN_A_STEP else None
