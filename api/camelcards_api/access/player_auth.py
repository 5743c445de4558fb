"""A player holds a token, never a key. Only the routes that declare a type from here take one."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from camelcards.errors import NotFound, Refusal, Unauthorized
from camelcards_api.access.auth import stranger
from camelcards_api.access.player_caller import PlayerCaller

_read_token = HTTPBearer(scheme_name="playerToken", auto_error=False)


class _NoSuchToken(Unauthorized):
    def __init__(self) -> None:
        advice = "Send a player's token as 'Authorization: Bearer TOKEN'. An old one is void."
        Refusal.__init__(self, "unauthorized", advice)


async def _by_header(
    request: Request, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_read_token)]
) -> PlayerCaller:
    token = sent.credentials.strip() if sent else ""
    if not (owner := await stranger(request).threads.token_owner(token)):
        raise _NoSuchToken
    return PlayerCaller(request, owner)


async def _by_link(request: Request, token: str) -> PlayerCaller:
    if not (owner := await stranger(request).threads.token_owner(token)):
        raise NotFound("This link is mistyped, or has been replaced. Ask the organiser for yours.")
    return PlayerCaller(request, owner)


TokenHolder = Annotated[PlayerCaller, Depends(_by_header)]
LinkHolder = Annotated[PlayerCaller, Depends(_by_link)]
