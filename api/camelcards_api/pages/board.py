"""The list of boards, and a board's page."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Connection

from camelcards.boards.boards import list_boards, previous_cursor
from camelcards.boards.periods import Phase, phase_of
from camelcards.boards.races.claim_log import star_times
from camelcards.boards.standings import StandingsReader, open_standings
from camelcards.clock import now
from camelcards.errors import NotFound
from camelcards.projects import Project
from camelcards.schemas.boards import DateOrTime, Standings, load_zone
from camelcards.schemas.names import MAX_NAME_LENGTH, UNSAFE_CHARACTER, Slug, as_player
from camelcards.storage.rows import BoardRow
from camelcards_api.access.auth import BoardViewer, Reader
from camelcards_api.access.security_headers import EMBED_HEADERS, use_headers_if_public
from camelcards_api.pages.render import render
from camelcards_api.pages.star_chart import Chart, star_chart
from camelcards_api.requests.parameters import Cursor
from camelcards_api.response_cache import cached_response
from camelcards_api.responses import absolute_url
from camelcards_api.state import app_state

router = APIRouter()

_BOARDS_PER_PAGE = 50
_ROWS_PER_PAGE = 50
_ROWS_AROUND_A_PLAYER = 7

# A name that is pasted from a spreadsheet brings a tab along.
_SearchText = Annotated[
    str, BeforeValidator(lambda text: UNSAFE_CHARACTER.sub(" ", text).strip()[:MAX_NAME_LENGTH])
]


class BoardQuery(BaseModel):
    """The page's query. Each link on it keeps what it does not change."""

    part: int = Field(1, ge=1, le=2)
    at: DateOrTime | None = None
    around: _SearchText = ""
    search: _SearchText = ""
    cursor: str = ""
    live: bool = True
    embed: bool = False


class BoardView(NamedTuple):
    board: BoardRow
    phase: Phase
    standings: Standings
    # The player whose neighbours are shown. If there is none, names are searched for the text.
    found: str | None
    search_text: str
    previous_cursor: str | None
    chart: Chart | None


def read_view(connection: Connection, project: Project, slug: str, query: BoardQuery) -> BoardView:
    # The page may be on a projector, so a freeze holds for the organiser too.
    project = project.as_reader()
    reader = open_standings(connection, project, slug, query.part, query.at, query.cursor)
    board, (standings, found) = reader.board, _standings_page(reader, query)
    search_text = "" if found else query.search or query.around
    previous_cursor = chart = None
    if standings.items:
        first = standings.items[0].player
        previous_cursor = reader.previous_cursor(first, _ROWS_PER_PAGE, search_text)
    if board.kind == "race":
        start = board.opens_at or board.created_at
        chart = star_chart(start, star_times(connection, project, board), standings.player_count)
    phase = phase_of(board, now())
    return BoardView(board, phase, standings, found, search_text, previous_cursor, chart)


def _standings_page(reader: StandingsReader, query: BoardQuery) -> tuple[Standings, str | None]:
    with suppress(ValueError, NotFound):
        player = as_player(query.around)
        return reader.page_around(player, _ROWS_AROUND_A_PLAYER), player
    if text := query.search or query.around:
        return reader.search(text, _ROWS_PER_PAGE, query.cursor), None
    return reader.page(_ROWS_PER_PAGE, query.cursor), None


@router.get("/boards")
async def boards_page(request: Request, caller: Reader, cursor: Cursor = None) -> Response:
    app = app_state(request)
    page, moment = await app.query(list_boards, caller.project, _BOARDS_PER_PAGE, cursor), now()
    return await render(
        request,
        "boards.html",
        boards=[(board, phase_of(board, moment)) for board in page.items],
        previous_cursor=await app.query(previous_cursor, caller.project, _BOARDS_PER_PAGE, cursor),
        next_cursor=page.next_cursor,
        may_manage=caller.project.may_manage,
    )


@router.get("/boards/{slug}")
async def board_page(
    request: Request, caller: BoardViewer, slug: Slug, query: Annotated[BoardQuery, Query()]
) -> Response:
    if query.embed:
        use_headers_if_public(request, EMBED_HEADERS)

    def link(**changes: object) -> str:
        fields = query.model_copy(update=changes).model_dump(mode="json", exclude_defaults=True)
        return "?" + urlencode({k: int(v) if isinstance(v, bool) else v for k, v in fields.items()})

    async def make() -> Response:
        app = app_state(request)
        # Below the top, a rank is found by counting.
        read = app.scan if query.search or query.around or query.cursor else app.query
        view = await read(read_view, caller.project, slug, query)
        return await render(
            request,
            "board.html",
            **view._asdict(),
            query=query,
            link=link,
            zone=load_zone(view.board.time_zone or "UTC"),
            second=timedelta(seconds=1),
            # Another site may frame the page in the organiser's own browser.
            may_manage=caller.project.may_manage and not query.embed,
            site_url=absolute_url(request, ""),
        )

    return await cached_response(request, caller, make, is_search=bool(query.search))
