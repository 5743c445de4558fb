"""The page that erases a player from the project."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from camelcards.boards.boards import boards_entered
from camelcards.errors import BadRequest, Conflict, NotFound, Refusal
from camelcards.projects import Project
from camelcards.projects.keys import Caller
from camelcards.schemas.names import strip_control_characters
from camelcards_api.access.auth import Manager
from camelcards_api.http.bodies import read_fields
from camelcards_api.pages.display_names import names_to_show, players_shown_as, players_shown_like
from camelcards_api.pages.race_form import read_name
from camelcards_api.pages.render import redirect, render, render_form
from camelcards_api.routes.profiles import erase_player
from camelcards_api.state import app_state

router = APIRouter(prefix="/players/erase")


@router.get("")
async def erase_page(
    request: Request, caller: Manager, player: str = "", erased: bool = False
) -> Response:
    return await _page(request, caller, strip_control_characters(player), None, erased)


@router.post("")
async def erase_form(request: Request, caller: Manager) -> Response:
    app = app_state(request)
    typed, listed = (await read_fields(request, "player", "listed")).values()
    try:
        player = read_name(typed)
    except BadRequest as refusal:
        return await _page(request, caller, strip_control_characters(typed), refusal)
    if player != listed and (namesakes := await app.slow_read(_namesakes, caller.project, player)):
        return await _ask_whom(request, caller, namesakes)
    # Two classes may each have a Sam, so the organiser must first have seen the list of boards.
    if player != listed and len(await app.slow_read(boards_entered, caller.project, player)) > 1:
        notice = "This name is on several boards. Nothing is erased yet: is it one person?"
        return await _page(request, caller, player, Conflict("name_taken", notice))
    try:
        await erase_player(request, caller, player)
    except NotFound as refusal:
        if alike := await app.slow_read(players_shown_like, caller.project, player):
            return await _ask_whom(request, caller, alike)
        return await _page(request, caller, player, refusal)
    return redirect(request, "/players/erase?erased=1")


def _namesakes(connection: Connection, project: Project, name: str) -> list[str]:
    """If this is a display name, return the id of each player whom it may mean."""
    players = players_shown_as(connection, project, name)
    return [*players, name] if players and boards_entered(connection, project, name) else players


async def _ask_whom(request: Request, caller: Caller, players: list[str]) -> Response:
    app, project = app_state(request), caller.project
    return await render(
        request,
        "erase_whom.html",
        namesakes={each: await app.slow_read(boards_entered, project, each) for each in players},
        names=await app.read(names_to_show, project.key, *players),
    )


async def _page(
    request: Request, caller: Caller, player: str, refusal: Refusal | None, erased: bool = False
) -> Response:
    app = app_state(request)
    return await render_form(
        request,
        "erase.html",
        refusal,
        player=player,
        name=(await app.read(names_to_show, caller.project.key, player))[player],
        boards=await app.slow_read(boards_entered, caller.project, player),
        erased=erased,
    )
