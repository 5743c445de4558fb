"""Read a project's events in order, missing and repeating none.

On PostgreSQL a lower key can commit after a higher one, so keys cannot be the order. Instead, a
reader first numbers the events that it can see, one reader at a time. Writers wait for no one.

Readers who may not manage follow `open_position`. It is the same number, except that the claims of
a frozen race get theirs at the thaw. Nor may a gap in the numbers count those claims. So events
that everyone sees are a stride apart, and frozen claims take the numbers in between.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from json import loads
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, select, update

from camelcards.clock import now
from camelcards.errors import BadRequest, Gone
from camelcards.events.record import FEED_TOPIC
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.schemas.events import Event, Feed
from camelcards.schemas.paging import read_cursor
from camelcards.storage.dialects import read_one_snapshot
from camelcards.storage.sets import update_rows
from camelcards.storage.tables import boards, events, projects

# The latest number, and whether a thaw has let claims out. None if new events await their numbers.
FeedMark = tuple[int, bool] | None

KEPT_FOR = timedelta(days=7)

_STEP = 5000
_STRIDE = 1_000_000
_IS_NEW = events.c.position.is_(None)
_IS_FROZEN = exists().where(
    boards.c.project_key == events.c.project_key,
    boards.c.slug == events.c.race,
    boards.c.freezes_at <= events.c.created_at,
)
_IS_THAWED = events.c.position.is_not(None) & events.c.open_position.is_(None) & ~_IS_FROZEN


def read_feed(
    runtime: Runtime, project: Project, cursor: str | None, types: Collection[str], limit: int
) -> Feed:
    while True:
        more = _number(runtime, project, _IS_NEW)
        if not project.may_manage:
            more |= _number(runtime, project, _IS_THAWED)
        with runtime.database.reading() as connection:
            feed = _page(connection, project, cursor, types, limit)
        if feed.items or not more:
            return feed
        cursor = feed.next_cursor


def _page(
    connection: Connection, project: Project, cursor: str | None, types: Collection[str], limit: int
) -> Feed:
    read_one_snapshot(connection)
    kept = connection.execute(select(projects).filter_by(key=project.key)).one()
    asked = read_cursor(cursor)[0] if cursor else kept.events_dropped
    marks = kept.events_dropped, asked, kept.events_numbered
    dropped, after, latest = marks if project.may_manage else map(_whole_strides, marks)
    if not 0 <= after <= latest:
        raise BadRequest("cursor: should be a next_cursor of this project's feed")
    if after < dropped:
        raise Gone(
            "cursor_expired",
            f"Events are kept for {KEPT_FOR.days} days, and some that follow this cursor are gone."
            " Leave the cursor out to start from the oldest that is kept.",
        )
    place = events.c.position if project.may_manage else events.c.open_position
    query = select(events, place.label("place"))
    query = query.where(project.owns(events), events.c.position.is_not(None), place > after)
    if types:
        query = query.where(events.c.type.in_(types))
    rows: Sequence[Any] = connection.execute(query.order_by(place).limit(limit)).all()
    end = rows[-1].place if len(rows) == limit else latest
    return Feed(items=list(map(_event, rows)), next_cursor=str(end))


def _whole_strides(number: int) -> int:
    return number - number % _STRIDE


def _event(row: Any) -> Event:
    data, cursor = loads(row.data), str(row.place)
    return Event(id=row.id, type=row.type, timestamp=row.created_at, data=data, cursor=cursor)


def _number(runtime: Runtime, project: Project, is_due: ColumnElement[bool]) -> bool:
    """Give some of these events the next numbers. Returns whether there may be more."""
    due = select(events.c.key, events.c.position, _IS_FROZEN).where(project.owns(events), is_due)
    with runtime.database.reading() as connection:
        if not connection.scalar(select(due.exists())):
            return False
    with runtime.database.writing(freeing=True) as connection:
        counter = select(projects.c.events_numbered).filter_by(key=project.key)
        last = connection.scalars(counter.with_for_update(key_share=True)).one()
        # Waiting for events that are being erased or renamed could deadlock. They can come later.
        some = due.order_by(events.c.key).limit(_STEP)
        rows = connection.execute(some.with_for_update(key_share=True, skip_locked=True)).all()
        places = {}
        for key, position, is_frozen in rows:
            last = last + 1 if is_frozen else _whole_strides(last) + _STRIDE
            places[key] = {
                "position": position or last,
                "open_position": None if is_frozen else last,
            }
        update_rows(connection, events, places)
        connection.execute(update(projects).filter_by(key=project.key).values(events_numbered=last))
    return len(rows) == _STEP


def feed_marks(connection: Connection, topics: Collection[str]) -> dict[str, FeedMark]:
    """For those topics that are feeds."""
    keys = [int(topic.removeprefix(FEED_TOPIC)) for topic in topics if topic.startswith(FEED_TOPIC)]
    has_any = exists().where(events.c.project_key == projects.c.key)
    has_new, has_thawed = has_any.where(_IS_NEW), has_any.where(_IS_THAWED)
    query = select(projects.c.key, has_new, projects.c.events_numbered, has_thawed)
    rows = connection.execute(query.where(projects.c.key.in_(keys))).all() if keys else []
    return {
        f"{FEED_TOPIC}{key}": None if is_behind else (last, is_thawed)
        for key, is_behind, last, is_thawed in rows
    }


def drop_some_old_events(runtime: Runtime) -> bool:
    """One short step. Returns whether it found any."""
    old = select(events.c.project_key, events.c.position).where(
        events.c.created_at < now() - KEPT_FOR
    )
    with runtime.database.reading() as connection:
        rows = connection.execute(old.order_by(events.c.created_at).limit(1000)).all()
    for project_key in {row.project_key for row in rows}:
        project = Project(project_key, may_manage=True)
        positions = [row.position for row in rows if row.project_key == project_key]
        # Numbered first, so that a cursor shows whether its reader has missed them.
        if None in positions:
            _number(runtime, project, _IS_NEW)
            continue
        with runtime.database.writing(freeing=True) as connection:
            behind = (projects.c.key == project_key) & (projects.c.events_dropped < max(positions))
            connection.execute(update(projects).where(behind).values(events_dropped=max(positions)))
            gone = delete(events).where(project.owns(events), events.c.position <= max(positions))
            connection.execute(gone)
    return bool(rows)
