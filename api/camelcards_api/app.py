"""Create the FastAPI application."""

from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from camelcards.infra.runtime import Runtime
from camelcards_api import pages, routes
from camelcards_api.http import openapi, problems
from camelcards_api.http.error_handlers import handle_error, handle_unrouted
from camelcards_api.state import AppState


def create_app(runtime: Runtime, allow_anonymous: bool) -> FastAPI:
    state = AppState(runtime, allow_anonymous)
    app = FastAPI(
        title="camelcards",
        summary="Score Camel Cards inputs, explain wrong answers and keep leaderboards.",
        version=version("camelcards"),
        servers=[{"url": state.site.url}] if state.site.url else None,
        # FastAPI's own routes and redirects know nothing of the public URL.
        openapi_url=None,
        redirect_slashes=False,
        # FastAPI's own spans hold the path and the query, and so players' tokens and names.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.shared = state
    for router in (*routes.ROUTERS, *pages.ROUTERS):
        app.include_router(router, include_in_schema=router in routes.ROUTERS)
    app.mount("/static", StaticFiles(packages=[("camelcards_api.pages", "static")]))
    for kind in (*problems.EXPECTED_ERRORS, Exception):
        app.add_exception_handler(kind, handle_error)
    app.add_exception_handler(HTTPException, handle_unrouted)
    # Built at its first request, since it takes a tenth of the start-up.
    app.openapi = cache(partial(openapi.build_document, app))  # type: ignore[method-assign]
    return app
