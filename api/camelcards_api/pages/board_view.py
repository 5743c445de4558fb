"""Read all that a board's page shows, as of one moment."""

from contextlib import suppress
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Connection

from camelcards.boards.periods import Phase, phase_of
from camelcards.boards.races.claim_log import star_times
from camelcards.boards.standings import StandingsReader, open_standings
from camelcards.clock import now
from camelcards.errors import NotFound
from camelcards.projects import Project
from camelcards.schemas.boards import DateOrTime, Standings
from camelcards.schemas.names import MAX_NAME_LENGTH, UNSAFE_CHARACTER, as_player
from camelcards.storage.rows import BoardRow
from camelcards_api.pages.star_chart import Chart, star_chart

_ROWS_ON_A_PAGE = 50
_ROWS_AROUND_A_PLAYER = 7

# A name that is pasted from a spreadsheet brings a tab along.
_Typed = Annotated[
    str, BeforeValidator(lambda text: UNSAFE_CHARACTER.sub(" ", text).strip()[:MAX_NAME_LENGTH])
]


class Asked(BaseModel):
    """The page's query. Each link on it keeps what it does not change."""

    part: int = Field(1, ge=1, le=2)
    at: DateOrTime | None = None
    around: _Typed = ""
    search: _Typed = ""
    cursor: str = ""
    live: bool = True
    embed: bool = False


class View(NamedTuple):
    board: BoardRow
    phase: Phase
    standings: Standings
    # The player whose neighbours are shown, or else the text that the names hold.
    found: str | None
    sought: str
    previous_cursor: str | None
    chart: Chart | None


def read_view(connection: Connection, project: Project, slug: str, asked: Asked) -> View:
    # The page may be on a projector, so a freeze holds for the organiser too.
    project = project._replace(may_manage=False)
    reader = open_standings(connection, project, slug, asked.part, asked.at, asked.cursor)
    board, (standings, found) = reader.board, _page(reader, asked)
    sought = "" if found else asked.search or asked.around
    previous_cursor = chart = None
    if standings.items:
        previous_cursor = reader.previous_cursor(standings.items[0].player, _ROWS_ON_A_PAGE, sought)
    if board.kind == "race":
        start = board.opens_at or board.created_at
        chart = star_chart(start, star_times(connection, project, board), standings.player_count)
    return View(board, phase_of(board, now()), standings, found, sought, previous_cursor, chart)


def _page(reader: StandingsReader, asked: Asked) -> tuple[Standings, str | None]:
    with suppress(ValueError, NotFound):
        player = as_player(asked.around)
        return reader.page_around(player, _ROWS_AROUND_A_PLAYER), player
    if text := asked.search or asked.around:
        return reader.search(text, _ROWS_ON_A_PAGE, asked.cursor), None
    return reader.page(_ROWS_ON_A_PAGE, asked.cursor), None
