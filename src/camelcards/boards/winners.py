"""Finalize the periods that have ended, announce their winners, and correct what was announced.

Every write to the standings marks its period in `announcements`. Once a marked period is final,
the sweeper compares its top with what was last announced, and records the new state in the
transaction that writes the event. So each is sent once, however many sweepers run.
"""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from pydantic_core import to_json
from sqlalchemy import Connection, func, select, update

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import lock_board_to_finalize
from camelcards.boards.kinds import kind_of
from camelcards.boards.periods import day_of_key, next_end, period_key_at, phase_of
from camelcards.boards.profiles import profile_of
from camelcards.boards.standing_row import ONLY_PART
from camelcards.boards.standings import StandingsReader
from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.columns import to_microseconds
from camelcards.infra.database.pagination import AnyRow
from camelcards.infra.database.tables import (
    IN_RANK_ORDER,
    LISTS_WINNERS,
    announcements,
    boards,
    events,
    jobs,
    standings,
)
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project
from camelcards.schemas.events import StandingsCorrected, StandingsFinalized
from camelcards.schemas.jobs import UNFINISHED

# What was received just before the end has this long to be stored without needing a correction.
GRACE = timedelta(seconds=1)
_TOP_ROWS = 100
_PERIODS_IN_A_STEP = 10
# Receivers recognise a repeated announcement by its id, so this must never change.
_ID_NAMESPACE = UUID("6f1c0f0e-5a0b-4c58-9d53-7c3f4b1de2a7")

_RANKED = (
    select(standings.c.part, standings.c.player, standings.c.result)
    .where(IN_RANK_ORDER)
    .order_by(standings.c.result, standings.c.reached_at_microseconds, standings.c.job_key)
)


def finalize_next_board(transaction: Transaction) -> int:
    """Finalize, announce and correct the periods of one board. Return 0 if no board is due."""
    connection, moment = transaction.connection, now() - GRACE
    if (board := lock_board_to_finalize(connection, moment)) is None:
        return 0
    is_closed = phase_of(board, moment).window == "closed"
    ended = period_key_at(board, moment) - (0 if is_closed else 1)
    unfinished = _oldest_unfinished_entry(connection, board)
    ready = min(ended, period_key_at(board, unfinished) - 1) if unfinished else ended
    final = max(ready, board.final_period)

    changed = [] if phase_of(board, now()).is_frozen else _changed_periods(connection, board, final)
    if len(changed) == _PERIODS_IN_A_STEP:
        next_look: datetime | None = moment
    else:
        next_look = now() if ready < ended else next_end(board, moment)
    version = board.version + (final != board.final_period)
    this_board = update(boards).filter_by(key=board.key)
    connection.execute(
        this_board.values(final_period=final, finalize_at=next_look, version=version)
    )
    record(
        transaction, [event for last in changed if (event := _announce(connection, board, last))]
    )
    return 1


def _oldest_unfinished_entry(connection: Connection, board: BoardRow) -> datetime | None:
    """Return when the oldest entry was received that a worker has yet to rank."""
    if kind_of(board).issues_inputs:
        return None
    backlog = select(func.min(jobs.c.created_at)).where(jobs.c.status.in_(UNFINISHED))
    oldest: datetime | None = connection.scalar(backlog.filter_by(board=board.slug))
    return oldest


def _changed_periods(connection: Connection, board: BoardRow, final: int) -> list[AnyRow]:
    changed = (announcements.c.changes > 0) & (announcements.c.period <= final)
    query = select(announcements).filter_by(board_key=board.key).where(changed)
    return list(connection.execute(query.order_by("period").limit(_PERIODS_IN_A_STEP)))


def _announce(connection: Connection, board: BoardRow, last: AnyRow) -> NewEvent | None:
    """Return the event that a period is owed since its last announcement, and note it as sent."""
    top = _top(connection, board, last.period)
    digest = hashlib.sha256(json.dumps(top).encode()).hexdigest()
    is_first = last.revision is None
    note = update(announcements).filter_by(board_key=board.key, period=last.period)
    if digest == last.digest or (is_first and not top):
        connection.execute(note.values(changes=0))
        return None
    revision = 0 if is_first else last.revision + 1
    connection.execute(note.values(changes=0, revision=revision, digest=digest))
    data = _event_data(connection, board, last.period)
    if not is_first:
        correction = StandingsCorrected(**data, revision=revision)
        return NewEvent(board.project_key, "standings.corrected", correction)
    # A restored backup derives the same id, and a later board with this slug does not.
    id = uuid5(_ID_NAMESPACE, f"{board.slug} {to_microseconds(board.created_at)} {last.period}")
    return NewEvent(board.project_key, "standings.finalized", StandingsFinalized(**data), id=id)


def _top(connection: Connection, board: BoardRow, period: int) -> list[tuple[Any, ...]]:
    """Return the leading players and their results, and whether an event has room for each.

    Those who tie with an event's last row are included, since they win what that player wins.
    """
    kind = kind_of(board)
    top: list[tuple[Any, ...]] = []
    for part in range(1, len(kind.rankings) + 1) if kind.ranks_each_part else [ONLY_PART]:
        query = _RANKED.filter_by(board_key=board.key, period=period, part=part)
        if last := connection.execute(query.offset(_TOP_ROWS - 1).limit(1)).first():
            query = query.where(standings.c.result <= last.result)
        top += [(*row, n < _TOP_ROWS) for n, row in enumerate(connection.execute(query))]
    return sorted(top)


def _event_data(connection: Connection, board: BoardRow, period: int) -> dict[str, Any]:
    project = Project(board.project_key, may_manage=True)
    day = day_of_key(period) if period else None
    pages = {
        name: StandingsReader(connection, project, board, part, day).page(_TOP_ROWS)
        for part, name in enumerate(kind_of(board).rankings, 1)
    }
    page = next(iter(pages.values()))
    return {
        "board": board.slug,
        "kind": board.kind,
        "period": page.period,
        "player_count": page.player_count,
        "top": {name: each.items for name, each in pages.items()},
    }


def edit_announcements(
    connection: Connection,
    project: Project,
    player: str,
    new_name: str | None,
    slug: str | None = None,
) -> int:
    """Rename a player in the events that list them, or with None leave them out of those.

    Returns how many events it changed.
    """
    mentions = events.c.data.contains(to_json(player).decode(), autoescape=True)
    query = select(events.c.key).where(project.owns(events), LISTS_WINNERS, mentions)
    # The old profile leaves the row too, since erasing the old name will no longer find it.
    profile = profile_of(connection, project.key, new_name or player)
    renamed, changed = profile.model_dump(exclude={"banned"}), 0
    for key in connection.scalars(query.order_by(events.c.key)).all():
        stored = connection.scalar(select(events.c.data).filter_by(key=key).with_for_update())
        if stored is None:
            continue
        data = json.loads(stored)
        top = {
            name: [
                row | renamed if row["player"] == player else row
                for row in rows
                if new_name or row["player"] != player
            ]
            for name, rows in data["top"].items()
        }
        if top != data["top"] and slug in (None, data["board"]):
            edited = to_json(data | {"top": top}).decode()
            connection.execute(update(events).filter_by(key=key).values(data=edited))
            changed += 1
    return changed
