"""Add a request id, upload limits, security headers, metrics and a span."""

import asyncio
import logging
import re
from http import HTTPMethod
from uuid import uuid4

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from camelcards.errors import Refusal, Unavailable
from camelcards.infra.logs import current_request_id
from camelcards.infra.tracing import span, update_span
from camelcards_api.access.audit import log_if_audited
from camelcards_api.access.security_headers import DEFAULT_HEADERS
from camelcards_api.concurrency.limiter import current_receive
from camelcards_api.http.error_handlers import handle_error
from camelcards_api.http.request_metrics import RequestMetrics, Stopwatch, current_stopwatch
from camelcards_api.http.upload_limits import UploadLimiter

log = logging.getLogger("camelcards.requests")

_VALID_REQUEST_ID = re.compile(r"[\w.:/+=@-]{1,128}", re.ASCII)


class RequestMiddleware:
    """This wraps the whole application, so that even a crash's 500 response passes through it."""

    def __init__(self, app: ASGIApp, metrics: RequestMetrics) -> None:
        self._app, self._metrics = app, metrics
        self._uploads = UploadLimiter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with span("request", Headers(scope=scope).get("traceparent"), "SERVER"):
            await self._handle(scope, receive, send)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        stopwatch = Stopwatch()
        current_stopwatch.set(stopwatch)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _VALID_REQUEST_ID.fullmatch(offered) else uuid4().hex
        current_request_id.set(request_id)
        method, has_replied = scope["method"], False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_replied
            if message["type"] == "http.response.start":
                has_replied = True
                self._count(scope, method, message["status"], stopwatch.seconds())
                log_if_audited(Request(scope), message["status"])
                headers = MutableHeaders(scope=message)
                # No page is stored, or Back would show it to the next person at the browser.
                if scope["state"].get("no_store") or "html" in headers.get("content-type", ""):
                    headers["Cache-Control"] = "no-store"
                own = {name for name, _ in message["headers"]}
                chosen = scope["state"].get("default_headers", DEFAULT_HEADERS)
                defaults = (header for header in chosen.items() if header[0] not in own)
                named = (b"x-request-id", request_id.encode())
                message["headers"] = [*message["headers"], *defaults, named]
            await send(message)

        if method == "HEAD":
            # A copy, so that the server still knows to leave the body out.
            scope = {**scope, "method": "GET"}
        try:
            with self._uploads.metered(scope, receive) as metered_receive:
                # Every reader goes through the meter, or it would miss the end of the body.
                current_receive.set(metered_receive)
                await self._app(scope, metered_receive, send_with_headers)
        except asyncio.CancelledError:
            # The server is stopping, and the grace period is over.
            if not has_replied:
                stopping = Unavailable("shutting_down", "The service is stopping. Try again.")
                reply = await handle_error(Request(scope), stopping)
                await reply(scope, receive, send_with_headers)
        except RuntimeError as error:
            # An error in mid-stream. The response is left unfinished, so that the client notices.
            if not isinstance(error.__cause__, Refusal):
                raise
            log.warning("A reply was broken off: %s", error.__cause__)

    def _count(self, scope: Scope, method: str, status: int, seconds: float) -> None:
        """Record the request by its route, since paths are unbounded and may contain secrets."""
        route = scope.get("route")
        path = route.path if route and scope["method"] in getattr(route, "methods", ()) else None
        self._metrics.add(scope["method"] if path else "ANY", path or "other", status, seconds)
        _describe_span(method, path, status)
        log.debug("%s %s %d", method, path or "other", status)


def _describe_span(method: str, route: str | None, status: int) -> None:
    """Name the request's span and set its attributes, by OpenTelemetry's conventions for HTTP."""
    attributes: dict[str, str | int] = {
        "http.request.method": method,
        "http.response.status_code": status,
    }
    name = method
    if route:
        name, attributes["http.route"] = f"{method} {route}", route
    elif method not in HTTPMethod.__members__:
        name = "HTTP"
        attributes |= {"http.request.method": "_OTHER", "http.request.method_original": method}
    update_span(attributes, failed=status >= 500, name=name)
