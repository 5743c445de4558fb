from fastapi import APIRouter, Response

from camelcards.boards import boards
from camelcards.schemas.boards import Board, BoardChanges, NewBoard
from camelcards.schemas.names import Slug
from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards_api.access.auth import Manager, Reader
from camelcards_api.access.site import site_of
from camelcards_api.openapi import problems
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import Cursor, Limit

router = APIRouter(prefix="/v1/boards", tags=["Leaderboards"])


@router.post("", status_code=201, responses=problems(409, 413), openapi_extra=json_body(NewBoard))
async def create_board(caller: Manager, response: Response) -> Board:
    """Create a winnings board or a race."""
    board = await caller.write(boards.create_board, await read_json(caller.request, NewBoard))
    response.headers["Location"] = f"{site_of(caller.request).url}/v1/boards/{board.slug}"
    return board


@router.get("", responses=problems())
async def list_boards(
    caller: Reader, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Board]:
    """Boards, newest first."""
    return await caller.read(boards.list_boards, limit, cursor)


@router.get("/{slug}", responses=problems(404))
async def get_board(caller: Reader, slug: Slug) -> Board:
    """A board's settings."""
    return await caller.read(boards.get_board, slug)


@router.patch("/{slug}", responses=problems(404, 413), openapi_extra=json_body(BoardChanges))
async def update_board(caller: Manager, slug: Slug) -> Board:
    """Change some settings. A new opening time or penalty applies to stars already won."""
    return await caller.write(
        boards.change_board, slug, await read_json(caller.request, BoardChanges)
    )


@router.delete("/{slug}", status_code=204, responses=problems(404))
async def delete_board(caller: Manager, slug: Slug) -> None:
    """Delete a board. Its jobs stay, as ordinary ones."""
    await caller.write(boards.delete_board, slug)
    caller.log(f"Deleted the board {slug}")
