"""Warn a race's organiser if players cannot reach the service, or if it has no keys."""

from typing import NamedTuple
from urllib.parse import urlsplit

from fastapi import Request

from camelcards_api.access.site import is_loopback
from camelcards_api.http.responses import absolute_url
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
