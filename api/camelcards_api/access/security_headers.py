"""Security headers: strict by default, and relaxed for public boards."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

_POLICY = b"default-src 'self'; base-uri 'none'; form-action 'self'; object-src 'none'"

# A response's own headers take precedence.
DEFAULT_HEADERS = {
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"content-security-policy": _POLICY + b"; frame-ancestors 'none'",
}
SECRET_URL_HEADERS = DEFAULT_HEADERS | {
    b"referrer-policy": b"no-referrer",
    b"x-robots-tag": b"noindex",
}
CORS_HEADERS = DEFAULT_HEADERS | {
    b"cross-origin-resource-policy": b"cross-origin",
    b"access-control-allow-origin": b"*",
    b"access-control-expose-headers": b"Content-Disposition",
}
# No frame-ancestors at all, since `*` would leave out a page that is opened from a file.
EMBED_HEADERS = DEFAULT_HEADERS | {
    b"cross-origin-resource-policy": b"cross-origin",
    b"content-security-policy": _POLICY,
}


def use_headers_if_public(request: Request, headers: dict[bytes, bytes]) -> None:
    """Relax a `BoardViewer`'s headers if the board is public. Its errors get them too."""
    if request.state.board and request.state.board.public:
        request.state.default_headers = headers


class SecretRoute(APIRoute):
    """A route whose URL or reply holds a token. Even errors stay out of caches and `Referer`."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["no_store"] = True
        if "token" in scope["path_params"]:
            scope["state"]["default_headers"] = SECRET_URL_HEADERS
        await super().handle(scope, receive, send)
