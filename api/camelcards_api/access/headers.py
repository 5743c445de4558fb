"""The headers that keep other sites from using a reply, and those that let them."""

from fastapi import Request

_POLICY = b"default-src 'self'; base-uri 'none'; form-action 'self'; object-src 'none'"

# A reply may bring its own.
SAFE = {
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"content-security-policy": _POLICY + b"; frame-ancestors 'none'",
}
UNLISTED = SAFE | {b"referrer-policy": b"no-referrer", b"x-robots-tag": b"noindex"}
READABLE_ANYWHERE = SAFE | {
    b"cross-origin-resource-policy": b"cross-origin",
    b"access-control-allow-origin": b"*",
    b"access-control-expose-headers": b"Content-Disposition",
}
# No frame-ancestors at all, since `*` would leave out a page that is opened from a file.
FRAMABLE_ANYWHERE = SAFE | {
    b"cross-origin-resource-policy": b"cross-origin",
    b"content-security-policy": _POLICY,
}


def use_if_public(request: Request, headers: dict[bytes, bytes]) -> None:
    """For a BoardViewer. They go on a refusal too, so that the other site can show it."""
    if request.state.board and request.state.board.public:
        request.state.default_headers = headers
