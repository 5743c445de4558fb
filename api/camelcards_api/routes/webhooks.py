from uuid import UUID

from fastapi import APIRouter, Response

from camelcards.schemas.paging import DEFAULT_LIMIT, Page
from camelcards.schemas.webhooks import (
    CreatedWebhook,
    Delivery,
    DeliveryStatus,
    NewWebhook,
    RetriedDeliveries,
    Webhook,
    WebhookChanges,
)
from camelcards.webhooks import deliveries, endpoints
from camelcards_api.access.auth import Manager
from camelcards_api.access.site import site_of
from camelcards_api.openapi import problems
from camelcards_api.requests.bodies import json_body, read_json
from camelcards_api.requests.parameters import Cursor, KnownParameters, Limit

router = APIRouter(prefix="/v1/webhooks", tags=["Webhooks"], dependencies=[KnownParameters])


@router.post("", status_code=201, responses=problems(409, 413), openapi_extra=json_body(NewWebhook))
async def create_webhook(caller: Manager, response: Response) -> CreatedWebhook:
    """Have events posted to a URL from now on. Only this reply shows the secret."""
    new = await read_json(caller.request, NewWebhook)
    allowed = caller.runtime.settings.webhook_allowed_networks
    webhook = await caller.write(endpoints.create_webhook, new, caller.grant.key_id, allowed)
    caller.log(f"Created the webhook {webhook.id}")
    response.headers["Location"] = f"{site_of(caller.request).url}/v1/webhooks/{webhook.id}"
    return webhook


@router.get("", responses=problems())
async def list_webhooks(
    caller: Manager, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Webhook]:
    """Webhooks, newest first."""
    return await caller.read(endpoints.list_webhooks, limit, cursor)


@router.get("/{webhook_id}", responses=problems(404))
async def get_webhook(caller: Manager, webhook_id: UUID) -> Webhook:
    """A webhook's settings."""
    return await caller.read(endpoints.get_webhook, webhook_id)


@router.patch(
    "/{webhook_id}", responses=problems(404, 413), openapi_extra=json_body(WebhookChanges)
)
async def update_webhook(caller: Manager, webhook_id: UUID) -> Webhook:
    """Change some settings. Pending deliveries follow a new URL, and wait while it is disabled."""
    changes = await read_json(caller.request, WebhookChanges)
    key_id, allowed = caller.grant.key_id, caller.runtime.settings.webhook_allowed_networks
    webhook = await caller.write(endpoints.change_webhook, webhook_id, changes, key_id, allowed)
    caller.log(f"Changed the webhook {webhook_id}")
    return webhook


@router.delete("/{webhook_id}", status_code=204, responses=problems(404))
async def delete_webhook(caller: Manager, webhook_id: UUID) -> None:
    """Delete a webhook and its deliveries."""
    await caller.run(endpoints.delete_webhook, webhook_id)
    caller.log(f"Deleted the webhook {webhook_id}")


@router.get("/{webhook_id}/deliveries", responses=problems(404))
async def list_deliveries(
    caller: Manager,
    webhook_id: UUID,
    status: DeliveryStatus | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Delivery]:
    """The status of each event's delivery, newest first."""
    return await caller.read(deliveries.list_deliveries, webhook_id, status, limit, cursor)


@router.post(
    "/{webhook_id}/deliveries/{event_id}/retry", status_code=202, responses=problems(404, 409)
)
async def retry_delivery(caller: Manager, webhook_id: UUID, event_id: UUID) -> Delivery:
    """Send an event again now, whatever its delivery's status."""
    return await caller.write(deliveries.retry_delivery, webhook_id, event_id)


@router.post("/{webhook_id}/deliveries/retry", status_code=202, responses=problems(404, 409))
async def retry_failed_deliveries(caller: Manager, webhook_id: UUID) -> RetriedDeliveries:
    """Send every failed delivery again now."""
    return await caller.run(deliveries.retry_failed_deliveries, webhook_id)
