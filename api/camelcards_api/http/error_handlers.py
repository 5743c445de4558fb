"""Exception handlers: a problem document for programs, an error page for people."""

from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from camelcards.errors import DatabaseUnavailable, Refusal
from camelcards_api.access.auth import authenticate, read_credentials
from camelcards_api.http import problems
from camelcards_api.pages.home import redisplay_form
from camelcards_api.pages.input_form import read_submitted_form
from camelcards_api.pages.render import error_page
from camelcards_api.pages.sign_in import sign_in_required, sign_in_to_resend
from camelcards_api.state import app_state

_PATHS_FOR_PROGRAMS = ("/v1", "/healthz", "/readyz", "/metrics", "/openapi.json")


async def handle_error(request: Request, error: Exception) -> Response:
    problem = problems.describe(error)
    is_for_programs = request.scope["path"].startswith(_PATHS_FOR_PROGRAMS)
    if problem.status == 401 and _is_a_browser(request, is_for_programs):
        wanted = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
        if request.method == "POST" and not is_for_programs:
            return await sign_in_to_resend(request, wanted)
        return await sign_in_required(request, wanted if request.method == "GET" else "/")
    if is_for_programs:
        return problems.problem_response(problem)
    is_home_form = request.method == "POST" and request.scope["path"] == "/"
    if is_home_form and isinstance(error, DatabaseUnavailable):
        # Their key could not be looked up, but what they typed must not be lost.
        return await redisplay_form(request, await read_submitted_form(request), error)
    return await error_page(request, problem)


async def handle_unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"]
    if path.endswith("/") and error.status_code == 404 and _methods_at(request, path.rstrip("/")):
        address = app_state(request).site.root + quote(path.rstrip("/"))
        return RedirectResponse(f"{address}?{request.url.query}".removesuffix("?"))
    try:
        await authenticate(request, await read_credentials(request))
    except Refusal as refusal:
        return await handle_error(request, refusal)
    response = await handle_error(request, error)
    if error.status_code == 405:
        # The router knows only the methods of the first route with this path.
        response.headers["Allow"] = ", ".join(sorted(_methods_at(request, path) or ["GET", "HEAD"]))
    return response


def _is_a_browser(request: Request, is_for_programs: bool) -> bool:
    """Return whether to show the sign-in page. A program may accept HTML, yet need a Basic 401."""
    if is_for_programs:
        return request.headers.get("sec-fetch-mode") == "navigate"
    return "text/html" in request.headers.get("accept", "")


def _methods_at(request: Request, path: str) -> set[str]:
    routes = (route for route in iter_route_contexts(request.app.routes) if route.methods)
    methods = {m for route in routes if route.path_regex.match(path) for m in route.methods or ()}
    return methods | {"HEAD"} if "GET" in methods else methods
