"""Write the standings, and with the board's version, counts and frozen standings."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from camelcards.boards.profiles import profiles_of
from camelcards.boards.races.freezing import frozen_standings_of
from camelcards.boards.races.rules import CountedClaim, standing_of
from camelcards.boards.ranks import buckets_of, update_buckets
from camelcards.boards.standing_row import FROZEN_PART, RACE_PART, StandingRow
from camelcards.infra.database.bulk import add_to_rows, in_array
from camelcards.infra.database.rows import BoardRow
from camelcards.infra.database.tables import boards, claims, entries, jobs, periods, standings
from camelcards.schemas.names import searchable
from camelcards.schemas.profiles import Profile

_OF_PLAYER = select(*standings.c[StandingRow._fields]).filter_by(
    board_key=bindparam("board_key"), player=bindparam("player")
)
_OF_PLAYER_IN_PERIOD = _OF_PLAYER.filter_by(period=bindparam("period"))
_HAS_ROWS = select(_OF_PLAYER.exists())
_DELETE = delete(standings).where(in_array(standings.c.job_key, "job_keys"))
_INSERT = insert(standings)
_UPDATE_BOARD = (
    update(boards)
    .filter_by(key=bindparam("board_key"))
    .values(
        player_count=boards.c.player_count + bindparam("new_players"), version=boards.c.version + 1
    )
)
_CHANGED_BY_A_CLAIM = ("result", "reached_at_microseconds", "wrong")
_UPDATE_RACER = update(standings).filter_by(job_key=bindparam("racer"), part=RACE_PART)
_RACERS = (
    select(jobs.c.key, jobs.c.created_at, standings.c.player, standings.c.search_name)
    .join_from(entries, jobs)
    .join(standings, (standings.c.job_key == entries.c.job_key) & (standings.c.part == RACE_PART))
)


class Replacement(NamedTuple):
    """All of a player's rows in some periods: those that are stored, and those to store."""

    player: str
    before: Sequence[StandingRow]
    after: Sequence[StandingRow]


def search_name(profile: Profile) -> str:
    return searchable(profile.display_name or profile.player)


def stored_rows(
    connection: Connection, board: BoardRow, player: str, period: int | None = None
) -> list[StandingRow]:
    """In one period, or in all."""
    query = _OF_PLAYER if period is None else _OF_PLAYER_IN_PERIOD
    parameters = {"board_key": board.key, "player": player, "period": period}
    return list(map(StandingRow._make, connection.execute(query, parameters)))


def replace_standings(
    connection: Connection,
    locked_board: BoardRow,
    player: str,
    rows: Sequence[StandingRow],
    period: int | None = None,
) -> None:
    """Replace a player's rows in one period, or in all. Store a racer's claims first."""
    before = stored_rows(connection, locked_board, player, period)
    apply_replacements(connection, locked_board, [Replacement(player, before, rows)])


def apply_replacements(
    connection: Connection, locked_board: BoardRow, replacements: Sequence[Replacement]
) -> None:
    """One for each player at most. All rows are inserted here, so a banned player gets none."""
    players = [each.player for each in replacements if each.after]
    profiles = profiles_of(connection, locked_board.project_key, players)
    banned = {player for player, profile in profiles.items() if profile.banned}
    replacements = [r._replace(after=[]) if r.player in banned else r for r in replacements]
    old_keys = list({row.job_key for each in replacements for row in each.before})
    new_keys = list({row.job_key for each in replacements for row in each.after})
    new_rows = [
        row._asdict()
        | {"board_key": locked_board.key, "player": player}
        | {"search_name": search_name(profiles[player])}
        for player, _, after in replacements
        for row in after
    ]
    is_race = locked_board.kind == "race"
    removed = [] if is_race else buckets_of(connection, old_keys)
    if old_keys:
        connection.execute(_DELETE, {"job_keys": old_keys})
    new_players = _update_period_counts(connection, locked_board, replacements)
    if new_rows:
        connection.execute(_INSERT, new_rows)
    if is_race:
        _add_frozen_standings(connection, locked_board, entries.c.job_key.in_(new_keys))
    else:
        update_buckets(connection, removed, buckets_of(connection, new_keys))
    connection.execute(_UPDATE_BOARD, {"board_key": locked_board.key, "new_players": new_players})


def recount_racer(connection: Connection, locked_board: BoardRow, player: str) -> None:
    """Derive a racer's rows from their claims."""
    theirs = (entries.c.board_key == locked_board.key) & (entries.c.player == player)
    counted = claims_by_job_key(connection, theirs)
    issued = connection.execute(select(jobs.c.key, jobs.c.created_at).join(entries).where(theirs))
    rows = [standing_of(locked_board, key, issued_at, counted[key]) for key, issued_at in issued]
    replace_standings(connection, locked_board, player, rows)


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


def _update_period_counts(
    connection: Connection, locked_board: BoardRow, replacements: Sequence[Replacement]
) -> int:
    """Call it between deleting and inserting. Returns the change in the board's own count."""
    changes: Counter[int] = Counter()
    new_players = 0
    for player, before, after in replacements:
        changes.update({row.period for row in after})
        changes.subtract({row.period for row in before})
        change = bool(after) - bool(before)
        owner = {"board_key": locked_board.key, "player": player}
        if change and not (locked_board.reset and connection.scalar(_HAS_ROWS, owner)):
            new_players += change
    if locked_board.reset:
        rows = [
            {"board_key": locked_board.key, "period": period, "player_count": change}
            for period, change in changes.items()
            if change
        ]
        add_to_rows(connection, periods, rows)
    return new_players
