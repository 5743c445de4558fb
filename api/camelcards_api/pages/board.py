from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from camelcards.boards.boards import list_boards, previous_cursor
from camelcards.boards.periods import phase_of
from camelcards.clock import now
from camelcards.schemas.boards import load_zone
from camelcards.schemas.names import Slug
from camelcards_api.access.auth import BoardViewer, Reader
from camelcards_api.access.headers import FRAMABLE_ANYWHERE, use_if_public
from camelcards_api.access.links import address_of
from camelcards_api.audience import shared_reply
from camelcards_api.pages.board_view import Asked, read_view
from camelcards_api.pages.rendering import render
from camelcards_api.requests.parameters import Cursor

router = APIRouter()

_BOARDS_ON_A_PAGE = 50


@router.get("/boards")
async def boards_page(caller: Reader, cursor: Cursor = None) -> Response:
    page, moment = await caller.read(list_boards, _BOARDS_ON_A_PAGE, cursor), now()
    return await render(
        caller.request,
        "boards.html",
        boards=[(board, phase_of(board, moment)) for board in page.items],
        previous_cursor=await caller.read(previous_cursor, _BOARDS_ON_A_PAGE, cursor),
        next_cursor=page.next_cursor,
        organises=caller.project.may_manage,
    )


@router.get("/boards/{slug}")
async def board_page(caller: BoardViewer, slug: Slug, asked: Annotated[Asked, Query()]) -> Response:
    request = caller.request
    if asked.embed:
        use_if_public(request, FRAMABLE_ANYWHERE)

    def link(**changes: object) -> str:
        query = asked.model_copy(update=changes).model_dump(mode="json", exclude_defaults=True)
        return "?" + urlencode({k: int(v) if isinstance(v, bool) else v for k, v in query.items()})

    async def make() -> Response:
        view = await caller.read(read_view, slug, asked)
        return await render(
            request,
            "board.html",
            **view._asdict(),
            asked=asked,
            link=link,
            zone=load_zone(view.board.time_zone or "UTC"),
            second=timedelta(seconds=1),
            # Another site may frame the page in the organiser's own browser.
            organises=caller.project.may_manage and not asked.embed,
            site_url=address_of(request, ""),
        )

    return await shared_reply(caller, make)
