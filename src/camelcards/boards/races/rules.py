"""The rules of a race, as pure functions: which claims count, and how players are ranked."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from camelcards.boards.standing_row import RACE_PART, StandingRow, race_result
from camelcards.errors import Conflict
from camelcards.infra.database.columns import to_microseconds
from camelcards.infra.database.rows import BoardRow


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


def progress_of(claims: Iterable[CountedClaim]) -> Progress:
    """Replay a player's claims. Once a part has its star, later claims in it change nothing."""
    progress = Progress({}, {1: 0, 2: 0})
    for claim in sorted(claims, key=lambda claim: (claim.received_at, claim.correct)):
        if claim.part in progress.stars:
            continue
        if claim.correct:
            progress.stars[claim.part] = claim.received_at
        elif not claim.pardoned:
            progress.wrong[claim.part] += 1
    return progress


def claim_counts(board: BoardRow, progress: Progress, part: int, repeated: bool) -> bool:
    """Whether a new claim counts or is free. Raises if the rules refuse it."""
    if repeated or part in progress.stars:
        return False
    if not wrong_left(board, progress, part):
        raise Conflict("no_claims_left", f"The player has no claims left in part {part}.")
    return True


def wrong_left(board: BoardRow, progress: Progress, part: int) -> int:
    return max(board.max_wrong - progress.wrong[part], 0)


def standing_of(
    board: BoardRow, job_key: int, issued_at: datetime, claims: Iterable[CountedClaim]
) -> StandingRow:
    """Players rank by stars, then by the time to their last star plus penalties."""
    stars, wrong = progress_of(claims)
    reached_at = max(stars.values(), default=issued_at)
    time = timedelta(seconds=board.penalty_seconds * sum(wrong[part] for part in stars))
    if stars:
        time += max(reached_at - (board.opens_at or board.created_at), timedelta())
    result = race_result(len(stars), time)
    return StandingRow(job_key, RACE_PART, result, to_microseconds(reached_at), sum(wrong.values()))
