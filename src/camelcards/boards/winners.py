"""Finalize the periods that have ended, and announce their winners with `standings.finalized`.

The board's row records how far both have got, in the transaction that writes the event. So each
is sent once, however many sweepers run and however long the service was down.
"""

import json
from datetime import datetime, timedelta

from pydantic_core import to_json
from sqlalchemy import Connection, func, select, update

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import lock_board_to_finalize
from camelcards.boards.kinds import kind_of
from camelcards.boards.periods import day_of_key, next_end, period_key_at, phase_of
from camelcards.boards.profiles import profile_of
from camelcards.boards.standings import StandingsReader
from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.tables import (
    LISTS_WINNERS,
    boards,
    events,
    jobs,
    periods,
)
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project
from camelcards.schemas.events import StandingsFinalized
from camelcards.schemas.jobs import UNFINISHED

# An entry or a claim that was received just before the end has this long to be stored.
GRACE = timedelta(seconds=1)
_TOP_ROWS = 100
_EVENTS_IN_A_STEP = 10


def finalize_next_board(transaction: Transaction) -> int:
    """Finalize and announce the ended periods of one board. Return 0 if no board is due."""
    connection, moment = transaction.connection, now() - GRACE
    if (board := lock_board_to_finalize(connection, moment)) is None:
        return 0
    is_closed = phase_of(board, moment).window == "closed"
    ended = period_key_at(board, moment) - (0 if is_closed else 1)
    unfinished = _oldest_unfinished_entry(connection, board)
    ready = min(ended, period_key_at(board, unfinished) - 1) if unfinished else ended
    final = max(ready, board.final_period)

    is_frozen = phase_of(board, now()).is_frozen
    due = [] if is_frozen else _periods_to_announce(connection, board, final)
    has_more = len(due) == _EVENTS_IN_A_STEP
    announced = due[-1] if has_more else board.announced_period if is_frozen else final
    connection.execute(
        update(boards)
        .filter_by(key=board.key)
        .values(
            final_period=final,
            announced_period=max(announced, board.announced_period),
            finalize_at=now() if has_more or ready < ended else next_end(board, moment),
            version=board.version + (final != board.final_period),
        )
    )
    record(transaction, [_event(connection, board, period) for period in due])
    return 1


def _oldest_unfinished_entry(connection: Connection, board: BoardRow) -> datetime | None:
    """Return when the oldest entry was received that a worker has yet to rank."""
    if kind_of(board).issues_inputs:
        return None
    backlog = select(func.min(jobs.c.created_at)).where(jobs.c.status.in_(UNFINISHED))
    oldest: datetime | None = connection.scalar(backlog.filter_by(board=board.slug))
    return oldest


def _periods_to_announce(connection: Connection, board: BoardRow, final: int) -> list[int]:
    if not board.reset:
        return [0] if board.announced_period < 0 <= final and board.player_count else []
    with_players = select(periods.c.period).filter_by(board_key=board.key)
    due = with_players.where(
        periods.c.period.between(board.announced_period + 1, final), periods.c.player_count > 0
    )
    return list(connection.scalars(due.order_by(periods.c.period).limit(_EVENTS_IN_A_STEP)))


def _event(connection: Connection, board: BoardRow, period: int) -> NewEvent:
    project = Project(board.project_key, may_manage=True)
    day = day_of_key(period) if period else None
    pages = {
        name: StandingsReader(connection, project, board, part, day).page(_TOP_ROWS)
        for part, name in enumerate(kind_of(board).rankings, 1)
    }
    page = next(iter(pages.values()))
    data = StandingsFinalized.model_validate(
        {"board": board.slug, "period": page.period, "player_count": page.player_count}
        | {"top": {name: each.items for name, each in pages.items()}}
    )
    return NewEvent(board.project_key, "standings.finalized", data)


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
