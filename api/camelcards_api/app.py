"""Put the application together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from camelcards_api import openapi, pages, problems
from camelcards_api.access import Doorkeeper
from camelcards_api.backend import Backend
from camelcards_api.middleware import Guard
from camelcards_api.pages.rendering import error_page
from camelcards_api.routes import batches, boards, checks, entries, jobs, operations, standings

_PATHS_FOR_PROGRAMS = ("/v1", "/healthz", "/readyz", "/metrics", "/openapi.json")


def create_app(backend: Backend, allow_anonymous: bool) -> FastAPI:
    settings = backend.service.settings
    app = FastAPI(
        title="camelcards",
        summary="Score Camel Cards inputs, explain wrong answers and keep leaderboards.",
        version=version("camelcards"),
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    for routes in (jobs, batches, checks, boards, entries, standings, operations, pages):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(packages=[("camelcards_api.pages", "static")]))
    for kind in (*problems.EXPECTED_ERRORS, Exception):
        app.add_exception_handler(kind, _answer_error)
    app.add_middleware(Guard, Doorkeeper(backend, allow_anonymous), _answer_error)
    openapi.complete(app.openapi(), needs_key=bool(settings.api_keys))
    return app


async def _answer_error(request: Request, error: Exception) -> Response:
    problem = problems.describe(error)
    is_for_programs = request.scope["path"].startswith(_PATHS_FOR_PROGRAMS)
    response = problems.problem_response(problem) if is_for_programs else await error_page(problem)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
