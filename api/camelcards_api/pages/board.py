"""The list of boards, a board's page, and the way from there to a player's entries."""

from datetime import timedelta
from functools import partial
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import NoSuchPlayer, find_board, list_boards, previous_cursor
from camelcards.boards.kinds import kind_of
from camelcards.boards.periods import first_day, phase_of
from camelcards.boards.standings import player_of_entry
from camelcards.infra.clock import now
from camelcards.projects.keys import Caller
from camelcards.schemas.names import Slug
from camelcards_api.access.auth import BoardViewer, Reader
from camelcards_api.access.security_headers import EMBED_HEADERS, use_headers_if_public
from camelcards_api.concurrency.response_cache import cached_response
from camelcards_api.http.parameters import Cursor
from camelcards_api.http.responses import absolute_url
from camelcards_api.pages.board_view import BoardQuery, EntryKey, read_view
from camelcards_api.pages.render import redirect, render
from camelcards_api.state import app_state

router = APIRouter()

_BOARDS_PER_PAGE = 50


@router.get("/boards")
async def boards_page(request: Request, caller: Reader, cursor: Cursor = None) -> Response:
    app = app_state(request)
    page, moment = await app.read(list_boards, caller.project, _BOARDS_PER_PAGE, cursor), now()
    return await render(
        request,
        "boards.html",
        boards=[(board, phase_of(board, moment)) for board in page.items],
        previous_cursor=await app.read(previous_cursor, caller.project, _BOARDS_PER_PAGE, cursor),
        next_cursor=page.next_cursor,
        may_manage=caller.project.may_manage,
    )


@router.get("/boards/{slug}")
async def board_page(
    request: Request, caller: BoardViewer, slug: Slug, query: Annotated[BoardQuery, Query()]
) -> Response:
    if query.embed:
        use_headers_if_public(request, EMBED_HEADERS)

    async def make() -> Response:
        app = app_state(request)
        read = app.slow_read if query.search or query.name or query.around else app.read
        view = await read(read_view, caller.project, slug, query)
        return await render(
            request,
            "board.html",
            **view._asdict(),
            ranks_each_part=kind_of(view.board).ranks_each_part,
            scopes=caller.scopes,
            day_of=partial(first_day, view.board),
            second=timedelta(seconds=1),
            # Another site may frame the page in the organiser's own browser.
            may_manage=caller.project.may_manage and not query.embed,
            may_list_entries=_may_list_entries(caller, view.board) and not query.embed,
            join_address=absolute_url(request, "/join").partition("://")[2],
        )

    return await cached_response(request, caller, make, is_search=bool(query.search))


@router.get("/boards/{slug}/entries/{entry}")
async def entries_of_player(
    request: Request, caller: Reader, slug: Slug, entry: EntryKey
) -> Response:
    """Redirect to a player's entries, so that the board's page need not hold their id."""

    def find_address(connection: Connection) -> str:
        board = find_board(connection, caller.project, slug)
        is_allowed = _may_list_entries(caller, board)
        if not (is_allowed and (player := player_of_entry(connection, board, entry))):
            raise NoSuchPlayer
        if kind_of(board).issues_inputs:  # The list of jobs leaves those out.
            return f"/boards/{slug}/manage/player?" + urlencode({"player": player})
        return "/jobs?" + urlencode({"board": slug, "player": player})

    return redirect(request, await app_state(request).read(find_address))


def _may_list_entries(caller: Caller, board: BoardRow) -> bool:
    """The jobs of inputs that a board issued are hidden without `manage`."""
    return ("manage" if kind_of(board).issues_inputs else "read") in caller.scopes
