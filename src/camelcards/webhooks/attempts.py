"""Lease the deliveries that are due, and record the result of each attempt.

A lease postpones its delivery, so the delivery becomes due again if the worker dies. A result
counts only if the lease's token still matches.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import Connection, bindparam, case, func, select, update

from camelcards.infra.clock import real_now
from camelcards.infra.database.bulk import in_array
from camelcards.infra.database.tables import deliveries, events, webhooks
from camelcards.infra.runtime import Transaction
from camelcards.webhooks.signing import PreviousSecrets

# The pauses double from 4 seconds to 4 hours, and add up to just over DISABLE_AFTER.
RETRY_SECONDS = [min(4 * 2**failures, 4 * 3600) for failures in range(29)]
DISABLE_AFTER = timedelta(days=3)
MAX_RETRY_AFTER_SECONDS = 3600
_JITTER = 0.1

_NOW = bindparam("now", type_=deliveries.c.due_at.type)
_EARLIEST_DUE_AT = (
    select(func.min(deliveries.c.due_at))
    .where(deliveries.c.webhook_key == webhooks.c.key, deliveries.c.due_at.is_not(None))
    .scalar_subquery()
)
_WEBHOOKS_DUE = select(webhooks.c.key, webhooks.c.id).where(
    webhooks.c.enabled,
    _NOW >= _EARLIEST_DUE_AT,
    func.coalesce(webhooks.c.paused_until, _NOW) <= _NOW,
)
_DUE = (
    select(deliveries.c.key)
    .where(deliveries.c.webhook_key == bindparam("webhook"), deliveries.c.due_at <= _NOW)
    .order_by(deliveries.c.due_at)
    .limit(bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True)
    # PostgreSQL may run a plain subquery more than once, and so take more than the limit.
    .cte()
    .prefix_with("MATERIALIZED")
)
_LEASE = update(deliveries).where(deliveries.c.key.in_(select(_DUE))).returning(deliveries.c.key)
_HAS_KEY = in_array(deliveries.c.key, "keys")
_LEASED = (
    select(
        *deliveries.c["key", "lease_token", "failures", "queued_at", "webhook_key"],
        *webhooks.c["id", "url", "secret", "previous_secrets"],
        *events.c["id", "type", "created_at", "data", "traceparent"],
    )
    .select_from(deliveries.join(webhooks).join(events))
    .where(_HAS_KEY)
    .order_by(deliveries.c.key)
)
# Locked rows are skipped: they are being deleted or retried, which makes this result obsolete.
_STILL_LEASED = (
    select(deliveries.c.key)
    .where(_HAS_KEY, deliveries.c.lease_token == bindparam("token"))
    .with_for_update(key_share=True, skip_locked=True)
)
_RELEASE = update(deliveries).where(deliveries.c.key.in_(_STILL_LEASED)).values(lease_token=None)
_RECORD_RESULT = _RELEASE.values(attempts=deliveries.c.attempts + 1)


class LeasedDelivery(NamedTuple):
    """A delivery that one dispatcher holds, with everything needed to send it."""

    key: int
    token: UUID
    failures: int
    queued_at: datetime
    webhook_key: int
    webhook_id: UUID
    url: str
    secret: str
    previous_secrets: PreviousSecrets | None
    event_id: UUID
    event_type: str
    timestamp: datetime
    data: str
    traceparent: str | None = None


class AttemptResult(NamedTuple):
    """`error` is None if the event was delivered, and `status` is None if there was no response."""

    status: int | None
    error: str | None = None
    retry_after_seconds: float = 0


def webhooks_due(connection: Connection) -> dict[int, UUID]:
    """Map key to id for each webhook that has a delivery due, and is not disabled or paused."""
    return dict(connection.execute(_WEBHOOKS_DUE, {"now": real_now()}).all())


def lease_deliveries(
    connection: Connection, webhook_key: int, limit: int, seconds: float
) -> list[LeasedDelivery]:
    """Lease due deliveries by postponing `due_at`, so that a dead worker's become due again."""
    parameters = {"webhook": webhook_key, "limit": limit, "now": real_now()}
    lease = {"lease_token": uuid4(), "due_at": real_now() + timedelta(seconds=seconds)}
    keys = connection.scalars(_LEASE, parameters | lease).all()
    return (
        list(map(LeasedDelivery._make, connection.execute(_LEASED, {"keys": keys}))) if keys else []
    )


def release_leases(connection: Connection, unanswered: Iterable[LeasedDelivery]) -> None:
    for delivery in unanswered:
        lease = {"keys": [delivery.key], "token": delivery.token}
        connection.execute(_RELEASE, lease | {"due_at": real_now()})


def record_results(
    transaction: Transaction, results: Sequence[tuple[LeasedDelivery, AttemptResult]]
) -> None:
    connection = transaction.connection
    # Deliveries with the same lease and result share one UPDATE.
    batches = defaultdict(list)
    # In key order, so that two dispatchers cannot deadlock on the webhooks' rows.
    in_order = sorted(results, key=lambda each: (each[0].webhook_key, each[0].url))
    for _, group in groupby(in_order, key=lambda each: (each[0].webhook_id, each[0].url)):
        of_webhook = list(group)
        disabling = _update_webhook(connection, of_webhook)
        for delivery, result in of_webhook:
            disables = delivery.key in disabling
            batches[delivery.token, delivery.failures, result, disables].append(delivery.key)
    for (token, failures, result, disables), keys in batches.items():
        state = _next_state(result, failures, disables)
        values = {"last_status": result.status, "last_error": result.error, **state}
        updated = connection.execute(_RECORD_RESULT, {"keys": keys, "token": token, **values})
        transaction.counters[f"deliveries:{state['status']}"] += updated.rowcount


def _update_webhook(
    connection: Connection, results: Sequence[tuple[LeasedDelivery, AttemptResult]]
) -> set[int]:
    """Update a webhook from its results. Returns the keys of the deliveries that disable it."""
    first = results[0][0]
    # Results from a former URL say nothing about the current one.
    webhook = update(webhooks).filter_by(id=first.webhook_id, url=first.url)
    failing_since, paused_until = webhooks.c["failing_since", "paused_until"]
    if any(result.error is None for _, result in results):
        connection.execute(webhook.where(failing_since.is_not(None)).values(failing_since=None))
    else:
        connection.execute(webhook.where(failing_since.is_(None)).values(failing_since=real_now()))

    if seconds := max(result.retry_after_seconds for _, result in results):
        until = real_now() + timedelta(seconds=min(seconds, MAX_RETRY_AFTER_SECONDS))
        is_longer = paused_until.is_(None) | (paused_until < until)
        connection.execute(webhook.where(is_longer).values(paused_until=until))

    cutoff = real_now() - DISABLE_AFTER
    if keys := {delivery.key for delivery, result in results if result.status == HTTPStatus.GONE}:
        reason = "gone"
    # The delivery must be old too. Otherwise two brief faults, with no events in the days
    # between them, would count as one long outage.
    elif keys := {
        delivery.key
        for delivery, result in results
        if result.error and delivery.queued_at <= cutoff
    }:
        reason, webhook = "failing", webhook.where(failing_since <= cutoff)
    else:
        return set()
    first_reason = case((webhooks.c.enabled, reason), else_=webhooks.c.disabled_reason)
    disabled = connection.execute(webhook.values(enabled=False, disabled_reason=first_reason))
    return keys if disabled.rowcount else set()


def _next_state(result: AttemptResult, failures: int, disables: bool) -> dict[str, Any]:
    if result.error is None:
        return {"status": "delivered", "due_at": None}
    if disables or failures >= len(RETRY_SECONDS):
        return {"status": "failed", "due_at": None}
    delay = timedelta(seconds=RETRY_SECONDS[failures] * random.uniform(1, 1 + _JITTER))
    return {"status": "pending", "due_at": real_now() + delay, "failures": failures + 1}
