"""The organiser's page about one player. Their link and their numbers show only on request."""

from collections.abc import Awaitable
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from camelcards.boards.boards import NoSuchPlayer
from camelcards.boards.races.organiser_view import get_overview
from camelcards.boards.races.roster import find_racer, rename_player
from camelcards.errors import BadRequest, Conflict, Refusal
from camelcards.projects.keys import Caller
from camelcards.schemas.names import Player, Slug
from camelcards.service.delete_entries import remove_player
from camelcards_api.access.audit import audit, player_digest
from camelcards_api.access.auth import Manager
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http.bodies import read_fields
from camelcards_api.http.responses import player_link
from camelcards_api.pages.display_names import names_to_show
from camelcards_api.pages.race_form import read_name
from camelcards_api.pages.render import qr_code, redirect, render_form
from camelcards_api.routes.players import reset_player_link
from camelcards_api.state import app_state

router = APIRouter(prefix="/boards/{slug}/manage/player", route_class=SecretRoute)


@router.get("")
async def player_page(
    request: Request, caller: Manager, slug: Slug, player: Player, show: str = ""
) -> Response:
    return await _unless_missing(request, slug, _page(request, caller, slug, player, show=show))


@router.post("")
async def player_form(request: Request, caller: Manager, slug: Slug, player: Player) -> Response:
    return await _unless_missing(request, slug, _act_on_button(request, caller, slug, player))


async def _unless_missing(request: Request, slug: str, response: Awaitable[Response]) -> Response:
    """Go to the race's page if the name is stale, as it is after a rename and Back."""
    try:
        return await response
    except NoSuchPlayer:
        return redirect(request, f"/boards/{slug}/manage?missing=1")


async def _act_on_button(request: Request, caller: Caller, slug: str, player: str) -> Response:
    app = app_state(request)
    button, typed = (await read_fields(request, "button", "name")).values()
    audit(request, caller, button=button)
    if button == "remove":
        await app.slow_write(remove_player, caller.project, slug, player)
        return redirect(request, f"/boards/{slug}/manage")
    if button == "reset":
        await reset_player_link(request, caller, slug, player)
        return _redirect_to_player(request, slug, player=player, show="replaced")
    if button != "rename":
        raise BadRequest("The form has no such button.")
    try:
        new_name = read_name(typed)
        await app.write(rename_player, caller.project, slug, player, new_name)
    except (BadRequest, Conflict) as refusal:
        return await _page(request, caller, slug, player, refusal, typed=typed)
    audit(request, caller, renamed_to=player_digest(new_name))
    return _redirect_to_player(request, slug, player=new_name)


def _redirect_to_player(request: Request, slug: str, **query: str) -> Response:
    return redirect(request, f"/boards/{slug}/manage/player?{urlencode(query)}")


async def _page(
    request: Request,
    caller: Caller,
    slug: str,
    player: str,
    refusal: Refusal | None = None,
    show: str = "",
    **context: str,
) -> Response:
    app = app_state(request)
    overview = await app.read(get_overview, caller.project, slug, player)
    await app.hints.compute_missing(caller.project.key, overview.pending_hints)
    link = None
    if show == "link":
        link = player_link(request, await app.read(find_racer, caller.project, slug, player)).link
    return await render_form(
        request,
        "manage_player.html",
        refusal,
        board=overview.board,
        progress=overview.players[0],
        name=(await app.read(names_to_show, caller.project.key, player))[player],
        show=show,
        link=link,
        qr=link and qr_code(link),
        **context,
    )
