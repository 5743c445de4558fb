"""Figures on deliveries, for the operator."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from camelcards.clock import now
from camelcards.storage.tables import deliveries, webhooks
from camelcards.storage.tallies import read_tallies

_OUTCOME_OF_STATUS = {"delivered": "delivered", "pending": "retried", "failed": "failed"}
# What waits for a disabled webhook is not late.
_PENDING = (
    select(func.count(), func.min(deliveries.c.queued_at))
    .select_from(deliveries.join(webhooks))
    .where(deliveries.c.due_at.is_not(None), webhooks.c.enabled)
)


@dataclass(frozen=True)
class DeliveryStatistics:
    pending: int
    oldest_pending_seconds: float
    attempts_by_outcome: dict[str, float]


def read_delivery_statistics(connection: Connection) -> DeliveryStatistics:
    pending, oldest = connection.execute(_PENDING).one()
    totals = read_tallies(connection)
    return DeliveryStatistics(
        pending,
        (now() - oldest).total_seconds() if oldest else 0,
        {name: totals[f"deliveries:{status}"] for status, name in _OUTCOME_OF_STATUS.items()},
    )
