"""Players' links, and how they are kept secret."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from camelcards.boards.races.roster import Racer
from camelcards.schemas.players import PlayerLink
from camelcards_api.access.headers import UNLISTED
from camelcards_api.access.site import site_of


def address_of(request: Request, path: str) -> str:
    """In full, to be opened on another device."""
    return (site_of(request).url or str(request.base_url).rstrip("/")) + path


def link_of(request: Request, racer: Racer) -> PlayerLink:
    link = address_of(request, f"/play/{racer.token}")
    return PlayerLink(player=racer.player, token=racer.token, link=link)


class SecretRoute(APIRoute):
    """Its address or its reply holds a token. Even a refusal is kept from caches and `Referer`."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["no_store"] = True
        if "token" in scope["path_params"]:
            scope["state"]["default_headers"] = UNLISTED
        await super().handle(scope, receive, send)
