"""The organiser's page about one player. Their link and their numbers show only on request."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from camelcards.boards.entries import remove_player
from camelcards.boards.races.organiser_view import get_overview
from camelcards.boards.races.roster import find_racer, rename_player, reset_token
from camelcards.errors import BadRequest, Conflict
from camelcards.schemas.names import Player, Slug, as_player
from camelcards_api.access.auth import Manager
from camelcards_api.access.caller import Caller
from camelcards_api.access.links import SecretRoute, link_of
from camelcards_api.pages.reach import qr_code
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.bodies import SMALL_BODY_BYTES, read_form, text_field

router = APIRouter(prefix="/boards/{slug}/manage/player", route_class=SecretRoute)


@router.get("")
async def player_page(caller: Manager, slug: Slug, player: Player, show: str = "") -> Response:
    return await _page(caller, slug, player, show=show)


@router.post("")
async def player_form(caller: Manager, slug: Slug, player: Player) -> Response:
    async with read_form(caller.request, SMALL_BODY_BYTES, max_files=0) as form:
        button, typed = text_field(form, "button"), text_field(form, "name")
    if button == "remove":
        await caller.write(remove_player, slug, player)
        caller.log(f"Removed a player from the board {slug}")
        return go_to(caller.request, f"/boards/{slug}/manage")
    if button == "reset":
        await caller.write(reset_token, slug, player)
        caller.log(f"Replaced a player's link on the board {slug}")
        return _go_to_player(caller, slug, player=player, show="replaced")
    if button != "rename":
        raise BadRequest("The form has no such button.")
    try:
        new_name = as_player(typed)
    except ValueError as fault:
        return await _page(caller, slug, player, 422, notice=f"A name {fault}.", typed=typed)
    try:
        await caller.write(rename_player, slug, player, new_name)
    except Conflict as refusal:
        return await _page(caller, slug, player, 409, notice=str(refusal), typed=typed)
    return _go_to_player(caller, slug, player=new_name)


def _go_to_player(caller: Caller, slug: str, **query: str) -> Response:
    return go_to(caller.request, f"/boards/{slug}/manage/player?{urlencode(query)}")


async def _page(
    caller: Caller, slug: str, player: str, status: int = 200, show: str = "", **context: str
) -> Response:
    overview = await caller.read(get_overview, slug, player)
    await caller.threads.diagnoser.catch_up(overview.pending_hints)
    link = None
    if show == "link":
        link = link_of(caller.request, await caller.read(find_racer, slug, player)).link
    return await render(
        caller.request,
        "manage_player.html",
        status,
        board=overview.board,
        progress=overview.players[0],
        show=show,
        link=link,
        qr=link and qr_code(link),
        **context,
    )
