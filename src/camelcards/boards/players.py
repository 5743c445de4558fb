"""A race's roster: who is in it, and the token that lets each of them play."""

import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from camelcards.boards.boards import find_board, require_kind
from camelcards.boards.tokens import new_token
from camelcards.clock import now
from camelcards.errors import Conflict, NotFound
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.schemas.paging import next_cursor, read_cursor
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import boards, entries, inputs, players


class Racer(NamedTuple):
    job_key: int
    player: str
    token: str
    joined_by_code: bool
    started_at: datetime | None


_RACERS = select(
    *(entries.c.player if name == "player" else players.c[name] for name in Racer._fields)
).select_from(players.join(entries))
_BY_TOKEN = (
    _RACERS.add_columns(*(boards.c[name] for name in BoardRow._fields))
    .join(boards, boards.c.key == entries.c.board_key)
    .where(players.c.token == bindparam("token"))
)
_INPUT = select(inputs.c.content).where(inputs.c.job_key == bindparam("job_key"))


def find_race(connection: Connection, project: Project, slug: str) -> BoardRow:
    board = find_board(connection, project, slug)
    require_kind(board, "race")
    return board


def racers_of(connection: Connection, board: BoardRow) -> list[Racer]:
    """In the order in which they were entered."""
    query = _RACERS.where(entries.c.board_key == board.key).order_by(players.c.job_key)
    return list(map(Racer._make, connection.execute(query)))


def roster(connection: Connection, project: Project, slug: str) -> list[Racer]:
    return racers_of(connection, find_race(connection, project, slug))


def roster_page(
    connection: Connection, project: Project, slug: str, limit: int, cursor: str | None
) -> tuple[list[Racer], str | None]:
    query = _RACERS.where(entries.c.board_key == find_race(connection, project, slug).key)
    if cursor:
        query = query.where(players.c.job_key > read_cursor(cursor)[0])
    rows = connection.execute(query.order_by(players.c.job_key).limit(limit + 1)).all()
    return list(map(Racer._make, rows[:limit])), next_cursor(rows, limit, lambda r: [r.job_key])


def find_racer(connection: Connection, project: Project, slug: str, player: str) -> Racer:
    query = _RACERS.where(entries.c.board_key == find_race(connection, project, slug).key)
    racer = connection.execute(query.where(entries.c.player == player)).first()
    if racer is None:
        raise NotFound("There is no such player on this board.")
    return Racer._make(racer)


def holder_of(connection: Connection, token: str) -> tuple[Racer, BoardRow] | None:
    """In any project. Case does not matter, since links are typed."""
    row = token.isalnum() and connection.execute(_BY_TOKEN, {"token": token.lower()}).first()
    split = len(Racer._fields)
    return (Racer._make(row[:split]), BoardRow._make(row[split:])) if row else None


def reset_token(connection: Connection, project: Project, slug: str, player: str) -> Racer:
    racer = find_racer(connection, project, slug, player)._replace(token=new_token())
    connection.execute(update(players).filter_by(job_key=racer.job_key).values(token=racer.token))
    return racer


def input_of(connection: Connection, racer: Racer) -> bytes:
    content = connection.scalar(_INPUT, {"job_key": racer.job_key})
    if content is None:
        raise NotFound("There is no such player on this board.")
    return bytes(content)


def note_starts(runtime: Runtime, racers: Sequence[Racer]) -> Sequence[Racer]:
    """They have been handed their inputs."""
    theirs = update(players).where(players.c.job_key.in_(each.job_key for each in racers))
    with runtime.database.writing() as connection:
        connection.execute(theirs.filter_by(started_at=None).values(started_at=now()))
    return racers


def likeness(name: str) -> str:
    """The same for names that differ only in case or spacing, which would pass for each other."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(each for each in folded if unicodedata.category(each) not in ("Zs", "Cf"))


def require_unlike(name: str, others: Iterable[str]) -> None:
    if likeness(name) in map(likeness, others):
        raise Conflict(
            "name_taken", "Someone in this race has that name. Add a surname or an initial."
        )
