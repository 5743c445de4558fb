"""Write events, with their positions in the feed and the deliveries that webhooks are owed.

A transaction takes positions while it holds its project's row, and holds that until the commit.
So positions are in commit order, and a reader who follows them misses nothing. Positions are
microseconds of the clock: a restored backup cannot reuse one, and a gap does not tell a reader
how many events they may not see.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple, get_args
from uuid import uuid4

from pydantic import BaseModel
from sqlalchemy import Connection, select

from camelcards.infra.clock import now
from camelcards.infra.database.bulk import in_array, insert_at_commit, insert_rows, update_rows
from camelcards.infra.database.columns import to_microseconds
from camelcards.infra.database.tables import events, projects
from camelcards.infra.runtime import Transaction
from camelcards.schemas.events import EventType
from camelcards.webhooks.deliveries import create_deliveries, lock_enabled_webhooks

_FEED_TOPIC = "events:"

_LOCK_FEEDS = (
    select(projects.c.key, projects.c.events_numbered)
    .where(in_array(projects.c.key, "keys"))
    .order_by(projects.c.key)
    .with_for_update(key_share=True)
)


class NewEvent(NamedTuple):
    project_key: int
    type: EventType
    data: BaseModel
    # Whom it is about, so that erasing them finds it.
    player: str | None = None
    # The slug of a frozen race. Until `release_events`, only managers can read the event.
    withheld_by: str | None = None
    traceparent: str | None = None
    # The event is deleted with this job or batch.
    job_key: int | None = None
    batch_key: int | None = None


def feed_topic(project_key: int, type: str) -> str:
    """Each type has its own, so that an event wakes only the readers who wait for its type."""
    return f"{_FEED_TOPIC}{project_key}:{type}"


def feed_topics(project_key: int, types: Collection[str] = ()) -> list[str]:
    """Of these types, or of all."""
    return [feed_topic(project_key, type) for type in types or get_args(EventType)]


def project_of_topic(topic: str) -> int | None:
    """None if the topic is not a feed's."""
    return int(topic.split(":")[1]) if topic.startswith(_FEED_TOPIC) else None


def record(transaction: Transaction, new_events: Sequence[NewEvent]) -> None:
    """Call it last in a transaction: the project's other writers wait from here to the commit."""
    if not new_events:
        return
    connection, created_at = transaction.connection, now()
    project_keys = [new.project_key for new in new_events]
    documents = [new.data.model_dump_json() for new in new_events]
    webhooks = lock_enabled_webhooks(connection, set(project_keys))
    positions = _take_positions(connection, project_keys)
    rows = [
        {
            "id": uuid4(),
            "project_key": new.project_key,
            "type": new.type,
            "created_at": created_at,
            "data": document,
            "player": new.player,
            "race": new.withheld_by,
            "traceparent": new.traceparent,
            "job_key": new.job_key,
            "batch_key": new.batch_key,
            "previous_position": previous,
            "position": position,
            "open_position": None if new.withheld_by else position,
        }
        for new, document, (previous, position) in zip(
            new_events, documents, positions, strict=True
        )
    ]
    if webhooks:
        returning = ("key", "id", "project_key", "type")
        create_deliveries(transaction, webhooks, insert_rows(connection, events, rows, *returning))
    else:
        insert_at_commit(connection, events, rows)
    transaction.notify({feed_topic(new.project_key, new.type) for new in new_events})


def release_events(
    transaction: Transaction,
    project_key: int,
    race: str,
    before: datetime | None,
    limit: int | None = None,
) -> int:
    """Append to the feed of non-managers what this race withheld. Returns how many events."""
    connection = transaction.connection
    withheld = select(events.c.key).filter_by(
        project_key=project_key, open_position=None, race=race
    )
    if before:
        withheld = withheld.where(events.c.created_at < before)
    if keys := connection.scalars(withheld.order_by(events.c.position).limit(limit)).all():
        positions = _take_positions(connection, [project_key] * len(keys))
        changes = [{"open_position": position} for _, position in positions]
        update_rows(connection, events, dict(zip(keys, changes, strict=True)))
        transaction.notify(feed_topics(project_key))
    return len(keys)


def _take_positions(connection: Connection, project_keys: Collection[int]) -> list[tuple[int, int]]:
    """For each key in turn: that project's latest position, and the new one that follows it."""
    latest: dict[int, int] = dict(
        connection.execute(_LOCK_FEEDS, {"keys": list(set(project_keys))}).all()
    )
    clock, positions = to_microseconds(now()), []
    for key in project_keys:
        previous = latest[key]
        latest[key] = max(previous + 1, clock)
        positions.append((previous, latest[key]))
    update_rows(connection, projects, {key: {"events_numbered": n} for key, n in latest.items()})
    return positions
