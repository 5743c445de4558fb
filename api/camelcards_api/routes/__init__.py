"""The API, a file for each resource."""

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
