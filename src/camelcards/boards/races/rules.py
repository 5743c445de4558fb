"""The rule of a race: each player is issued an input, and claims its two answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from camelcards.boards.standing_row import RACE_PART, StandingRow, race_result
from camelcards.storage.columns import to_microseconds
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import claims, entries, standings


class CountedClaim(NamedTuple):
    part: int
    correct: bool
    received_at: datetime
    pardoned: bool = False

    @classmethod
    def of(cls, row: object) -> "CountedClaim":
        return cls._make(getattr(row, name) for name in cls._fields)


class Progress(NamedTuple):
    """By part: when its star was won, and how many unpardoned wrong claims came before."""

    stars: dict[int, datetime]
    wrong: dict[int, int]


def progress_of(judged: Iterable[CountedClaim]) -> Progress:
    """All that follows from a player's claims. After its star, a part's claims change nothing."""
    progress = Progress({}, {1: 0, 2: 0})
    for claim in sorted(judged, key=lambda claim: (claim.received_at, claim.correct)):
        if claim.part in progress.stars:
            continue
        if claim.correct:
            progress.stars[claim.part] = claim.received_at
        elif not claim.pardoned:
            progress.wrong[claim.part] += 1
    return progress


def standing_of(
    board: BoardRow, job_key: int, issued_at: datetime, judged: Iterable[CountedClaim]
) -> StandingRow:
    stars, wrong = progress_of(judged)
    reached_at = max(stars.values(), default=issued_at)
    time = timedelta(seconds=board.penalty_seconds * sum(wrong[part] for part in stars))
    if stars:
        time += max(reached_at - (board.opens_at or board.created_at), timedelta())
    result = race_result(len(stars), time)
    return StandingRow(job_key, RACE_PART, result, to_microseconds(reached_at), sum(wrong.values()))


def claims_by_job_key(
    connection: Connection, which: ColumnElement[bool]
) -> defaultdict[int, list[CountedClaim]]:
    query = select(claims.c.job_key, *(claims.c[name] for name in CountedClaim._fields))
    judged = defaultdict(list)
    for job_key, *claim in connection.execute(query.join(entries).where(which)):
        judged[job_key].append(CountedClaim(*claim))
    return judged


def retime_all(connection: Connection, locked_board: BoardRow) -> None:
    """After a change to the opening time or the penalty."""
    racers = claims_by_job_key(connection, entries.c.board_key == locked_board.key)
    changes: Sequence[dict[str, int]] = [
        {
            "racer": key,
            "result": standing_of(locked_board, key, locked_board.created_at, its).result,
        }
        for key, its in racers.items()
    ]
    if changes:
        standing = update(standings).where(standings.c.job_key == bindparam("racer"))
        connection.execute(standing, changes)
