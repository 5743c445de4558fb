"""Authentication. Each route declares one of the types at the end, and receives the caller."""

import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.security.http import HTTPBase

from camelcards.boards.boards import boards_by_slug
from camelcards.boards.races.roster import TokenOwner, token_owners
from camelcards.errors import Forbidden, NotFound, Refusal, Unauthorized
from camelcards.projects import DEFAULT_PROJECT
from camelcards.projects.keys import Caller, Scope, hash_secret
from camelcards.schemas.names import is_slug
from camelcards.schemas.players import DEAD_LINK
from camelcards_api.access.audit import audit
from camelcards_api.state import app_state

SESSION_COOKIE = "camelcards_session"
_KEYLESS = Caller.of(
    "a caller without a key in the project default", DEFAULT_PROJECT.key, ["manage", "metrics"]
)
_NO_PROJECT = 0

# HTTPBasic would validate the user name, and we allow any.
read_credentials = HTTPBase(scheme="bearer", scheme_name="apiKey", auto_error=False)
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(read_credentials)]
# The same header. Its scheme's name tells `openapi.py` which routes can do without it.
OPTIONAL_KEY = "optionalApiKey"
_read_optional = HTTPBase(scheme="bearer", scheme_name=OPTIONAL_KEY, auto_error=False)
_OptionalCredentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_read_optional)]
_read_token = HTTPBearer(scheme_name="playerToken", auto_error=False)


async def authenticate(request: Request, credentials: Credentials) -> Caller:
    app, key, token = app_state(request), _key_in(credentials), request.cookies.get(SESSION_COOKIE)
    app.site.refuse_cross_site(request)
    if not await app.keys.needs_keys(key):
        app.site.check_host(request)
        return _KEYLESS
    if key or token:
        request.state.no_store = True
    if key and (caller := await app.keys.find_caller(hash_secret(key))):
        return caller
    # Tried even after a wrong key, because a browser keeps sending an old password.
    if token and (caller := await app.keys.find_session_caller(token)):
        request.state.signed_in = True
        return caller
    raise Unauthorized


def anonymous(project_key: int = _NO_PROJECT) -> Caller:
    """Return a caller with no scopes, in the project of a public board or in none."""
    return Caller.of("an anonymous caller", project_key, [])


def _require_scope(*scopes: Scope) -> Callable[[Request, Credentials], Awaitable[Caller]]:
    async def authorize(request: Request, credentials: Credentials) -> Caller:
        caller = await authenticate(request, credentials)
        if scopes == ("manage",) and request.method != "GET":
            audit(request, caller)
        if caller.scopes.isdisjoint(scopes):
            needed = " or ".join(scopes)
            raise Forbidden("insufficient_scope", f"This needs a key with the scope {needed}.")
        # The limits on uploads are counted by project.
        request.state.project_key = caller.project.key
        return caller

    return authorize


_reader = _require_scope("read")


async def _board_viewer(request: Request, credentials: _OptionalCredentials) -> Caller:
    """Admit a reader. On a public board, admit anyone else too, as an anonymous caller."""
    app, slug = app_state(request), request.path_params["slug"]
    found = await app.read(boards_by_slug, [slug]) if is_slug(slug) else {}
    board = request.state.board = found.get(slug)
    owner = board.project_key if board and board.public else None
    try:
        caller = await _reader(request, credentials)
    except (Unauthorized, Forbidden):
        if owner is None:
            raise
        if not await app.keys.needs_keys():
            app.site.check_host(request)
        return anonymous(owner)
    return caller if owner in (None, caller.project.key) else anonymous(owner)


async def _anyone() -> Caller:
    return anonymous()


def _key_in(credentials: HTTPAuthorizationCredentials | None) -> str | None:
    if credentials and credentials.scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials.credentials).partition(b":")[2].decode()
    if credentials and credentials.scheme.lower() == "bearer":
        return credentials.credentials.strip()
    return None


class _UnknownToken(Unauthorized):
    def __init__(self) -> None:
        advice = "Send a player's token as 'Authorization: Bearer TOKEN'. An old one is void."
        Refusal.__init__(self, "unauthorized", advice)


async def _player_by_header(
    request: Request, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_read_token)]
) -> TokenOwner:
    token = sent.credentials.strip() if sent else ""
    if player := await app_state(request).batcher.run(token_owners, token):
        return player
    raise _UnknownToken


async def _player_by_link(request: Request, token: str) -> TokenOwner:
    if player := await app_state(request).batcher.run(token_owners, token):
        return player
    raise NotFound(DEAD_LINK)


Submitter = Annotated[Caller, Depends(_require_scope("submit"))]
Reader = Annotated[Caller, Depends(_reader)]
# For one job or batch by its id, which its submitter knows.
ReaderOrSubmitter = Annotated[Caller, Depends(_require_scope("read", "submit"))]
Manager = Annotated[Caller, Depends(_require_scope("manage"))]
Monitor = Annotated[Caller, Depends(_require_scope("metrics"))]
# A reader, or anyone if the board is public.
BoardViewer = Annotated[Caller, Depends(_board_viewer)]
Anyone = Annotated[Caller, Depends(_anyone)]
# A player has a token, never a key. Only routes that declare one of these accept a token.
PlayerByToken = Annotated[TokenOwner, Depends(_player_by_header)]
PlayerByLink = Annotated[TokenOwner, Depends(_player_by_link)]
