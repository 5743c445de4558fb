from uuid import UUID

from fastapi import APIRouter, Request, Response

from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.webhooks import (
    CreatedWebhook,
    Delivery,
    DeliveryStatus,
    NewWebhook,
    RetriedDeliveries,
    SecretRotation,
    Webhook,
    WebhookChanges,
)
from camelcards.webhooks import deliveries, endpoints
from camelcards_api.access.audit import audit
from camelcards_api.access.auth import Manager
from camelcards_api.http.bodies import (
    SMALL_BODY_BYTES,
    json_body,
    json_schema,
    parse_json,
    read_bytes,
    read_json,
)
from camelcards_api.http.openapi import problems
from camelcards_api.http.parameters import Cursor, Idempotency, Limit, idempotency_key
from camelcards_api.state import app_state

router = APIRouter(prefix="/v1/webhooks", tags=["Webhooks"])


@router.post("", status_code=201, responses=problems(409, 413), openapi_extra=json_body(NewWebhook))
async def create_webhook(
    request: Request, caller: Manager, response: Response, key: Idempotency = None
) -> CreatedWebhook:
    """Have events posted to a URL from now on. Only this reply shows the secret."""
    app = app_state(request)
    new = await read_json(request, NewWebhook)
    allowed = app.runtime.settings.webhook_allowed_networks
    webhook = await app.write(
        endpoints.create_webhook,
        caller.project,
        new,
        caller.key_id,
        allowed,
        idempotency_key(caller, key),
    )
    audit(request, caller, webhook=webhook.id)
    response.headers["Location"] = f"{app.site.url}/v1/webhooks/{webhook.id}"
    return webhook


@router.get("", responses=problems())
async def list_webhooks(
    request: Request, caller: Manager, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Webhook]:
    """Webhooks, newest first."""
    return await app_state(request).read(endpoints.list_webhooks, caller.project, limit, cursor)


@router.get("/{webhook_id}", responses=problems(404))
async def get_webhook(request: Request, caller: Manager, webhook_id: UUID) -> Webhook:
    """A webhook's settings."""
    return await app_state(request).read(endpoints.get_webhook, caller.project, webhook_id)


@router.patch(
    "/{webhook_id}", responses=problems(404, 413), openapi_extra=json_body(WebhookChanges)
)
async def update_webhook(request: Request, caller: Manager, webhook_id: UUID) -> Webhook:
    """Change some settings. Pending deliveries follow a new URL, and wait while it is disabled."""
    app = app_state(request)
    changes = await read_json(request, WebhookChanges)
    key_id, allowed = caller.key_id, app.runtime.settings.webhook_allowed_networks
    return await app.write(
        endpoints.change_webhook, caller.project, webhook_id, changes, key_id, allowed
    )


@router.delete("/{webhook_id}", status_code=204, responses=problems(404))
async def delete_webhook(request: Request, caller: Manager, webhook_id: UUID) -> None:
    """Delete a webhook and its deliveries."""
    await app_state(request).slow_write(endpoints.delete_webhook, caller.project, webhook_id)


@router.post(
    "/{webhook_id}/rotate-secret",
    responses=problems(404, 409, 413),
    openapi_extra={"requestBody": {"content": {"application/json": json_schema(SecretRotation)}}},
)
async def rotate_webhook_secret(
    request: Request, caller: Manager, webhook_id: UUID, key: Idempotency = None
) -> CreatedWebhook:
    """Replace the secret. During the overlap, each delivery is also signed with the old one."""
    body = await read_bytes(request, SMALL_BODY_BYTES)
    overlap = parse_json(body or b"{}", SecretRotation, max_values=10).overlap_seconds
    return await app_state(request).write(
        endpoints.rotate_secret,
        caller.project,
        webhook_id,
        overlap,
        caller.key_id,
        idempotency_key(caller, key),
    )


@router.post("/{webhook_id}/test", status_code=202, responses=problems(404, 409))
async def send_test_event(
    request: Request, caller: Manager, webhook_id: UUID, key: Idempotency = None
) -> Delivery:
    """Deliver a `webhook.test` event to this webhook, whatever its types. It is in no feed."""
    return await app_state(request).write(
        deliveries.send_test_event, caller.project, webhook_id, idempotency_key(caller, key)
    )


@router.get("/{webhook_id}/deliveries", responses=problems(404))
async def list_deliveries(
    request: Request,
    caller: Manager,
    webhook_id: UUID,
    status: DeliveryStatus | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Delivery]:
    """The status of each event's delivery, newest first."""
    return await app_state(request).read(
        deliveries.list_deliveries, caller.project, webhook_id, status, limit, cursor
    )


@router.post(
    "/{webhook_id}/deliveries/{event_id}/retry", status_code=202, responses=problems(404, 409)
)
async def retry_delivery(
    request: Request, caller: Manager, webhook_id: UUID, event_id: UUID
) -> Delivery:
    """Send an event again now, whatever its delivery's status."""
    app = app_state(request)
    return await app.write(deliveries.retry_delivery, caller.project, webhook_id, event_id)


@router.post("/{webhook_id}/deliveries/retry", status_code=202, responses=problems(404, 409))
async def retry_failed_deliveries(
    request: Request, caller: Manager, webhook_id: UUID
) -> RetriedDeliveries:
    """Send every failed delivery again now."""
    app = app_state(request)
    return await app.slow_write(deliveries.retry_failed_deliveries, caller.project, webhook_id)
