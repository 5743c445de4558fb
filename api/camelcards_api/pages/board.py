from contextlib import suppress

from fastapi import APIRouter, Response
from pydantic import TypeAdapter, ValidationError

from camelcards.boards.boards import get_board
from camelcards.boards.standings import get_standings
from camelcards.clock import now
from camelcards.errors import NotFound
from camelcards.schemas.names import Player, Slug
from camelcards_api.auth import BoardViewer
from camelcards_api.pages.rendering import render
from camelcards_api.requests.parameters import Cursor, RankedPart

router = APIRouter()

_ROWS_ON_A_PAGE = 50
_ROWS_AROUND_A_PLAYER = 7
_MOST_SUGGESTIONS = 5
_PLAYER: TypeAdapter[str] = TypeAdapter(Player)


@router.get("/boards/{slug}")
async def board_page(
    caller: BoardViewer,
    slug: Slug,
    part: RankedPart = 1,
    around: str = "",
    cursor: Cursor = None,
    live: bool = True,
) -> Response:
    board = await caller.read(get_board, slug)
    standings = found = None
    similar: list[str] = []
    with suppress(ValidationError):
        player = _PLAYER.validate_python(around)
        try:
            standings = await caller.read(
                get_standings, slug, part, _ROWS_AROUND_A_PLAYER, None, player
            )
            found = player
        except NotFound:
            like = await caller.read(get_standings, slug, part, _MOST_SUGGESTIONS, search=player)
            similar = [row.player for row in like.items]
    return await render(
        caller.request,
        "board.html",
        board=board,
        standings=standings
        or await caller.read(get_standings, slug, part, _ROWS_ON_A_PAGE, cursor),
        part=part,
        sought=around.strip(),
        found=found,
        similar=similar,
        live=live,
        cursor=cursor,
        now=now(),
    )
