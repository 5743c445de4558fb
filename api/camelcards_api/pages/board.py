from contextlib import suppress

from fastapi import APIRouter, Response
from pydantic import TypeAdapter, ValidationError

from camelcards.boards.lookup import get_board
from camelcards.boards.standings import get_standings, players_like
from camelcards.errors import NotFound
from camelcards.resources.names import Player, Slug
from camelcards.storage.columns import now
from camelcards_api.backend import TheBackend
from camelcards_api.pages.rendering import render
from camelcards_api.requests.parameters import Cursor, RankedPart

router = APIRouter()

_ROWS_ON_A_PAGE = 50
_ROWS_AROUND_A_PLAYER = 7
_MOST_SUGGESTIONS = 5
_PLAYER: TypeAdapter[str] = TypeAdapter(Player)


@router.get("/boards/{slug}")
async def board_page(
    backend: TheBackend,
    slug: Slug,
    part: RankedPart = 1,
    around: str = "",
    cursor: Cursor = None,
    live: bool = True,
) -> Response:
    board = await backend.read(get_board, slug)
    standings = found = None
    similar: list[str] = []
    with suppress(ValidationError):
        player = _PLAYER.validate_python(around)
        try:
            standings = await backend.read(
                get_standings, slug, part, _ROWS_AROUND_A_PLAYER, None, player
            )
            found = player
        except NotFound:
            similar = await backend.read(players_like, slug, player, _MOST_SUGGESTIONS)
    return await render(
        "board.html",
        board=board,
        standings=standings
        or await backend.read(get_standings, slug, part, _ROWS_ON_A_PAGE, cursor),
        part=part,
        sought=around.strip(),
        found=found,
        similar=similar,
        live=live,
        cursor=cursor,
        now=now(),
    )
