"""The API, a file for each resource."""

from fastapi.routing import APIRoute

from camelcards_api.http.query import CHECK_QUERY
from camelcards_api.routes import (
    batches,
    boards,
    checks,
    claims,
    events,
    jobs,
    operations,
    play,
    players,
    profiles,
    project,
    standings,
    webhooks,
)

# In the order of the OpenAPI document.
ROUTERS = [
    jobs.router,
    jobs.exports_router,
    batches.router,
    checks.router,
    boards.router,
    claims.router,
    players.router,
    play.router,
    standings.router,
    profiles.router,
    events.router,
    webhooks.router,
    project.router,
    operations.router,
]

# The check follows a route's own dependencies, so a public board's refusal has its CORS headers.
for router in ROUTERS:
    for route in router.routes:
        if isinstance(route, APIRoute) and route.path.startswith("/v1/"):
            route.dependencies.append(CHECK_QUERY)
