"""Put the application together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from camelcards.runtime import Runtime
from camelcards_api import openapi, pages, problems, routes
from camelcards_api.access.keyring import Keyring
from camelcards_api.access.site import Site
from camelcards_api.audience import Audience
from camelcards_api.failures import answer_error, answer_unrouted
from camelcards_api.request_counts import RequestCounts
from camelcards_api.threads import Threads
from camelcards_api.waiting import Watcher


def create_app(runtime: Runtime, allow_anonymous: bool) -> FastAPI:
    site = Site(runtime.settings, allow_anonymous)
    app = FastAPI(
        title="camelcards",
        summary="Score Camel Cards inputs, explain wrong answers and keep leaderboards.",
        version=version("camelcards"),
        servers=[{"url": site.url}] if site.url else None,
        # FastAPI's own routes and redirects know nothing of the public URL.
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.runtime, app.state.site = runtime, site
    app.state.threads, app.state.watcher = Threads(runtime), Watcher(runtime)
    app.state.keyring, app.state.request_counts = Keyring(runtime), RequestCounts(runtime)
    app.state.audience = Audience(runtime)
    for router in (*routes.ROUTERS, *pages.ROUTERS):
        app.include_router(router, include_in_schema=router in routes.ROUTERS)
    app.mount("/static", StaticFiles(packages=[("camelcards_api.pages", "static")]))
    for kind in (*problems.EXPECTED_ERRORS, Exception):
        app.add_exception_handler(kind, answer_error)
    app.add_exception_handler(HTTPException, answer_unrouted)
    openapi.complete(app.openapi())
    return app
