"""Write events, and with them the deliveries that webhooks are owed."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

from pydantic import BaseModel

from camelcards.clock import now
from camelcards.runtime import Transaction
from camelcards.schemas.events import ClaimJudged, EventType
from camelcards.storage.sets import insert_rows
from camelcards.storage.tables import events
from camelcards.webhooks.deliveries import lock_listeners, plan_deliveries

FEED_TOPIC = "events:"


class NewEvent(NamedTuple):
    """`player` is whom it is about, so that erasing them finds it."""

    project_key: int
    type: EventType
    data: BaseModel
    player: str | None = None


def record(transaction: Transaction, happened: Sequence[NewEvent]) -> None:
    created_at = now()
    rows = [
        {
            **new._asdict(),
            "id": uuid4(),
            "created_at": created_at,
            "data": new.data.model_dump_json(),
            "race": new.data.board if isinstance(new.data, ClaimJudged) else None,
        }
        for new in happened
    ]
    if not rows:
        return
    connection = transaction.connection
    if listeners := lock_listeners(connection, {new.project_key for new in happened}):
        stored = insert_rows(
            connection, events, rows, "key", "id", "project_key", "type", "created_at"
        )
        plan_deliveries(transaction, listeners, stored)
    else:
        insert_rows(connection, events, rows)
    transaction.changed.update(f"{FEED_TOPIC}{new.project_key}" for new in happened)
