"""Plan, list and retry deliveries. A delivery is one event that one webhook is owed."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, select, update

from camelcards.broker import wake_a_courier
from camelcards.clock import now
from camelcards.errors import Conflict, NotFound
from camelcards.projects import Project
from camelcards.runtime import Runtime, Transaction
from camelcards.schemas.paging import Page, next_cursor, read_cursor
from camelcards.schemas.webhooks import Delivery, DeliveryStatus
from camelcards.storage.sets import among, insert_rows
from camelcards.storage.tables import deliveries, events, webhooks
from camelcards.webhooks.endpoints import find_webhook

_Rows = Sequence[Row[*tuple[Any, ...]]]

# Without the lock, a webhook that is deleted just now would fail the event's whole transaction.
_LOCK_LISTENERS = (
    select(webhooks.c.key, webhooks.c.project_key, webhooks.c.types)
    .where(among(webhooks.c.project_key, "project_keys"))
    .where(webhooks.c.enabled)
    .with_for_update(read=True, key_share=True)
)
_DELIVERIES = select(
    deliveries, events.c.type.label("event_type"), deliveries.c.due_at.label("next_attempt_at")
).join(events)


def lock_listeners(connection: Connection, project_keys: Collection[int]) -> _Rows:
    """These projects' enabled webhooks."""
    return connection.execute(_LOCK_LISTENERS, {"project_keys": list(project_keys)}).all()


def plan_deliveries(transaction: Transaction, listeners: _Rows, new_events: _Rows) -> None:
    rows = [
        {
            "webhook_key": webhook.key,
            "event_key": event.key,
            "event_id": event.id,
            "status": "pending",
            "queued_at": event.created_at,
            "due_at": event.created_at,
        }
        for event in new_events
        for webhook in listeners
        if webhook.project_key == event.project_key
        and (webhook.types is None or event.type in webhook.types)
    ]
    if rows:
        insert_rows(transaction.connection, deliveries, rows)
        transaction.outbox.append(wake_a_courier())


def list_deliveries(
    connection: Connection,
    project: Project,
    webhook_id: UUID,
    status: DeliveryStatus | None,
    limit: int,
    cursor: str | None,
) -> Page[Delivery]:
    webhook = find_webhook(connection, project, webhook_id)
    query = _DELIVERIES.where(deliveries.c.webhook_key == webhook.key)
    if status:
        query = query.where(deliveries.c.status == status)
    if cursor:
        query = query.where(deliveries.c.key < read_cursor(cursor)[0])
    rows = connection.execute(query.order_by(deliveries.c.key.desc()).limit(limit + 1)).all()
    return Page[Delivery](
        items=[Delivery.model_validate(row._asdict()) for row in rows[:limit]],
        next_cursor=next_cursor(rows, limit, lambda row: [row.key]),
    )


def retry_delivery(
    runtime: Runtime, project: Project, webhook_id: UUID, event_id: UUID
) -> Delivery:
    """Whatever became of it, it is due now and has all its retries again."""
    with runtime.transaction() as transaction:
        connection = transaction.connection
        webhook = find_webhook(connection, project, webhook_id)
        is_it = (deliveries.c.webhook_key == webhook.key) & (deliveries.c.event_id == event_id)
        afresh = update(deliveries).values(
            status="pending", failures=0, queued_at=now(), due_at=now(), lease_token=None
        )
        if not connection.execute(afresh.where(is_it)).rowcount:
            raise NotFound("This webhook has no delivery of that event.")
        if not webhook.enabled:
            raise Conflict("webhook_disabled", "This webhook is disabled. Enable it first.")
        transaction.outbox.append(wake_a_courier())
        return Delivery.model_validate(connection.execute(_DELIVERIES.where(is_it)).one()._asdict())
