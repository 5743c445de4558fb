"""The way into a race for someone who has only its code."""

import secrets

from fastapi import APIRouter, Response

from camelcards.boards.races.tokens import token_from
from camelcards.errors import Conflict, Refusal
from camelcards.schemas.names import as_player
from camelcards_api import problems
from camelcards_api.access.auth import Anyone
from camelcards_api.access.caller import Caller
from camelcards_api.access.links import SecretRoute
from camelcards_api.access.player_caller import join
from camelcards_api.access.site import site_of
from camelcards_api.pages.rendering import go_to, render
from camelcards_api.requests.bodies import SMALL_BODY_BYTES, read_form, text_field

router = APIRouter(prefix="/join", route_class=SecretRoute)

# Whoever joined by code has no slip. This brings them back after they have closed the tab.
_COOKIE = "camelcards_player"
_COOKIE_SECONDS = 12 * 3600
_TICKET_BYTES = 16
# Someone on the class list who added an initial would be in the race twice.
_NAME_TAKEN = (
    "Someone in this race has that name. If that is you, ask the organiser for your link."
    " If not, add a surname or an initial."
)


@router.get("")
async def join_page(caller: Anyone, code: str = "") -> Response:
    return await _page(caller, 200, code=code[:100], player="", notice=None)


@router.post("")
async def join_form(caller: Anyone) -> Response:
    request, site = caller.request, site_of(caller.request)
    site.refuse_cross_site(request)
    async with read_form(request, SMALL_BODY_BYTES, max_files=0) as form:
        code, player, ticket = (text_field(form, name) for name in ("code", "player", "ticket"))
    try:
        name = as_player(player)
    except ValueError as fault:
        return await _page(caller, 422, code=code, player=player, notice=f"Your name {fault}.")
    try:
        token = await _join_once(caller, code, name, ticket)
    except Refusal as refusal:
        problem = problems.describe(refusal)
        notice = _NAME_TAKEN if problem.code == "name_taken" else str(refusal)
        return await _page(caller, problem.status, code=code, player=player, notice=notice)
    response = go_to(request, f"/play/{token}")
    response.set_cookie(
        _COOKIE,
        token,
        max_age=_COOKIE_SECONDS,
        path=f"{site.root}/join",
        secure=request.headers.get("origin", site.url).startswith("https:"),
        httponly=True,
    )
    return response


async def _join_once(caller: Caller, code: str, player: str, ticket: str) -> str:
    """The token follows from the form's ticket, so a double click does not find its name taken."""
    if len(ticket) < 2 * _TICKET_BYTES:
        ticket = secrets.token_hex(_TICKET_BYTES)
    token = token_from(f"{ticket} {code} {player}")
    try:
        if not await caller.threads.token_owner(token):
            await join(caller, code, player, token)
    except Conflict:
        if not await caller.threads.token_owner(token):
            raise
    return token


async def _page(caller: Caller, status: int, **context: str | None) -> Response:
    return await render(
        caller.request,
        "join.html",
        status,
        ticket=secrets.token_hex(_TICKET_BYTES),
        returning=await caller.threads.token_owner(caller.request.cookies.get(_COOKIE, "")),
        **context,
    )
