"""Write events, with their positions in the feed and the deliveries that webhooks are owed.

A transaction takes its positions under the lock of its project's row, together with its COMMIT.
So positions are in commit order, and a reader who follows them misses nothing. Positions are
microseconds of the clock: a restored backup cannot reuse one, and a gap does not tell a reader
how many events they may not see.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, get_args
from uuid import UUID, uuid4

from pydantic import BaseModel
from sqlalchemy import BigInteger, Connection, Update, bindparam, case, func, select, update

from camelcards.infra.clock import now
from camelcards.infra.database.bulk import execute_with_commit, in_array, insert_rows
from camelcards.infra.database.columns import to_microseconds
from camelcards.infra.database.recheck import LOCK_PROJECT
from camelcards.infra.database.tables import events, projects
from camelcards.infra.runtime import Transaction
from camelcards.schemas.events import EventType
from camelcards.webhooks.deliveries import create_deliveries, lock_enabled_webhooks

_FEED_TOPIC = "events:"

_RELEASED_AT_ONCE = 10_000

_IS_PROJECT = projects.c.key == bindparam("project")
# The new positions follow this one, which is the feed's end or the clock, whichever is later.
_START = func.greatest(projects.c.events_numbered, bindparam("clock", type_=BigInteger))
_in_order = func.row_number().over(order_by=(events.c.position, events.c.key))
_NEW = (
    select(events.c.key, (_START + _in_order).label("position"), _in_order.label("number"))
    .add_columns(projects.c.events_numbered.label("feed_end"))
    .join_from(events, projects, _IS_PROJECT)
    .where(in_array(events.c.key, "keys"))
    .subquery()
)
_APPEND = update(events).where(events.c.key == _NEW.c.key)
_APPEND_NEW = _APPEND.values(
    position=_NEW.c.position,
    open_position=case((events.c.race.is_(None), _NEW.c.position)),
    previous_position=case((_NEW.c.number == 1, _NEW.c.feed_end), else_=_NEW.c.position - 1),
)
_APPEND_RELEASED = _APPEND.values(open_position=_NEW.c.position)
_MOVE_END = update(projects).where(_IS_PROJECT).values(events_numbered=_START + bindparam("count"))


class NewEvent(NamedTuple):
    project_key: int
    type: EventType
    data: BaseModel
    # The event is erased with this player.
    player: str | None = None
    # The slug of a frozen race. Until `release_events`, only managers can read the event.
    withheld_by: str | None = None
    traceparent: str | None = None
    # The event is deleted with this job or batch.
    job_key: int | None = None
    batch_key: int | None = None
    # Without one, the event gets a random id.
    id: UUID | None = None


def feed_topic(project_key: int, type: str) -> str:
    """Name the topic of one type of event, so that it wakes only those who wait for that type."""
    return f"{_FEED_TOPIC}{project_key}:{type}"


def feed_topics(project_key: int, types: Collection[str] = ()) -> list[str]:
    """Return a project's topics for these types of event, or for all if none is given."""
    return [feed_topic(project_key, type) for type in types or get_args(EventType)]


def project_of_topic(topic: str) -> int | None:
    """Return the key of the project whose feed has this topic, or None if it is no feed's."""
    return int(topic.split(":")[1]) if topic.startswith(_FEED_TOPIC) else None


def record(transaction: Transaction, new_events: Sequence[NewEvent]) -> None:
    """Store events in the transaction that makes them true."""
    if not new_events:
        return
    connection, created_at = transaction.connection, now()
    rows = [
        {
            "id": new.id or uuid4(),
            "project_key": new.project_key,
            "type": new.type,
            "created_at": created_at,
            "data": new.data.model_dump_json(),
            "player": new.player,
            "race": new.withheld_by,
            "traceparent": new.traceparent,
            "job_key": new.job_key,
            "batch_key": new.batch_key,
        }
        for new in new_events
    ]
    stored = insert_rows(connection, events, rows, "key", "id", "project_key", "type")
    project_keys = sorted({new.project_key for new in new_events})
    create_deliveries(transaction, lock_enabled_webhooks(connection, project_keys), stored)
    for project_key in project_keys:
        keys = [event.key for event in stored if event.project_key == project_key]
        _append_to_feed(connection, _APPEND_NEW, project_key, keys)
    transaction.notify({feed_topic(new.project_key, new.type) for new in new_events})


def release_events(
    transaction: Transaction, project_key: int, race: str, limit: int | None = None
) -> int:
    """Append to the feed of non-managers what this race withheld. Return how many events."""
    connection = transaction.connection
    withheld = select(events.c.key).filter_by(
        project_key=project_key, open_position=None, race=race
    )
    keys = connection.scalars(withheld.order_by(events.c.position).limit(limit)).all()
    for start in range(0, len(keys), _RELEASED_AT_ONCE):
        some = keys[start : start + _RELEASED_AT_ONCE]
        _append_to_feed(connection, _APPEND_RELEASED, project_key, some)
        transaction.notify(feed_topics(project_key))
    return len(keys)


def _append_to_feed(
    connection: Connection, append: Update, project_key: int, keys: Sequence[int]
) -> None:
    clock = to_microseconds(now())
    execute_with_commit(connection, LOCK_PROJECT, project=project_key)
    execute_with_commit(connection, append, project=project_key, clock=clock, keys=keys)
    execute_with_commit(connection, _MOVE_END, project=project_key, clock=clock, count=len(keys))
