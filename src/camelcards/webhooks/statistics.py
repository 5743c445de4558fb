"""Delivery statistics for /metrics."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from camelcards.infra.clock import real_now
from camelcards.infra.database.counters import read_counters
from camelcards.infra.database.tables import deliveries, webhooks

_OUTCOME_OF_STATUS = {"delivered": "delivered", "pending": "retried", "failed": "failed"}
IS_PENDING = (deliveries.c.webhook_key == webhooks.c.key) & deliveries.c.due_at.is_not(None)
_PENDING = select(func.count(), func.min(deliveries.c.queued_at)).where(
    IS_PENDING, webhooks.c.enabled
)


@dataclass(frozen=True)
class DeliveryStatistics:
    pending: int
    oldest_pending_seconds: float
    attempts_by_outcome: dict[str, float]


def read_delivery_statistics(connection: Connection) -> DeliveryStatistics:
    pending, oldest = connection.execute(_PENDING).one()
    totals = read_counters(connection)
    return DeliveryStatistics(
        pending,
        (real_now() - oldest).total_seconds() if oldest else 0,
        {name: totals[f"deliveries:{status}"] for status, name in _OUTCOME_OF_STATUS.items()},
    )
