"""The rules of a race, as pure functions: which claims count, and how players are ranked."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from camelcards.boards.board_row import BoardRow
from camelcards.boards.standing_row import FROZEN_PART, ONLY_PART, StandingRow
from camelcards.errors import Conflict
from camelcards.infra.database.columns import to_microseconds

# This is more milliseconds than any race can last, so that a star outweighs any time.
_MISSING_STAR = 10**15


class CountedClaim(NamedTuple):
    part: int
    correct: bool
    received_at: datetime
    pardoned: bool = False

    @classmethod
    def of(cls, row: object) -> "CountedClaim":
        return cls._make(getattr(row, name) for name in cls._fields)


class Progress(NamedTuple):
    """Holds, by part, when the star was won and how many unpardoned wrong claims came before."""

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
    """Return whether a new claim counts, or else is free. Raise if the rules refuse it."""
    if repeated or part in progress.stars:
        return False
    if not wrong_left(board, progress, part):
        raise Conflict("no_claims_left", f"The player has no claims left in part {part}.")
    return True


def wrong_left(board: BoardRow, progress: Progress, part: int) -> int:
    return max(board.max_wrong - progress.wrong[part], 0)


def standing_rows(
    board: BoardRow,
    player: str,
    job_key: int,
    issued_at: datetime,
    claims: Collection[CountedClaim],
) -> list[StandingRow]:
    """Return a racer's live row, and their frozen one if they entered before a freeze."""

    def row(part: int, counted: Iterable[CountedClaim]) -> StandingRow:
        progress = progress_of(counted)
        reached_at = to_microseconds(max(progress.stars.values(), default=issued_at))
        wrong = sum(progress.wrong.values())
        return StandingRow(player, job_key, part, _result(board, progress), reached_at, wrong)

    rows = [row(ONLY_PART, claims)]
    if board.freezes_at and issued_at < board.freezes_at:
        rows.append(row(FROZEN_PART, (c for c in claims if c.received_at < board.freezes_at)))
    return rows


def _result(board: BoardRow, progress: Progress) -> int:
    """Rank by stars, and then by the time to the last star plus penalties."""
    stars, wrong = progress
    time = timedelta(seconds=board.penalty_seconds * sum(wrong[part] for part in stars))
    if stars:
        time += max(max(stars.values()) - (board.opens_at or board.created_at), timedelta())
    return (2 - len(stars)) * _MISSING_STAR + time // timedelta(milliseconds=1)


def stars_and_seconds(result: int) -> tuple[int, float | None]:
    missing, milliseconds = divmod(result, _MISSING_STAR)
    return 2 - missing, milliseconds / 1000 if missing < 2 else None
