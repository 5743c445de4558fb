"""The reply to a request that failed, or that no route takes."""

from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from camelcards.errors import DatabaseUnavailable, Refusal
from camelcards_api import problems
from camelcards_api.access.auth import identify, read_credentials
from camelcards_api.access.site import site_of
from camelcards_api.pages.home import send_back
from camelcards_api.pages.input_form import read_sent_form
from camelcards_api.pages.rendering import error_page
from camelcards_api.pages.sign_in import ask_for_a_key

_PATHS_FOR_PROGRAMS = ("/v1", "/healthz", "/readyz", "/metrics", "/openapi.json")


async def answer_error(request: Request, error: Exception) -> Response:
    problem = problems.describe(error)
    is_for_programs = request.scope["path"].startswith(_PATHS_FOR_PROGRAMS)
    if problem.status == 401 and _is_a_browser(request, is_for_programs):
        wanted = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
        return await ask_for_a_key(request, wanted if request.method == "GET" else "/")
    if is_for_programs:
        return problems.problem_response(problem)
    if isinstance(error, DatabaseUnavailable) and (request.method, request.scope["path"]) == (
        "POST",
        "/",
    ):
        # Their key could not be looked up, but what they typed must not be lost.
        return await send_back(request, await read_sent_form(request), error)
    return await error_page(request, problem)


async def answer_unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"]
    if path.endswith("/") and error.status_code == 404 and _methods_at(request, path.rstrip("/")):
        address = site_of(request).root + quote(path.rstrip("/"))
        return RedirectResponse(f"{address}?{request.url.query}".removesuffix("?"))
    try:
        await identify(request, await read_credentials(request))
    except Refusal as refusal:
        return await answer_error(request, refusal)
    response = await answer_error(request, error)
    if error.status_code == 405:
        # The router knows only the methods of the first route with this path.
        response.headers["Allow"] = ", ".join(sorted(_methods_at(request, path) or ["GET", "HEAD"]))
    return response


def _is_a_browser(request: Request, is_for_programs: bool) -> bool:
    """Some programs accept HTML too, and send their password only when they are asked for Basic."""
    if is_for_programs:
        return request.headers.get("sec-fetch-mode") == "navigate"
    return "text/html" in request.headers.get("accept", "")


def _methods_at(request: Request, path: str) -> set[str]:
    routes = (route for route in iter_route_contexts(request.app.routes) if route.methods)
    methods = {m for route in routes if route.path_regex.match(path) for m in route.methods or ()}
    return methods | {"HEAD"} if "GET" in methods else methods
