"""Write the standings, and update the board's version, player counts and frozen standings."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from camelcards.boards.races.freezing import frozen_standings_of
from camelcards.boards.races.rules import CountedClaim, standing_of
from camelcards.boards.standing_row import FROZEN_PART, RACE_PART, StandingRow
from camelcards.schemas.names import searchable
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, claims, entries, jobs, periods, standings

_CHANGED_BY_A_CLAIM = ("result", "reached_at_microseconds", "wrong")
_UPDATE_RACER = update(standings).filter_by(job_key=bindparam("racer"), part=RACE_PART)
_RACERS = (
    select(jobs.c.key, jobs.c.created_at, standings.c.player, standings.c.search_name)
    .join_from(entries, jobs)
    .join(standings, (standings.c.job_key == entries.c.job_key) & (standings.c.part == RACE_PART))
)


def replace_standings(
    connection: Connection,
    locked_board: BoardRow,
    player: str,
    rows: Sequence[StandingRow],
    period: int | None = None,
) -> None:
    """Replace a player's rows in one period, or in all. Store a racer's claims first."""
    owner = {"board_key": locked_board.key, "player": player}
    old_rows = delete(standings).filter_by(**owner).returning(standings.c.period)
    if period is not None:
        old_rows = old_rows.filter_by(period=period)
    before, after = set(connection.scalars(old_rows)), {row.period for row in rows}
    change = bool(after) - bool(before)
    if locked_board.reset:
        for each in before ^ after:
            _add_to_player_count(connection, locked_board, each, 1 if each in after else -1)
        if connection.scalar(select(select(standings).filter_by(**owner).exists())):
            change = 0
    if rows:
        named = owner | {"search_name": searchable(player)}
        connection.execute(insert(standings), [row._asdict() | named for row in rows])
        _add_frozen_standings(connection, locked_board, entries.c.job_key == rows[0].job_key)
    counts = {"player_count": boards.c.player_count + change, "version": boards.c.version + 1}
    connection.execute(update(boards).filter_by(key=locked_board.key).values(counts))


def update_race_standings(
    connection: Connection, locked_board: BoardRow, rows: Collection[StandingRow]
) -> None:
    """Update any number of racers with a fixed number of statements. Store their claims first."""
    changes = [
        {"racer": row.job_key, **{name: getattr(row, name) for name in _CHANGED_BY_A_CLAIM}}
        for row in rows
    ]
    connection.execute(_UPDATE_RACER, changes)
    if locked_board.freezes_at:
        racers = [row.job_key for row in rows]
        old_rows = delete(standings).where(standings.c.job_key.in_(racers))
        connection.execute(old_rows.filter_by(part=FROZEN_PART))
        _add_frozen_standings(connection, locked_board, entries.c.job_key.in_(racers))
    board = update(boards).filter_by(key=locked_board.key)
    connection.execute(board.values(version=boards.c.version + 1))


def recompute_race_standings(connection: Connection, locked_board: BoardRow) -> None:
    """Call it after a change to the opening time, the penalty or the time of the freeze."""
    in_the_race = entries.c.board_key == locked_board.key
    issued_at = locked_board.created_at  # Any time will do, since `result` does not depend on it.
    changes = [
        {"racer": key, "result": standing_of(locked_board, key, issued_at, counted).result}
        for key, counted in claims_by_job_key(connection, in_the_race).items()
    ]
    if changes:
        connection.execute(_UPDATE_RACER, changes)
    connection.execute(delete(standings).where(frozen_standings_of(locked_board)))
    _add_frozen_standings(connection, locked_board, in_the_race)


def claims_by_job_key(
    connection: Connection, condition: ColumnElement[bool]
) -> defaultdict[int, list[CountedClaim]]:
    query = select(claims.c.job_key, *(claims.c[name] for name in CountedClaim._fields))
    counted = defaultdict(list)
    for job_key, *claim in connection.execute(query.join(entries).where(condition)):
        counted[job_key].append(CountedClaim(*claim))
    return counted


def _add_frozen_standings(
    connection: Connection, locked_board: BoardRow, condition: ColumnElement[bool]
) -> None:
    if (moment := locked_board.freezes_at) is None:
        return
    counted = claims_by_job_key(connection, condition & (claims.c.received_at < moment))
    racers = connection.execute(_RACERS.where(condition, jobs.c.created_at < moment))
    rows = [
        standing_of(locked_board, key, issued_at, counted[key])._replace(part=FROZEN_PART)._asdict()
        | {"board_key": locked_board.key, "player": player, "search_name": search_name}
        for key, issued_at, player, search_name in racers
    ]
    if rows:
        connection.execute(insert(standings), rows)


def _add_to_player_count(
    connection: Connection, locked_board: BoardRow, period: int, change: int
) -> None:
    key = {"board_key": locked_board.key, "period": period}
    count = update(periods).filter_by(**key).values(player_count=periods.c.player_count + change)
    if not connection.execute(count).rowcount:
        connection.execute(insert(periods).values(**key, player_count=change))
