"""Read what a board's page shows.

A page never has the id of a player with a display name, and display names need not be unique.
So its links name a player by the job key of one of their entries, which cursors hold too. They
add the name that is shown, in case that entry is deleted.
"""

from contextlib import suppress
from datetime import date
from typing import Annotated, NamedTuple
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Connection

from camelcards.boards.board_row import BoardRow
from camelcards.boards.periods import Phase, phase_of
from camelcards.boards.standings import Row, StandingsReader, open_standings, player_of_entry
from camelcards.infra.clock import now
from camelcards.projects import Project
from camelcards.schemas.boards import Standings
from camelcards.schemas.names import MAX_NAME_LENGTH, as_player
from camelcards.schemas.times import DateOrTime
from camelcards.text import UNSAFE_CHARACTER
from camelcards_api.pages.star_chart import Chart, star_chart

_ROWS_PER_PAGE = 50
_ROWS_AROUND_A_PLAYER = 7

EntryKey = Annotated[int, Field(gt=0, lt=2**63)]
# A name that is pasted from a spreadsheet brings a tab along.
_SearchText = Annotated[
    str, BeforeValidator(lambda text: UNSAFE_CHARACTER.sub(" ", text).strip()[:MAX_NAME_LENGTH])
]


class BoardQuery(BaseModel):
    part: int = Field(1, ge=1, le=2)
    at: Annotated[DateOrTime | None, BeforeValidator(lambda sent: sent or None)] = None
    # Three ways to ask for one player: by id, by one of their entries, and by the name shown.
    around: _SearchText = ""
    entry: EntryKey | None = None
    name: _SearchText = ""
    search: _SearchText = ""
    cursor: str = ""
    live: bool = True
    embed: bool = False

    def parameters(self, **changes: object) -> dict[str, object]:
        fields = self.model_copy(update=changes).model_dump(mode="json", exclude_defaults=True)
        if "entry" not in fields:
            fields.pop("name", None)
        return {name: int(v) if isinstance(v, bool) else v for name, v in fields.items()}

    def link(self, **changes: object) -> str:
        return "?" + urlencode(self.parameters(**changes))


class BoardView(NamedTuple):
    board: BoardRow
    phase: Phase
    # Whether the period that is shown is the one that the board shows by default.
    is_current: bool
    first_day: date | None
    standings: Standings
    # What the page's links start from. It has no `around`.
    query: BoardQuery
    entry_of: dict[str, int]
    # The row of the player who was asked for, or whether there is none.
    found: Row | None
    is_missing: bool
    previous_cursor: str | None
    chart: Chart | None


def read_view(connection: Connection, project: Project, slug: str, asked: BoardQuery) -> BoardView:
    # The page may be on a projector, so a freeze holds for the organiser too.
    project = project.as_reader()
    reader = open_standings(connection, project, slug, asked.part, asked.at, asked.cursor)
    board, phase = reader.board, phase_of(reader.board, now())
    player = player_of_entry(connection, board, asked.entry) if asked.entry else None
    # In a freeze, the page must not tell a latecomer's entry from one that does not exist.
    if asked.name and not (player or (asked.entry and reader.is_frozen)):
        asked = asked.model_copy(update={"entry": None})
    if not asked.entry:
        player = _player_named(reader, asked)
    found = reader.row_of(player) if player else None
    if found:
        standings, search = reader.page_around(found.player, _ROWS_AROUND_A_PLAYER), ""
    else:
        standings, search = _search_or_page(reader, asked)
    entry_of = reader.job_keys_of([row.player for row in standings.items])
    is_current = not reader.period or reader.period.ends_at == phase.resets_at
    query = BoardQuery(
        **asked.model_dump(include={"part", "cursor", "live", "embed"}),
        # A cursor stays in its period after midnight, and so must the links beside it.
        at=reader.first_day if asked.at or not is_current else None,
        entry=entry_of[found.player] if found else asked.entry,
        name=(found.display_name or found.player) if found else asked.name,
        search=search,
    )
    previous_cursor = chart = None
    if standings.items:
        previous_cursor = reader.previous_cursor(standings.items[0].player, _ROWS_PER_PAGE, search)
    if times := reader.kind.star_times(
        connection, board, board.freezes_at if reader.is_frozen else None
    ):
        chart = star_chart(board.opens_at or board.created_at, times, standings.player_count)
    return BoardView(
        board=board,
        phase=phase,
        is_current=is_current,
        first_day=reader.first_day,
        standings=standings,
        query=query,
        entry_of=entry_of,
        found=found,
        is_missing=bool(asked.around or asked.entry) and not (found or search),
        previous_cursor=previous_cursor,
        chart=chart,
    )


def _player_named(reader: StandingsReader, asked: BoardQuery) -> str | None:
    with suppress(ValueError):
        if asked.name:
            return reader.only_player_called(as_player(asked.name))
        return as_player(asked.around)
    return None


def _search_or_page(reader: StandingsReader, asked: BoardQuery) -> tuple[Standings, str]:
    """Return the standings to show, and any text that was searched for, which the page repeats."""
    typed = "" if asked.entry else asked.name or asked.search
    if text := typed or asked.around:
        matches = reader.search(text, _ROWS_PER_PAGE, asked.cursor)
        # `around` may be an id, so it is repeated only if the names on the page have it anyway.
        if typed or matches.items:
            return matches, text
    return reader.page(_ROWS_PER_PAGE, asked.cursor), ""
