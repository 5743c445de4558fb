"""The form that sets up a race. It shares its address with any board that is called `new`."""

import secrets
from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.routing import Match
from starlette.types import Scope

from camelcards.boards.boards import create_board
from camelcards.boards.races.class_list import read_class_list
from camelcards.errors import (
    BacklogFull,
    BadRequest,
    Conflict,
    Forbidden,
    Refusal,
    Unavailable,
)
from camelcards.schemas.boards import NewBoard
from camelcards.service.enrol import enrol
from camelcards.storage.rows import BoardRow
from camelcards_api import problems
from camelcards_api.access.auth import Credentials, Manager, identify, stranger
from camelcards_api.access.caller import Caller
from camelcards_api.audience import Audience
from camelcards_api.pages.manage import MAX_LIST_BYTES, after_adding
from camelcards_api.pages.race_form import DEFAULTS, read_race
from camelcards_api.pages.reach import obstacles
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.bodies import read_form, text_field


class _WithoutAQuery(APIRoute):
    """With one, as in `/boards/new?part=1`, the address is left to the board."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return (Match.NONE, {}) if scope["query_string"] else super().matches(scope)


router = APIRouter(prefix="/boards/new", route_class=_WithoutAQuery)


async def _manager_or_viewer_of_new(request: Request, credentials: Credentials) -> Caller:
    try:
        caller = await identify(request, credentials)
    except Refusal:
        if not await _namesake(caller := stranger(request)):
            raise
    if not (caller.project.may_manage or await _namesake(caller)):
        raise Forbidden("insufficient_scope", "This needs a key with the scope manage.")
    return caller


async def _namesake(caller: Caller) -> BoardRow | None:
    audience: Audience = caller.request.app.state.audience
    board = await audience.board(caller.request, "new")
    return board if board and (board.public or board.project_key == caller.project.key) else None


@router.get("")
async def new_race_page(caller: Annotated[Caller, Depends(_manager_or_viewer_of_new)]) -> Response:
    if not caller.project.may_manage:
        return go_to(caller.request, "/boards/new?part=1")
    return await _form(caller, DEFAULTS | {"ticket": secrets.token_hex(3)})


@router.post("")
async def new_race_form(caller: Manager) -> Response:
    async with read_form(caller.request, MAX_LIST_BYTES, max_files=0) as form:
        sent = {name: text_field(form, name) for name in DEFAULTS}
    try:
        race, class_list = read_race(sent), read_class_list(sent["players"])
        await _create(caller, race, may_exist=not sent["slug"].strip())
        await caller.run(enrol, race.slug, class_list.names)
    except (BadRequest, Conflict, BacklogFull, Unavailable) as refusal:
        return await _form(caller, sent, refusal)
    return after_adding(caller, race.slug, class_list)


async def _create(caller: Caller, race: NewBoard, may_exist: bool) -> None:
    try:
        await caller.write(create_board, race)
    except Conflict:
        if not may_exist:
            raise


async def _form(
    caller: Caller, sent: Mapping[str, str], refusal: Refusal | None = None
) -> Response:
    response = await render(
        caller.request,
        "new_race.html",
        problems.describe(refusal).status if refusal else 200,
        sent=sent,
        notice=refusal,
        namesake=await _namesake(caller),
        obstacles=await obstacles(caller.request),
    )
    # So that Back brings a new ticket.
    response.headers["Cache-Control"] = "no-store"
    return response
