from fastapi import APIRouter, Request, Response

from camelcards.boards import lookup, managing
from camelcards.resources.boards import Board, BoardChanges, NewBoard
from camelcards.resources.names import Slug
from camelcards.resources.paging import DEFAULT_LIMIT, Page
from camelcards_api.backend import TheBackend
from camelcards_api.openapi import problems
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import Cursor, Limit

router = APIRouter(prefix="/v1/boards", tags=["Leaderboards"])


@router.post("", status_code=201, responses=problems(409, 413), openapi_extra=json_body(NewBoard))
async def create_board(backend: TheBackend, request: Request, response: Response) -> Board:
    """Create a winnings board or a race."""
    board = await backend.write(managing.create_board, await read_json(request, NewBoard))
    response.headers["Location"] = f"/v1/boards/{board.slug}"
    return board


@router.get("", responses=problems())
async def list_boards(
    backend: TheBackend, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Board]:
    """Boards, newest first."""
    return await backend.read(lookup.list_boards, limit, cursor)


@router.get("/{slug}", responses=problems(404))
async def get_board(backend: TheBackend, slug: Slug) -> Board:
    """A board's settings."""
    return await backend.read(lookup.get_board, slug)


@router.patch("/{slug}", responses=problems(404, 413), openapi_extra=json_body(BoardChanges))
async def update_board(backend: TheBackend, request: Request, slug: Slug) -> Board:
    """Change some settings. A new opening time or penalty applies to stars already won."""
    return await backend.write(managing.change_board, slug, await read_json(request, BoardChanges))


@router.delete("/{slug}", status_code=204, responses=problems(404))
async def delete_board(backend: TheBackend, slug: Slug) -> None:
    """Delete a board. Its jobs stay, as ordinary ones."""
    await backend.write(managing.delete_board, slug)
