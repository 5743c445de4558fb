"""The page that erases a player from the project."""

from fastapi import APIRouter, Request, Response

from camelcards.schemas.names import as_player, strip_control_characters
from camelcards_api.access.auth import Manager
from camelcards_api.http.bodies import SMALL_BODY_BYTES, read_form, text_field
from camelcards_api.pages.display_names import names_to_show
from camelcards_api.pages.render import redirect, render
from camelcards_api.player_actions import erase
from camelcards_api.state import app_state

router = APIRouter(prefix="/players/erase")


@router.get("")
async def erase_page(
    request: Request, caller: Manager, player: str = "", erased: bool = False
) -> Response:
    player = strip_control_characters(player)
    names = await app_state(request).read(names_to_show, caller.project.key, player)
    return await render(
        request, "erase.html", player=player, name=names[player], erased=erased, notice=None
    )


@router.post("")
async def erase_form(request: Request, caller: Manager) -> Response:
    async with read_form(request, SMALL_BODY_BYTES, max_files=0) as form:
        typed = text_field(form, "player")
    try:
        player = as_player(typed)
    except ValueError as fault:
        return await _refuse(request, 422, typed, f"A name {fault}.")
    if not await erase(app_state(request), caller, player):
        notice = (
            f"Nobody has the name “{player}”. Either an earlier attempt erased them,"
            " or it is mistyped: case and accents count."
        )
        return await _refuse(request, 404, typed, notice)
    return redirect(request, "/players/erase?erased=1")


async def _refuse(request: Request, status: int, typed: str, notice: str) -> Response:
    return await render(
        request, "erase.html", status, player=typed, name=typed, erased=False, notice=notice
    )
