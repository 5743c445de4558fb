"""Who may call. Each route declares one of the types at the end, and receives the caller."""

import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials
from fastapi.security.http import HTTPBase

from camelcards.errors import Forbidden, Unauthorized
from camelcards.projects import DEFAULT_PROJECT
from camelcards.projects.keys import Grant, Scope, hash_secret
from camelcards.schemas.names import is_slug
from camelcards_api.access.caller import Caller
from camelcards_api.access.keyring import Keyring
from camelcards_api.access.site import site_of
from camelcards_api.audience import Audience

SESSION_COOKIE = "camelcards_session"
_KEYLESS = Grant.of("a caller without a key", DEFAULT_PROJECT.key, ["manage"])
_NO_PROJECT = 0

# Unlike HTTPBasic, this leaves a user name alone, which may be anything.
read_credentials = HTTPBase(scheme="bearer", scheme_name="apiKey", auto_error=False)
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(read_credentials)]


async def identify(request: Request, credentials: Credentials) -> Caller:
    keyring: Keyring = request.app.state.keyring
    key, token = _key_in(credentials), request.cookies.get(SESSION_COOKIE)
    site_of(request).refuse_cross_site(request)
    if not await keyring.needs_keys(key):
        site_of(request).check_host(request)
        return Caller(request, _KEYLESS)
    if key or token:
        request.state.no_store = True
    if key and (grant := await keyring.grant(hash_secret(key))):
        return Caller(request, grant, hash_secret(key))
    # Also beside a wrong key: a browser goes on sending a password that it once was given.
    key_hash = token and await keyring.key_hash_of_session(token)
    if key_hash and (grant := await keyring.grant(key_hash)):
        request.state.signed_in = True
        return Caller(request, grant, key_hash)
    raise Unauthorized


def stranger(request: Request, project_key: int = _NO_PROJECT) -> Caller:
    """Someone without a key, in the project of the board that they may see, or in none."""
    return Caller(request, Grant.of("a stranger", project_key, []))


def _with_one_of(*scopes: Scope) -> Callable[[Request, Credentials], Awaitable[Caller]]:
    async def admit(request: Request, credentials: Credentials) -> Caller:
        caller = await identify(request, credentials)
        if caller.grant.scopes.isdisjoint(scopes):
            needed = " or ".join(scopes)
            raise Forbidden("insufficient_scope", f"This needs a key with the scope {needed}.")
        return caller

    return admit


_reader = _with_one_of("read")


async def _board_viewer(request: Request, credentials: Credentials) -> Caller:
    audience: Audience = request.app.state.audience
    slug = request.path_params["slug"]
    board = request.state.board = await audience.board(request, slug) if is_slug(slug) else None
    owner = board.project_key if board and board.public else None
    try:
        caller = await _reader(request, credentials)
    except (Unauthorized, Forbidden):
        if owner is None:
            raise
        if not await request.app.state.keyring.needs_keys():
            site_of(request).check_host(request)
        return stranger(request, owner)
    return caller if owner in (None, caller.project.key) else stranger(request, owner)


async def _anyone(request: Request) -> Caller:
    return stranger(request)


def _key_in(credentials: HTTPAuthorizationCredentials | None) -> str | None:
    if credentials and credentials.scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials.credentials).partition(b":")[2].decode()
    if credentials and credentials.scheme.lower() == "bearer":
        return credentials.credentials.strip()
    return None


Submitter = Annotated[Caller, Depends(_with_one_of("submit"))]
# For one job or batch by its id, which whoever sent it knows.
Follower = Annotated[Caller, Depends(_with_one_of("read", "submit"))]
Reader = Annotated[Caller, Depends(_reader)]
Manager = Annotated[Caller, Depends(_with_one_of("manage"))]
Monitor = Annotated[Caller, Depends(_with_one_of("metrics"))]
# A reader, or on a public board anyone at all.
BoardViewer = Annotated[Caller, Depends(_board_viewer)]
Anyone = Annotated[Caller, Depends(_anyone)]
