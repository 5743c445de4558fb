"""Create, find, change and delete webhooks."""

from typing import Any, get_args
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from camelcards.errors import Conflict, NotFound, Unauthorized
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import delete_some
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.pagination import Paginator
from camelcards.infra.database.tables import api_keys, deliveries, webhooks
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.projects import Project, require_project
from camelcards.projects.idempotency import IdempotencyKey, RepeatableRequest
from camelcards.schemas.events import EventType
from camelcards.schemas.paging import Page
from camelcards.schemas.webhooks import CreatedWebhook, NewWebhook, Webhook, WebhookChanges
from camelcards.webhooks.addresses import Networks, refuse_private_url
from camelcards.webhooks.signing import new_secret, overlap_ends_at, retire

MAX_WEBHOOKS = 20
MAX_PREVIOUS_SECRETS = 10

_ROWS_IN_A_STEP = 1000
_HEALTHY = {"failing_since": None, "paused_until": None}


def create_webhook(
    transaction: Transaction,
    project: Project,
    new: NewWebhook,
    key_id: UUID | None,
    allowed: Networks,
    idempotency_key: IdempotencyKey | None = None,
) -> CreatedWebhook:
    refuse_private_url(new.url, allowed)
    connection, webhook_id = transaction.connection, uuid4()
    advisory_lock(connection, f"webhooks {project.key}")
    require_project(connection, project)
    _refuse_if_revoked(connection, key_id)
    request = RepeatableRequest(connection, idempotency_key, "webhook", new.model_dump_json())
    if request.first_reply:
        return CreatedWebhook.model_validate(request.first_reply)
    count = connection.execute(select(func.count()).where(project.owns(webhooks))).scalar_one()
    if count >= MAX_WEBHOOKS:
        raise Conflict(
            "too_many_webhooks", f"A project can have {MAX_WEBHOOKS} webhooks. Delete one."
        )
    connection.execute(
        insert(webhooks).values(
            **new.model_dump(),
            id=webhook_id,
            project_key=project.key,
            enabled=True,
            secret=new_secret(),
            created_at=now(),
            created_by=key_id,
        )
    )
    return _reply_with_secret(request, find_webhook(connection, project, webhook_id))


def find_webhook(connection: Connection, project: Project, webhook_id: UUID) -> Row[Any]:
    query = select(webhooks).where(project.owns(webhooks), webhooks.c.id == webhook_id)
    if row := connection.execute(query).first():
        return row
    raise NotFound("There is no such webhook.")


def get_webhook(connection: Connection, project: Project, webhook_id: UUID) -> Webhook:
    return _to_webhook(find_webhook(connection, project, webhook_id))


def list_webhooks(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> Page[Webhook]:
    query = select(webhooks).where(project.owns(webhooks))
    paginator = Paginator(query, [webhooks.c.key], descending=True)
    return paginator.page(connection, limit, cursor, _to_webhook)


def change_webhook(
    transaction: Transaction,
    project: Project,
    webhook_id: UUID,
    changes: WebhookChanges,
    key_id: UUID | None,
    allowed: Networks,
) -> Webhook:
    sent = changes.model_dump(exclude_unset=True)
    connection = transaction.connection
    _refuse_if_revoked(connection, key_id)
    webhook = find_webhook(connection, project, webhook_id)
    if "url" in sent:
        refuse_private_url(changes.url, allowed)
        if sent.pop("url") != webhook.url:
            sent |= {"url": changes.url, "url_changed_by": key_id, **_HEALTHY}
    if changes.enabled:
        sent |= {"disabled_reason": None, **({} if webhook.enabled else _HEALTHY)}
    if sent:
        connection.execute(update(webhooks).filter_by(key=webhook.key).values(sent))
    transaction.wakes_dispatcher = True
    return get_webhook(connection, project, webhook_id)


def rotate_secret(
    transaction: Transaction,
    project: Project,
    webhook_id: UUID,
    overlap_seconds: float,
    key_id: UUID | None,
    idempotency_key: IdempotencyKey | None = None,
) -> CreatedWebhook:
    connection = transaction.connection
    _refuse_if_revoked(connection, key_id)
    # Without the lock, two rotations could retire the same secret, and one new secret be lost.
    advisory_lock(connection, f"webhooks {project.key}")
    webhook = find_webhook(connection, project, webhook_id)
    asked = f"rotate {webhook_id} {overlap_seconds:f}"
    request = RepeatableRequest(connection, idempotency_key, asked)
    if request.first_reply:
        return CreatedWebhook.model_validate(request.first_reply)
    previous = retire(webhook.secret, webhook.previous_secrets, overlap_seconds)
    if len(previous) > MAX_PREVIOUS_SECRETS:
        raise Conflict(
            "too_many_secrets",
            f"{MAX_PREVIOUS_SECRETS} old secrets still sign for this webhook."
            " Wait until one expires, or rotate with an overlap of 0, which ends them all.",
        )
    rotate = update(webhooks).values(secret=new_secret(), previous_secrets=previous)
    connection.execute(rotate.filter_by(key=webhook.key))
    return _reply_with_secret(request, find_webhook(connection, project, webhook_id))


def delete_webhook(runtime: Runtime, project: Project, webhook_id: UUID) -> None:
    """Delete a webhook, its deliveries first and in batches: a long cascade would block jobs."""

    def step(transaction: Transaction) -> int:
        connection = transaction.connection
        key = find_webhook(connection, project, webhook_id).key
        connection.execute(update(webhooks).filter_by(key=key).values(enabled=False))
        deleted = delete_some(
            connection, deliveries, _ROWS_IN_A_STEP, deliveries.c.webhook_key == key
        )
        if not deleted:
            connection.execute(delete(webhooks).filter_by(key=key))
        return deleted

    runtime.transact_in_steps(step)


def webhooks_of_key(connection: Connection, key_id: UUID) -> list[Webhook]:
    """Return the webhooks that a key made or last gave a URL, which its holder may be receiving."""
    rows = connection.execute(select(webhooks).where(_is_of_key(key_id)).order_by(webhooks.c.key))
    return [_to_webhook(row) for row in rows]


def disable_webhooks_of_key(transaction: Transaction, key_id: UUID) -> None:
    disable = update(webhooks).values(enabled=False, disabled_reason="key_revoked")
    transaction.connection.execute(disable.where(_is_of_key(key_id)))


def _refuse_if_revoked(connection: Connection, key_id: UUID | None) -> None:
    """Refuse a revoked key, past the API's cache. The lock makes a revocation wait for us."""
    revoked_at = select(api_keys.c.revoked_at).filter_by(id=key_id).with_for_update(read=True)
    if key_id and connection.scalar(revoked_at):
        raise Unauthorized


def _is_of_key(key_id: UUID) -> ColumnElement[bool]:
    return (webhooks.c.created_by == key_id) | (webhooks.c.url_changed_by == key_id)


def _reply_with_secret(request: RepeatableRequest, row: Row[Any]) -> CreatedWebhook:
    """Build the reply and save it, so that a repeat gets this secret and never a later one."""
    reply = CreatedWebhook(**dict(_to_webhook(row)), secret=row.secret)
    request.save(reply, webhook_key=row.key)
    return reply


def _to_webhook(row: Row[Any]) -> Webhook:
    types = [each for each in get_args(EventType) if row.types is None or each in row.types]
    derived = {"types": types, "overlap_ends_at": overlap_ends_at(row.previous_secrets)}
    return Webhook.model_validate(row._asdict() | derived)
