"""Reachability warnings for a race's organiser, and QR codes for its links."""

from typing import NamedTuple
from urllib.parse import urlsplit

import segno
from fastapi import Request
from markupsafe import Markup

from camelcards_api.access.site import is_loopback
from camelcards_api.responses import absolute_url
from camelcards_api.state import app_state


class ReachabilityWarnings(NamedTuple):
    no_keys: bool
    private_host: str | None


async def reachability_warnings(request: Request) -> ReachabilityWarnings:
    host = urlsplit(absolute_url(request, "/")).hostname or ""
    is_private = is_loopback(host) or host in ("0.0.0.0", "::")
    return ReachabilityWarnings(
        not await app_state(request).keys.needs_keys(), host if is_private else None
    )


def qr_code(link: str) -> Markup:
    # Choosing the best of the eight masks is most of the work, and a reader takes any of them.
    code = segno.make_qr(link, error="m", mask=2)
    return Markup(code.svg_inline(omitsize=True, light="#fff", svgclass="qr", title="QR code"))
