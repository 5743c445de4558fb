from contextlib import suppress
from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel
from starlette.background import BackgroundTask

from camelcards.errors import DatabaseUnavailable
from camelcards.infra.runtime import Runtime
from camelcards.service.readiness import require_database, try_a_write
from camelcards_api.access.auth import Anyone, Monitor
from camelcards_api.http.metrics import ServiceMetrics
from camelcards_api.http.openapi import problems
from camelcards_api.state import app_state

router = APIRouter(tags=["Operations"], responses=problems())


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    database: Literal["ok"] = "ok"
    broker: Literal["ok", "unavailable", "embedded"]


class MetricsResponse(Response):
    media_type = CONTENT_TYPE_PLAIN_0_0_4


@router.get("/healthz")
async def get_health(_: Anyone) -> Health:
    """The process lives."""
    return Health()


@router.get("/readyz")
async def get_readiness(request: Request, _: Anyone) -> Readiness:
    """The service can take jobs. That needs the database, but not the broker."""
    app = app_state(request)
    await to_thread.run_sync(require_database, app.runtime)
    if app.runtime.settings.broker_url is None:
        return Readiness(broker="embedded")
    broker_is_up = await to_thread.run_sync(app.runtime.broker.is_up)
    return Readiness(broker="ok" if broker_is_up else "unavailable")


@router.get("/metrics", response_class=MetricsResponse)
async def get_metrics(request: Request, _: Monitor) -> MetricsResponse:
    """Prometheus metrics: this API's requests, and the whole service's jobs and webhooks."""
    app = app_state(request)
    service = await to_thread.run_sync(generate_latest, ServiceMetrics(app.runtime))
    requests = await to_thread.run_sync(generate_latest, app.request_metrics.registry)
    # The write follows the reply, because metrics are wanted most when writes hang.
    trial = BackgroundTask(_update_writable, app.runtime)
    return MetricsResponse(service + requests, background=trial)


def _update_writable(runtime: Runtime) -> None:
    """Try a write, so that even an idle API knows at the next scrape whether it can write."""
    with suppress(DatabaseUnavailable):
        try_a_write(runtime)
