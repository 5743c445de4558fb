"""Read a project's events in order, and delete the old ones.

Managers follow `position`. Other readers follow `open_position`, which is the same number except
that the claims of a frozen race get theirs at the thaw.
"""

from collections.abc import Collection
from datetime import timedelta
from json import loads

from sqlalchemy import Connection, bindparam, delete, func, select, union, update

from camelcards.errors import BadRequest, Gone, Unauthorized
from camelcards.events.record import feed_topic, feed_topics
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import delete_some, execute_with_commit
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.pagination import AnyRow, parse_cursor
from camelcards.infra.database.tables import events, projects
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project
from camelcards.schemas.events import Event, Feed

KEPT_FOR = timedelta(days=7)

# Each event takes its deliveries with it, one for each of up to 20 webhooks.
_DELETED_IN_A_STEP = 250
_START_AGAIN = " Leave the cursor out to start from the oldest event that is kept."
# These marks show that the reader of an earlier cursor has missed events.
_MARK_DROPPED = (
    update(projects)
    .where(projects.c.key == bindparam("project"))
    .values(
        events_dropped=func.greatest(projects.c.events_dropped, bindparam("last")),
        open_events_dropped=func.greatest(projects.c.open_events_dropped, bindparam("last_open")),
    )
)


def read_feed(
    connection: Connection, project: Project, cursor: str | None, types: Collection[str], limit: int
) -> Feed:
    begin_snapshot(connection)
    feed = connection.execute(select(projects).filter_by(key=project.key)).first()
    if feed is None:
        raise Unauthorized
    if project.may_manage:
        position, dropped = events.c.position, feed.events_dropped
    else:
        position, dropped = events.c.open_position, feed.open_events_dropped
    after = parse_cursor(cursor)[0] if cursor else dropped
    if after < 0:
        raise BadRequest("cursor: should be a next_cursor of this project's feed")
    if after < dropped:
        kept = f"Events are kept for {KEPT_FOR.days} days"
        raise Gone("cursor_expired", f"{kept}, and some after this cursor are gone.{_START_AGAIN}")
    if not _was_issued(connection, project, after, feed.events_numbered):
        unknown = "This feed never gave that cursor, or its database was restored from a backup."
        raise Gone("cursor_expired", unknown + _START_AGAIN)

    later = (project.owns(events), position > after)
    query = select(events, position.label("cursor")).where(*later).order_by(position).limit(limit)
    rows = connection.execute(query.where(events.c.type.in_(types)) if types else query).all()
    if len(rows) == limit:
        end = rows[-1].cursor
    else:
        end = connection.scalar(select(func.max(position)).where(*later)) or after
    return Feed(items=list(map(_event, rows)), next_cursor=str(end))


def _was_issued(connection: Connection, project: Project, position: int, latest: int) -> bool:
    """Return False if the position is past the feed's end, or in a gap that the feed skipped."""
    following = select(events.c.previous_position).where(
        project.owns(events), events.c.position > position
    )
    gap_starts_at = connection.scalar(following.order_by(events.c.position).limit(1))
    # Events from before schema 0012 skipped no number, and have no previous position.
    return position <= (latest if gap_starts_at is None else gap_starts_at)


def _event(row: AnyRow) -> Event:
    data, cursor = loads(row.data), str(row.cursor)
    return Event(id=row.id, type=row.type, timestamp=row.created_at, data=data, cursor=cursor)


def latest_positions(connection: Connection, project_keys: Collection[int]) -> dict[int, int]:
    """Return, for each project, a number that rises whenever its feed has more to read."""
    query = select(projects.c.key, projects.c.events_numbered)
    some = query.where(projects.c.key.in_(project_keys))
    return dict(connection.execute(some).all()) if project_keys else {}


def topics_since(connection: Connection, project_key: int, position: int | None) -> list[str]:
    """Return the topics of the events that follow a position, or all topics if it is None."""
    if position is None:
        return feed_topics(project_key)
    types = select(events.c.type).filter_by(project_key=project_key)
    later = (types.where(each > position) for each in (events.c.position, events.c.open_position))
    return [feed_topic(project_key, type) for type in connection.scalars(union(*later))]


def delete_some_old_events(transaction: Transaction) -> int:
    """Delete some of the events that are past their retention, and return how many."""
    connection = transaction.connection
    old = select(*events.c["key", "project_key", "position"]).where(
        events.c.created_at < now() - KEPT_FOR
    )
    rows = connection.execute(old.order_by(events.c.created_at).limit(_DELETED_IN_A_STEP)).all()
    deleted = 0
    # A webhook's test events have no position.
    if tests := [row.key for row in rows if row.position is None]:
        deleted += connection.execute(delete(events).where(events.c.key.in_(tests))).rowcount
    in_feeds = [(row.project_key, row.position) for row in rows if row.position is not None]
    # Sorted, the highest position of each project is the one that stays in the dict.
    for project_key, last in dict(sorted(in_feeds)).items():
        expired = delete(events).filter_by(project_key=project_key).where(events.c.position <= last)
        gone = connection.execute(
            expired.returning(events.c.position, events.c.open_position)
        ).all()
        last_open = max(
            (position for position, its_open in gone if position == its_open), default=0
        )
        execute_with_commit(
            connection, _MARK_DROPPED, project=project_key, last=last, last_open=last_open
        )
        deleted += len(gone)
    return deleted


def delete_some_events_of_project(transaction: Transaction, project: Project) -> int:
    """Delete some of a project's events, and return how many. Its old cursors expire at once."""
    marks = dict.fromkeys(("events_dropped", "open_events_dropped"), projects.c.events_numbered)
    transaction.connection.execute(update(projects).filter_by(key=project.key).values(marks))
    return delete_some(transaction.connection, events, _DELETED_IN_A_STEP, project.owns(events))


def delete_some_events_of_player(transaction: Transaction, project: Project, player: str) -> int:
    """Delete some of the events about a player, and return how many."""
    theirs = (project.owns(events), events.c.player == player)
    return delete_some(transaction.connection, events, _DELETED_IN_A_STEP, *theirs)
