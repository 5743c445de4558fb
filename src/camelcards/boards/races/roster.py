"""A race's roster: its players, their names, and the token that lets each of them play."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import NoSuchPlayer, find_board, lock_board
from camelcards.boards.kinds import require_kind
from camelcards.boards.profiles import lock_players, profile_of
from camelcards.boards.races.names import require_unique_name
from camelcards.boards.races.tokens import new_token
from camelcards.boards.standings_updates import recount
from camelcards.boards.winners import edit_announcements
from camelcards.errors import Conflict, DatabaseUnavailable
from camelcards.infra.clock import now
from camelcards.infra.database.pagination import Paginator
from camelcards.infra.database.rows import name_columns
from camelcards.infra.database.tables import boards, entries, events, inputs, jobs, racers
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.projects import Project
from camelcards.schemas.events import ClaimJudged
from camelcards.schemas.names import require_visible_name


class Racer(NamedTuple):
    job_key: int
    player: str
    token: str
    joined_by_code: bool
    started_at: datetime | None


class TokenOwner(NamedTuple):
    racer: Racer
    board: BoardRow


_RACERS = select(
    *(entries.c.player if name == "player" else racers.c[name] for name in Racer._fields)
).select_from(racers.join(entries))
_BY_TOKEN = (
    _RACERS.add_columns(*(boards.c[name] for name in BoardRow._fields))
    .join(boards, boards.c.key == entries.c.board_key)
    .where(racers.c.token.in_(bindparam("tokens", expanding=True)), ~boards.c.deleted)
)
_INPUTS = select(inputs).where(inputs.c.job_key.in_(bindparam("job_keys", expanding=True)))


def race_job_name(slug: str, player: str) -> str:
    return f"{slug}: {player}"


def find_race(connection: Connection, project: Project, slug: str) -> BoardRow:
    board = find_board(connection, project, slug)
    require_kind(board, "race")
    return board


def lock_race(connection: Connection, project: Project, slug: str) -> BoardRow:
    board = lock_board(connection, project, slug)
    require_kind(board, "race")
    return board


def racers_of(connection: Connection, board: BoardRow) -> list[Racer]:
    """Return the race's players, in the order in which they were entered."""
    query = _RACERS.where(entries.c.board_key == board.key).order_by(racers.c.job_key)
    return list(map(Racer._make, connection.execute(query)))


def roster(connection: Connection, project: Project, slug: str) -> list[Racer]:
    return racers_of(connection, find_race(connection, project, slug))


def roster_page(
    connection: Connection, project: Project, slug: str, limit: int, cursor: str | None
) -> tuple[list[Racer], str | None]:
    query = _RACERS.where(entries.c.board_key == find_race(connection, project, slug).key)
    paginator = Paginator(query, [racers.c.job_key])
    rows = paginator.rows(connection, limit + 1, cursor)
    return list(map(Racer._make, rows[:limit])), paginator.next_cursor(rows, limit)


def find_racer(connection: Connection, project: Project, slug: str, player: str) -> Racer:
    query = _RACERS.where(entries.c.board_key == find_race(connection, project, slug).key)
    racer = connection.execute(query.where(entries.c.player == player)).first()
    if racer is None:
        raise NoSuchPlayer
    return Racer._make(racer)


def token_owners(runtime: Runtime, tokens: Sequence[str]) -> list[TokenOwner | None]:
    """Find who has each token, in any project. Case is ignored, since players type their links."""
    plausible = [token.lower() for token in tokens if token.isalnum()]
    with runtime.database.reading() as connection:
        rows = connection.execute(_BY_TOKEN, {"tokens": plausible}).all()
    split = len(Racer._fields)
    found = {row.token: TokenOwner(Racer(*row[:split]), BoardRow(*row[split:])) for row in rows}
    return [found.get(token.lower()) for token in tokens]


def reset_token(transaction: Transaction, project: Project, slug: str, player: str) -> Racer:
    connection = transaction.connection
    racer = find_racer(connection, project, slug, player)._replace(token=new_token())
    connection.execute(update(racers).filter_by(job_key=racer.job_key).values(token=racer.token))
    return racer


def hand_out_inputs(runtime: Runtime, wanted: Sequence[Racer]) -> list[bytes | Exception]:
    """Return the racers' inputs, and set `started_at` for those who have not started yet."""
    with runtime.database.reading() as connection:
        rows = connection.execute(_INPUTS, {"job_keys": [each.job_key for each in wanted]})
        content_of = {row.job_key: bytes(row.content) for row in rows}
    if first_timers := [each.job_key for each in wanted if each.started_at is None]:
        query = update(racers).where(racers.c.job_key.in_(first_timers)).filter_by(started_at=None)
        # If the disk is full, hand out the inputs without recording the start.
        with suppress(DatabaseUnavailable):
            runtime.transact(lambda each: each.connection.execute(query.values(started_at=now())))
    return [content_of.get(each.job_key, NoSuchPlayer()) for each in wanted]


def rename_player(
    transaction: Transaction, project: Project, slug: str, player: str, new_name: str
) -> None:
    """Change the name wherever it is stored. The player keeps their link, input and claims."""
    require_visible_name(new_name)
    connection = transaction.connection
    lock_players(connection, (project.key, player), (project.key, new_name), shared=True)
    if profile_of(connection, project.key, player).banned:
        raise Conflict("player_banned", "This player is banned, and a new name would lift the ban.")
    job_key = find_racer(connection, project, slug, player).job_key
    # Lock the job before the board, as a worker that finishes it does.
    columns = name_columns(race_job_name(slug, new_name))
    connection.execute(update(jobs).filter_by(key=job_key).values(player=new_name, **columns))
    board = lock_board(connection, project, slug)
    names = {racer.job_key: racer.player for racer in racers_of(connection, board)}
    if names.pop(job_key, None) != player:
        raise NoSuchPlayer
    require_unique_name(connection, project.key, new_name, names.values())

    connection.execute(update(entries).filter_by(job_key=job_key).values(player=new_name))
    recount(connection, board, {player, new_name})
    _rename_in_events(connection, project, slug, player, new_name)
    edit_announcements(connection, project, player, new_name, slug)


def _rename_in_events(
    connection: Connection, project: Project, slug: str, player: str, new_name: str
) -> None:
    query = select(events.c.key, events.c.data).filter_by(player=player, type="claim.judged")
    changes = [
        {"event": key, "data": claim.model_copy(update={"player": new_name}).model_dump_json()}
        for key, data in connection.execute(query.where(project.owns(events)))
        if (claim := ClaimJudged.model_validate_json(data)).board == slug
    ]
    if changes:
        event = update(events).where(events.c.key == bindparam("event"))
        connection.execute(event.values(player=new_name), changes)
