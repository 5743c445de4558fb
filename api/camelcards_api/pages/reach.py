"""Whether a class could really race on this service, and the QR codes that lead them to it."""

from typing import NamedTuple
from urllib.parse import urlsplit

import segno
from fastapi import Request
from markupsafe import Markup

from camelcards_api.access.links import address_of
from camelcards_api.access.site import is_loopback


class Obstacles(NamedTuple):
    no_keys: bool
    private_host: str | None


async def obstacles(request: Request) -> Obstacles:
    host = urlsplit(address_of(request, "/")).hostname or ""
    is_private = is_loopback(host) or host in ("0.0.0.0", "::")
    return Obstacles(not await request.app.state.keyring.needs_keys(), host if is_private else None)


def qr_code(link: str) -> Markup:
    # Choosing the best of the eight masks is most of the work, and a reader takes any of them.
    code = segno.make_qr(link, error="m", mask=2)
    return Markup(code.svg_inline(omitsize=True, light="#fff", svgclass="qr", title="QR code"))
