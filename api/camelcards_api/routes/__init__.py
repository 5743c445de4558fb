"""The API, a file for each resource."""

from camelcards_api.routes import (
    batches,
    boards,
    checks,
    claims,
    entries,
    erasure,
    events,
    exports,
    jobs,
    operations,
    play,
    players,
    standings,
    webhooks,
)

ROUTERS = [
    module.router
    for module in (
        jobs,
        exports,
        batches,
        checks,
        boards,
        entries,
        claims,
        players,
        play,
        standings,
        erasure,
        events,
        webhooks,
        operations,
    )
]
