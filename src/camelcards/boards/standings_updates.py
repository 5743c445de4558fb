"""Write the standings of any kind of board, with its counts, its histogram and its version.

The caller holds the board's lock. So a group of players takes a fixed number of statements,
however many there are in it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, select, update

from camelcards.boards.board_row import BoardRow
from camelcards.boards.kinds import kind_of
from camelcards.boards.profiles import profiles_of
from camelcards.boards.ranks import buckets_of, update_buckets
from camelcards.boards.standing_row import StandingRow
from camelcards.infra.clock import now
from camelcards.infra.database.bulk import add_to_rows, in_array, insert_rows
from camelcards.infra.database.tables import (
    announcements,
    boards,
    entries,
    jobs,
    periods,
    rank_buckets,
    standings,
)
from camelcards.schemas.names import searchable
from camelcards.schemas.profiles import Profile

_PLAYERS_IN_A_GROUP = 5000

# Without the subquery, PostgreSQL takes a new board for empty and reads all of its players:
# 5.6 ms against 0.15 with 9,000 of them.
_BOARD_KEY = select(bindparam("board_key", type_=BigInteger)).scalar_subquery()
OF_PLAYERS = (standings.c.board_key == _BOARD_KEY) & in_array(standings.c.player, "players")

_ROWS = select(*standings.c[StandingRow._fields]).where(OF_PLAYERS)
_ROWS_IN_PERIODS = _ROWS.where(in_array(standings.c.period, "periods"))
_RANKED_PLAYERS = select(standings.c.player).where(OF_PLAYERS).distinct()
_DELETE = delete(standings).where(in_array(standings.c.job_key, "job_keys"))
_UPDATE_BOARD = (
    update(boards)
    .filter_by(key=bindparam("board_key"))
    .values(
        player_count=boards.c.player_count + bindparam("new_players"), version=boards.c.version + 1
    )
)


def search_name(profile: Profile) -> str:
    return searchable(profile.display_name or profile.player)


def stored_rows(
    connection: Connection,
    board: BoardRow,
    players: Iterable[str],
    in_periods: Iterable[int] | None = None,
) -> list[StandingRow]:
    """Return the players' rows in these periods, or in all if `in_periods` is None."""
    query = _ROWS if in_periods is None else _ROWS_IN_PERIODS
    values = {"board_key": board.key, "players": list(players), "periods": list(in_periods or ())}
    return list(map(StandingRow._make, connection.execute(query, values)))


def add_to_standings(connection: Connection, board: BoardRow, job_keys: Collection[int]) -> None:
    """Count new entries. They are combined with their players' rows, not with older entries."""
    # The entries are read under the lock, since a player may have been removed meanwhile.
    new = kind_of(board).rows_of_entries(connection, board, entries.c.job_key.in_(job_keys))
    before = stored_rows(connection, board, {r.player for r in new}, {r.period for r in new})
    after = _combined(board, [*before, *new])
    if changed := {row.player for row in set(before) ^ set(after)}:
        before, after = ([row for row in rows if row.player in changed] for rows in (before, after))
        replace_rows(connection, board, before, after)


def recount(
    connection: Connection, board: BoardRow, players: Collection[str], without: Collection[int] = ()
) -> None:
    """Derive the players' rows again from all their entries, but for the job keys in `without`."""
    before = stored_rows(connection, board, players)
    # A ranked entry keeps its period, even if the time zone's rules have changed since.
    period_of = {row.job_key: row.period for row in before}
    theirs = (entries.c.board_key == board.key) & entries.c.player.in_(players)
    earned = [
        row._replace(period=period_of.get(row.job_key, row.period))
        for row in kind_of(board).rows_of_entries(connection, board, theirs)
        if row.job_key not in without
    ]
    replace_rows(connection, board, before, earned)


def recount_board(connection: Connection, board: BoardRow) -> None:
    """Derive every player's rows again, in groups that fit a statement's parameters."""
    entered = select(entries.c.player).filter_by(board_key=board.key).distinct()
    players = connection.scalars(entered).all()
    for start in range(0, len(players), _PLAYERS_IN_A_GROUP):
        recount(connection, board, players[start : start + _PLAYERS_IN_A_GROUP])


def rebuild_standings(connection: Connection, board: BoardRow) -> None:
    """Derive the standings, their histogram and their counts afresh, trusting none of them."""
    # SQLite's shell ignores foreign keys, so a job that was deleted there leaves its entry.
    has_job = exists().where(jobs.c.key == entries.c.job_key)
    connection.execute(delete(entries).filter_by(board_key=board.key).where(~has_job))
    for table in (standings, rank_buckets, periods):
        connection.execute(delete(table).filter_by(board_key=board.key))
    emptied = {"player_count": 0, "version": boards.c.version + 1}
    connection.execute(update(boards).filter_by(key=board.key).values(emptied))
    recount_board(connection, board)
    # A period that is now empty has had no write, and may need a correction too.
    known = select(announcements.c.period).filter_by(board_key=board.key)
    _note_changes(connection, board, set(connection.scalars(known)))


def _combined(board: BoardRow, rows: Iterable[StandingRow]) -> list[StandingRow]:
    rivals = defaultdict(list)
    for row in rows:
        rivals[row.player, row.period, row.part].append(row)
    return [kind_of(board).combine(board, each) for each in rivals.values()]


def replace_rows(
    connection: Connection,
    board: BoardRow,
    before: Collection[StandingRow],
    after: Collection[StandingRow],
) -> None:
    """Replace all of some players' rows in some periods by `after`, combined, unless banned."""
    profiles = profiles_of(connection, board.project_key, {row.player for row in after})
    after = _combined(board, (row for row in after if not profiles[row.player].banned))
    old_keys, new_keys = ([row.job_key for row in rows] for rows in (before, after))
    has_histogram = kind_of(board).has_histogram
    removed = buckets_of(connection, old_keys) if has_histogram else []
    if old_keys:
        connection.execute(_DELETE, {"job_keys": old_keys})
    new_players = _change_in_players(connection, board, before, after)
    new_rows = [
        row._asdict() | {"board_key": board.key, "search_name": search_name(profiles[row.player])}
        for row in after
    ]
    insert_rows(connection, standings, new_rows)
    if has_histogram:
        update_buckets(connection, removed, buckets_of(connection, new_keys))
    if board.reset:
        _update_period_counts(connection, board, before, after)
    connection.execute(_UPDATE_BOARD, {"board_key": board.key, "new_players": new_players})
    _note_changes(connection, board, {row.period for row in (*before, *after)})


def _note_changes(connection: Connection, board: BoardRow, changed_periods: set[int]) -> None:
    """Have `winners.py` look at these periods once they are final, whatever changed them."""
    rows = [{"board_key": board.key, "period": each, "changes": 1} for each in changed_periods]
    add_to_rows(connection, announcements, rows)
    if any(period <= board.final_period for period in changed_periods):
        not_due = boards.c.finalize_at.is_(None) | (boards.c.finalize_at > now())
        wake = update(boards).filter_by(key=board.key).where(not_due).values(finalize_at=now())
        connection.execute(wake)


def _change_in_players(
    connection: Connection,
    board: BoardRow,
    deleted: Iterable[StandingRow],
    to_insert: Iterable[StandingRow],
) -> int:
    """Count who comes and who goes. A player who has rows in another period does neither."""
    old, new = ({row.player for row in rows} for rows in (deleted, to_insert))
    staying: set[str] = set()
    if board.reset and old != new:
        values = {"board_key": board.key, "players": list(old ^ new)}
        staying.update(connection.scalars(_RANKED_PLAYERS, values))
    return len(new - staying) - len(old - staying)


def _update_period_counts(
    connection: Connection,
    board: BoardRow,
    before: Iterable[StandingRow],
    after: Iterable[StandingRow],
) -> None:
    changes = Counter(period for period, _ in {(row.period, row.player) for row in after})
    changes.subtract(period for period, _ in {(row.period, row.player) for row in before})
    rows = [
        {"board_key": board.key, "period": period, "player_count": change}
        for period, change in changes.items()
        if change
    ]
    add_to_rows(connection, periods, rows)
