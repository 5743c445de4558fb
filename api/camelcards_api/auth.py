"""Who may call. Each route declares one of the types at the end, and receives the caller."""

import base64
import hashlib
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials
from fastapi.security.http import HTTPBase

from camelcards.boards.boards import is_public
from camelcards.errors import Forbidden, Unauthorized
from camelcards.schemas.names import is_slug
from camelcards_api.caller import Caller
from camelcards_api.site import site_of

# Unlike HTTPBasic, this leaves a user name alone, which may be anything.
read_credentials = HTTPBase(scheme="bearer", scheme_name="apiKey", auto_error=False)
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(read_credentials)]


async def key_holder(request: Request, credentials: Credentials) -> Caller:
    site, keys = site_of(request), request.app.state.runtime.settings.api_keys
    if not keys:
        site.check_host(request)
    if site.is_cross_site(request):
        raise Forbidden(
            "cross_site_request",
            "Pages of other sites may not use this service."
            " If this is its own page behind a proxy, set CAMELCARDS_PUBLIC_URL.",
        )
    if not keys:
        return Caller(request, "anonymous")
    # Hashes are compared, so the time taken tells nothing about a key.
    offered = _hash(_key_in(credentials))
    if offered not in (_hash(key.encode()) for key in keys):
        raise Unauthorized
    return Caller(request, offered)


async def _board_viewer(request: Request, credentials: Credentials) -> Caller:
    try:
        return await key_holder(request, credentials)
    except Unauthorized:
        stranger, slug = Caller(request, "stranger"), request.path_params["slug"]
        if is_slug(slug) and await stranger.read(is_public, slug):
            return stranger
        raise


async def _anyone(request: Request) -> Caller:
    return Caller(request, "stranger")


def _key_in(credentials: HTTPAuthorizationCredentials | None) -> bytes:
    if credentials and credentials.scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials.credentials).partition(b":")[2]
    if credentials and credentials.scheme.lower() == "bearer":
        return credentials.credentials.strip().encode()
    return b""


def _hash(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


KeyHolder = Annotated[Caller, Depends(key_holder)]
BoardViewer = Annotated[Caller, Depends(_board_viewer)]
Anyone = Annotated[Caller, Depends(_anyone)]
