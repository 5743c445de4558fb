"""Lease the deliveries that are due, and write down what came of each attempt."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from itertools import groupby
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import Connection, bindparam, case, func, select, update

from camelcards.clock import now
from camelcards.storage.sets import among
from camelcards.storage.tables import deliveries, events, webhooks
from camelcards.storage.tallies import tally

# The pauses double from 4 seconds to 4 hours, and add up to just over DISABLE_AFTER.
RETRY_SECONDS = [min(4 * 2**failures, 4 * 3600) for failures in range(29)]
DISABLE_AFTER = timedelta(days=3)
MAX_RETRY_AFTER_SECONDS = 3600
_JITTER = 0.1

_NOW = bindparam("now", type_=deliveries.c.due_at.type)
_SOONEST = (
    select(func.min(deliveries.c.due_at))
    .where(deliveries.c.webhook_key == webhooks.c.key, deliveries.c.due_at.is_not(None))
    .scalar_subquery()
)
_WEBHOOKS_DUE = select(webhooks.c.key, webhooks.c.id).where(
    webhooks.c.enabled, _NOW >= _SOONEST, func.coalesce(webhooks.c.paused_until, _NOW) <= _NOW
)
_DUE = (
    select(deliveries.c.key)
    .where(deliveries.c.webhook_key == bindparam("webhook"), deliveries.c.due_at <= _NOW)
    .order_by(deliveries.c.due_at)
    .limit(bindparam("most"))
    .with_for_update(key_share=True, skip_locked=True)
    # PostgreSQL may run a plain subquery more than once, and so take more than the limit.
    .cte()
    .prefix_with("MATERIALIZED")
)
_TAKE = update(deliveries).where(deliveries.c.key.in_(select(_DUE))).returning(deliveries.c.key)
_IS_NAMED = among(deliveries.c.key, "keys")
_TAKEN = (
    select(
        *deliveries.c["key", "lease_token", "failures", "queued_at", "webhook_key"],
        *webhooks.c["id", "url", "secret"],
        *events.c["id", "type", "created_at", "data"],
    )
    .select_from(deliveries.join(webhooks).join(events))
    .where(_IS_NAMED)
    .order_by(deliveries.c.key)
)
# A locked row is being deleted or retried, and this attempt no longer matters to it.
_HELD = (
    select(deliveries.c.key)
    .where(_IS_NAMED, deliveries.c.lease_token == bindparam("token"))
    .with_for_update(key_share=True, skip_locked=True)
)
_RELEASE = update(deliveries).where(deliveries.c.key.in_(_HELD)).values(lease_token=None)
_SETTLE = _RELEASE.values(attempts=deliveries.c.attempts + 1)


class Attempt(NamedTuple):
    """A leased delivery, with all that sending it takes."""

    key: int
    token: UUID
    failures: int
    queued_at: datetime
    webhook_key: int
    webhook_id: UUID
    url: str
    secret: str
    event_id: UUID
    event_type: str
    timestamp: datetime
    data: str


class Reply(NamedTuple):
    """With no error, the event is delivered. With no status, the receiver gave none."""

    status: int | None
    error: str | None = None
    retry_after_seconds: float = 0


def webhooks_due(connection: Connection) -> dict[int, UUID]:
    """Their ids, by key."""
    return dict(connection.execute(_WEBHOOKS_DUE, {"now": now()}).all())


def take_due(connection: Connection, webhook_key: int, most: int, seconds: float) -> list[Attempt]:
    """A lease only puts a delivery off. So if its worker dies, it falls due again by itself."""
    wanted = {"webhook": webhook_key, "most": most, "now": now()}
    lease = {"lease_token": uuid4(), "due_at": now() + timedelta(seconds=seconds)}
    keys = connection.scalars(_TAKE, wanted | lease).all()
    return list(map(Attempt._make, connection.execute(_TAKEN, {"keys": keys}))) if keys else []


def give_back(connection: Connection, unanswered: Iterable[Attempt]) -> None:
    for attempt in unanswered:
        held = {"keys": [attempt.key], "token": attempt.token}
        connection.execute(_RELEASE, held | {"due_at": now()})


def settle(connection: Connection, ended: Sequence[tuple[Attempt, Reply]]) -> None:
    # Those that fared alike share a statement.
    alike = defaultdict(list)
    # In key order, so that two dispatchers cannot deadlock on the webhooks' rows.
    in_order = sorted(ended, key=lambda each: (each[0].webhook_key, each[0].url))
    for _, group in groupby(in_order, key=lambda each: (each[0].webhook_id, each[0].url)):
        results = list(group)
        disabling = _update_webhook(connection, results)
        for attempt, reply in results:
            disables = attempt.key in disabling
            alike[attempt.token, attempt.failures, reply, disables].append(attempt.key)
    counts: Counter[str] = Counter()
    for (token, failures, reply, disables), keys in alike.items():
        fate = _fate(reply, failures, disables)
        noted = {"last_status": reply.status, "last_error": reply.error, **fate}
        settled = connection.execute(_SETTLE, {"keys": keys, "token": token, **noted})
        counts[f"deliveries:{fate['status']}"] += settled.rowcount
    if counts:
        tally(connection, counts)


def _update_webhook(connection: Connection, results: Sequence[tuple[Attempt, Reply]]) -> set[int]:
    """Apply one webhook's replies to it. Returns the keys of the deliveries that disable it."""
    first = results[0][0]
    # Replies from a former URL say nothing about the current one.
    webhook = update(webhooks).filter_by(id=first.webhook_id, url=first.url)
    failing_since, paused_until = webhooks.c["failing_since", "paused_until"]
    if any(reply.error is None for _, reply in results):
        connection.execute(webhook.where(failing_since.is_not(None)).values(failing_since=None))
    else:
        connection.execute(webhook.where(failing_since.is_(None)).values(failing_since=now()))

    if seconds := max(reply.retry_after_seconds for _, reply in results):
        until = now() + timedelta(seconds=min(seconds, MAX_RETRY_AFTER_SECONDS))
        is_longer = paused_until.is_(None) | (paused_until < until)
        connection.execute(webhook.where(is_longer).values(paused_until=until))

    cutoff = now() - DISABLE_AFTER
    if keys := {attempt.key for attempt, reply in results if reply.status == HTTPStatus.GONE}:
        reason = "gone"
    # The delivery must be old too. Otherwise two brief faults, with no events in the days
    # between them, would count as one long outage.
    elif keys := {
        attempt.key for attempt, reply in results if reply.error and attempt.queued_at <= cutoff
    }:
        reason, webhook = "failing", webhook.where(failing_since <= cutoff)
    else:
        return set()
    first_reason = case((webhooks.c.enabled, reason), else_=webhooks.c.disabled_reason)
    disabled = connection.execute(webhook.values(enabled=False, disabled_reason=first_reason))
    return keys if disabled.rowcount else set()


def _fate(reply: Reply, failures: int, disables: bool) -> dict[str, Any]:
    if reply.error is None:
        return {"status": "delivered", "due_at": None}
    if disables or failures >= len(RETRY_SECONDS):
        return {"status": "failed", "due_at": None}
    delay = timedelta(seconds=RETRY_SECONDS[failures] * random.uniform(1, 1 + _JITTER))
    return {"status": "pending", "due_at": now() + delay, "failures": failures + 1}
