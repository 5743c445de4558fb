"""The page for joining a race with its code."""

import secrets
from datetime import timedelta

from fastapi import APIRouter, Request, Response

from camelcards.boards.boards import board_with_code
from camelcards.boards.periods import phase_of
from camelcards.boards.races.roster import TokenOwner, token_owners
from camelcards.boards.races.tokens import as_join_code, token_from
from camelcards.errors import Conflict, Refusal
from camelcards.infra.clock import now
from camelcards.schemas.names import as_player, normalized_name
from camelcards.service.enrol import join_submission
from camelcards_api.access.auth import Anyone
from camelcards_api.access.security_headers import SecretRoute
from camelcards_api.http import problems
from camelcards_api.http.bodies import read_fields
from camelcards_api.http.responses import set_token_cookie
from camelcards_api.pages.display_names import names_to_show
from camelcards_api.pages.render import redirect, render
from camelcards_api.state import AppState, app_state

router = APIRouter(prefix="/join", route_class=SecretRoute)

# A player who joined by code has no printed link. The cookie leads them back to their page.
_COOKIE = "camelcards_player"
_COOKIE_LIFETIME = timedelta(hours=12)
_TICKET_BYTES = 16
# The usual advice, to add an initial, would enter a player from the class list a second time.
_NAME_TAKEN = (
    "Someone has that name. If that is you, ask the organiser for your link."
    " If not, add a surname or an initial."
)


@router.get("")
async def join_page(request: Request, _: Anyone, code: str = "") -> Response:
    return await _page(request, 200, code=code[:100], player="", notice=None)


@router.post("")
async def join_form(request: Request, _: Anyone) -> Response:
    app = app_state(request)
    app.site.refuse_cross_site(request)
    form = await read_fields(request, "code", "player", "ticket", "someone_else")
    code, player, ticket, is_someone_else = form.values()
    try:
        name = as_player(player)
    except ValueError as fault:
        return await _page(request, 422, code=code, player=player, notice=f"Your name {fault}.")
    returning = await _returning_player(request)
    if returning and returning.board.join_code == as_join_code(code):
        if normalized_name(name) == normalized_name(returning.racer.player):
            return redirect(request, f"/play/{returning.racer.token}")
        # They may share the computer, so they are asked and not refused.
        if not is_someone_else:
            return await _page(request, 409, code=code, player=player, notice=None, asking=True)
    try:
        token = await _join_once(app, code, name, ticket)
    except Refusal as refusal:
        problem = problems.describe(refusal)
        notice = _NAME_TAKEN if problem.code == "name_taken" else str(refusal)
        return await _page(request, problem.status, code=code, player=player, notice=notice)
    response = redirect(request, f"/play/{token}")
    set_token_cookie(request, response, _COOKIE, token, _COOKIE_LIFETIME, f"{app.site.root}/join")
    return response


async def _join_once(app: AppState, code: str, player: str, ticket: str) -> str:
    """Join, and return the token. The form's ticket decides it, so a double click joins once."""
    if len(ticket) < 2 * _TICKET_BYTES:
        ticket = secrets.token_hex(_TICKET_BYTES)
    token = token_from(f"{ticket} {code} {player}")
    try:
        if not await app.batcher.run(token_owners, token):
            await app.submit(await app.read(join_submission, code, player, token))
    except Conflict:
        if not await app.batcher.run(token_owners, token):
            raise
    return token


async def _returning_player(request: Request) -> TokenOwner | None:
    return await app_state(request).batcher.run(token_owners, request.cookies.get(_COOKIE, ""))


async def _page(request: Request, status: int, code: str, **context: object) -> Response:
    app = app_state(request)
    if returning := await _returning_player(request):
        racer, board = returning
        wanted = await app.read(board_with_code, code) or board
        context["is_earlier"] = wanted.key != board.key or phase_of(board, now()).window == "closed"
        context["names"] = await app.read(names_to_show, board.project_key, racer.player)
    return await render(
        request,
        "join.html",
        status,
        ticket=secrets.token_hex(_TICKET_BYTES),
        code=code,
        returning=returning,
        **context,
    )
