"""What happens around every request: the door is kept, and protective headers are added."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from camelcards.errors import Refusal
from camelcards_api.access import Doorkeeper

_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]
_OWN_ASSETS_ONLY = (
    b"content-security-policy",
    b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none';"
    b" object-src 'none'",
)
# Swagger UI comes from a CDN and starts from an inline script.
_NO_FRAMING = (b"content-security-policy", b"frame-ancestors 'none'")


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        doorkeeper: Doorkeeper,
        on_refusal: Callable[[Request, Exception], Awaitable[Response]],
    ) -> None:
        self._app = app
        self._doorkeeper = doorkeeper
        self._on_refusal = on_refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        policy = _NO_FRAMING if scope["path"] == "/docs" else _OWN_ASSETS_ONLY

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, policy]
            await send(message)

        request, respond = Request(scope), self._app
        try:
            request.state.caller = await self._doorkeeper.admit(request)
        except Refusal as refusal:
            respond = await self._on_refusal(request, refusal)
        if scope["method"] == "HEAD":
            # A copy, so that the server still knows to leave the body out.
            scope = {**scope, "method": "GET"}
        await respond(scope, receive, send_with_headers)
