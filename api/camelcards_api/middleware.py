"""What happens around every request: an id, a limit on its upload, safe headers, and a count."""

import asyncio
import logging
import re
from uuid import uuid4

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from camelcards.errors import Refusal, Unavailable
from camelcards.logs import current_request_id
from camelcards_api.access.headers import SAFE
from camelcards_api.failures import answer_error
from camelcards_api.request_counts import RequestCounts
from camelcards_api.requests.uploads import Uploads

log = logging.getLogger("camelcards.requests")

_SENSIBLE_REQUEST_ID = re.compile(r"[\w.:/+=@-]{1,128}", re.ASCII)


class Envelope:
    """It wraps the whole application, so that even the reply to a crash passes through it."""

    def __init__(self, app: ASGIApp, counts: RequestCounts) -> None:
        self._app, self._counts = app, counts
        self._uploads = Uploads()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _SENSIBLE_REQUEST_ID.fullmatch(offered) else uuid4().hex
        current_request_id.set(request_id)
        has_replied = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_replied
            if message["type"] == "http.response.start":
                has_replied = True
                self._note(scope, message["status"])
                if scope["state"].get("no_store"):
                    MutableHeaders(scope=message)["Cache-Control"] = "no-store"
                own = {name for name, _ in message["headers"]}
                chosen = scope["state"].get("default_headers", SAFE)
                defaults = (header for header in chosen.items() if header[0] not in own)
                named = (b"x-request-id", request_id.encode())
                message["headers"] = [*message["headers"], *defaults, named]
            await send(message)

        if scope["method"] == "HEAD":
            # A copy, so that the server still knows to leave the body out.
            scope = {**scope, "method": "GET"}
        try:
            with self._uploads.metered(scope, receive) as metered_receive:
                await self._app(scope, metered_receive, send_with_headers)
        except asyncio.CancelledError:
            # The server is stopping, and its patience with this request has run out.
            if not has_replied:
                stopping = Unavailable("shutting_down", "The service is stopping. Try again.")
                reply = await answer_error(Request(scope), stopping)
                await reply(scope, receive, send_with_headers)
        except RuntimeError as error:
            # A refusal in mid-stream. Left unfinished, the reply is cut off, which the caller sees.
            if not isinstance(error.__cause__, Refusal):
                raise
            log.warning("A reply was broken off: %s", error.__cause__)

    def _note(self, scope: Scope, status: int) -> None:
        """By route, since a path may hold a secret, and there is no end to them."""
        route = scope.get("route")
        is_routed = scope["method"] in getattr(route, "methods", ())
        method, path = (scope["method"], route.path) if route and is_routed else ("ANY", "other")
        self._counts.add(method, path, status)
        log.debug("%s %s %d", method, path, status)
