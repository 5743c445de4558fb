"""Create, list and retry deliveries. A delivery is one event to be sent to one webhook."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Connection, Row, case, insert, select, update

from camelcards.errors import Conflict, NotFound
from camelcards.infra.clock import now, real_now
from camelcards.infra.database.bulk import in_array, insert_rows
from camelcards.infra.database.pagination import AnyRow, Paginator
from camelcards.infra.database.tables import deliveries, events, webhooks
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.projects import Project
from camelcards.projects.idempotency import IdempotencyKey, RepeatableRequest
from camelcards.schemas.events import WEBHOOK_TEST, WebhookTest
from camelcards.schemas.paging import Page
from camelcards.schemas.webhooks import Delivery, DeliveryStatus, RetriedDeliveries
from camelcards.webhooks.endpoints import find_webhook

_Rows = Sequence[AnyRow]

# The lock keeps a webhook from being deleted before its deliveries are inserted, which would
# violate their foreign key and fail the event's whole transaction.
_LOCK_ENABLED_WEBHOOKS = (
    select(webhooks.c.key, webhooks.c.project_key, webhooks.c.types)
    .where(in_array(webhooks.c.project_key, "project_keys"))
    .where(webhooks.c.enabled)
    .with_for_update(read=True, key_share=True)
)
_NEXT_ATTEMPT_AT = case(
    (webhooks.c.paused_until > deliveries.c.due_at, webhooks.c.paused_until),
    else_=deliveries.c.due_at,
)
_DELIVERIES = select(
    deliveries, events.c.type.label("event_type"), _NEXT_ATTEMPT_AT.label("next_attempt_at")
).select_from(deliveries.join(events).join(webhooks))
_RETRY_BATCH_SIZE = 1000


def lock_enabled_webhooks(connection: Connection, project_keys: Collection[int]) -> _Rows:
    """Return these projects' enabled webhooks, which cannot be deleted until the commit."""
    return connection.execute(_LOCK_ENABLED_WEBHOOKS, {"project_keys": list(project_keys)}).all()


def create_deliveries(transaction: Transaction, enabled_webhooks: _Rows, new_events: _Rows) -> None:
    due_now = _due_now()
    rows = [
        {"webhook_key": webhook.key, "event_key": event.key, "event_id": event.id, **due_now}
        for event in new_events
        for webhook in enabled_webhooks
        if webhook.project_key == event.project_key
        and (webhook.types is None or event.type in webhook.types)
    ]
    if rows:
        insert_rows(transaction.connection, deliveries, rows)
        transaction.wakes_dispatcher = True


def send_test_event(
    transaction: Transaction,
    project: Project,
    webhook_id: UUID,
    idempotency_key: IdempotencyKey | None = None,
) -> Delivery:
    """Send an event to this webhook alone. It has no position, so no feed shows it."""
    connection = transaction.connection
    request = RepeatableRequest(connection, idempotency_key, f"test {webhook_id}")
    if request.first_reply:
        return Delivery.model_validate(request.first_reply)
    lock_enabled_webhooks(connection, [project.key])
    webhook = find_webhook(connection, project, webhook_id)
    _refuse_if_disabled(webhook)
    event_id, data = uuid4(), WebhookTest(webhook_id=webhook_id).model_dump_json()
    event = insert(events).values(
        id=event_id, project_key=project.key, type=WEBHOOK_TEST, created_at=now(), data=data
    )
    event_key = connection.scalar(event.returning(events.c.key))
    delivery = {"webhook_key": webhook.key, "event_key": event_key, "event_id": event_id}
    connection.execute(insert(deliveries).values(delivery | _due_now()))
    _resume(transaction, webhook.key)
    reply = _read_delivery(connection, deliveries.c.event_key == event_key)
    request.save(reply, webhook_key=webhook.key)
    return reply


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
    paginator = Paginator(query, [deliveries.c.key], descending=True)
    return paginator.page(connection, limit, cursor, lambda r: Delivery.model_validate(r._asdict()))


def retry_delivery(
    transaction: Transaction, project: Project, webhook_id: UUID, event_id: UUID
) -> Delivery:
    """Send one delivery again, whatever its status."""
    connection = transaction.connection
    webhook = find_webhook(connection, project, webhook_id)
    condition = (deliveries.c.webhook_key == webhook.key) & (deliveries.c.event_id == event_id)
    if not _requeue(transaction, webhook.key, condition):
        raise NotFound("This webhook has no delivery of that event.")
    _refuse_if_disabled(webhook)
    return _read_delivery(connection, condition)


def retry_failed_deliveries(
    runtime: Runtime, project: Project, webhook_id: UUID
) -> RetriedDeliveries:
    """Send every failed delivery again, in short steps. Key order keeps each to one retry."""
    retried = last_key = 0
    while True:
        with runtime.database.reading() as connection:
            webhook = find_webhook(connection, project, webhook_id)
            if not last_key:
                _refuse_if_disabled(webhook)
            is_failed = (deliveries.c.webhook_key == webhook.key) & (
                deliveries.c.status == "failed"
            )
            batch = select(deliveries.c.key).where(is_failed, deliveries.c.key > last_key)
            keys = connection.scalars(batch.order_by("key").limit(_RETRY_BATCH_SIZE)).all()
        if not keys:
            return RetriedDeliveries(retried=retried)
        retried += runtime.transact(_requeue, webhook.key, is_failed & deliveries.c.key.in_(keys))
        last_key = keys[-1]


def _requeue(transaction: Transaction, webhook_key: int, condition: ColumnElement[bool]) -> int:
    """Make these deliveries due now, even during a Retry-After pause, with all their retries."""
    _resume(transaction, webhook_key)
    requeue = update(deliveries).values(**_due_now(), failures=0, lease_token=None)
    return transaction.connection.execute(requeue.where(condition)).rowcount


def _resume(transaction: Transaction, webhook_key: int) -> None:
    """End a Retry-After pause, and wake the dispatcher."""
    paused = update(webhooks).filter_by(key=webhook_key).where(webhooks.c.paused_until > real_now())
    transaction.connection.execute(paused.values(paused_until=None))
    transaction.wakes_dispatcher = True


def _due_now() -> dict[str, Any]:
    moment = real_now()
    return {"status": "pending", "queued_at": moment, "due_at": moment}


def _read_delivery(connection: Connection, condition: ColumnElement[bool]) -> Delivery:
    return Delivery.model_validate(connection.execute(_DELIVERIES.where(condition)).one()._asdict())


def _refuse_if_disabled(webhook: Row[Any]) -> None:
    if not webhook.enabled:
        raise Conflict("webhook_disabled", "This webhook is disabled. Enable it first.")
