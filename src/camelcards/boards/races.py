"""Boards on which each player is issued an input, and races to claim its two answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from camelcards.boards import lookup
from camelcards.boards.results import (
    RACE_PART,
    Result,
    race_result,
    replace_standing,
    to_microseconds,
)
from camelcards.errors import Conflict, NotFound
from camelcards.jobs.lookup import get_input
from camelcards.jobs.queueing import Submission, queue_new_jobs
from camelcards.jobs.service import Service
from camelcards.jobs.submitting import log_accepted, validated
from camelcards.resources.boards import Claim, Verdict
from camelcards.scoring.generating import generate
from camelcards.storage.columns import AnyRow, now
from camelcards.storage.tables import claims, entries, jobs, standings


@dataclass(frozen=True)
class Ruling:
    """`verdict` is None while the player's job has not succeeded."""

    job_id: UUID
    job_failed: bool
    verdict: Verdict | None


def issue_input(service: Service, slug: str, player: str, received_at: datetime) -> bytes:
    # With no seed, NumPy takes one from the operating system: nothing about the player predicts it.
    submission = validated(Submission(generate().encode(), f"{slug}: {player}"))
    with service.transaction() as transaction:
        connection = transaction.connection
        board = lookup.lock_board(connection, slug)
        lookup.require_kind(board, "race")
        lookup.require_open(board, received_at)
        if job := _job_of(connection, board, player):
            return get_input(connection, job.id)
        [job] = queue_new_jobs(transaction, [submission])
        connection.execute(
            insert(entries).values(job_key=job.key, board_key=board.key, player=player)
        )
        replace_standing(connection, board, player, [_result(board, job, [])])
    log_accepted(job)
    return submission.content


def judge_claim(
    connection: Connection,
    slug: str,
    claim: Claim,
    received_at: datetime,
    awaited_until: datetime | None = None,
) -> Ruling:
    """`awaited_until` says that if there is no verdict yet, the caller will ask again by then."""
    board = lookup.lock_board(connection, slug)
    lookup.require_kind(board, "race")
    job = _job_of(connection, board, claim.player)
    if job is None:
        lookup.require_open(board, received_at)
        raise NotFound("This player has not been issued an input.")
    this = {"job_key": job.key, "part": claim.part, "answer": claim.answer}
    # If this claim once found us not ready, it keeps the time at which it first came.
    held = delete(claims).filter_by(**this, correct=None).returning(claims.c.received_at)
    received_at = min([received_at, *connection.scalars(held)])
    lookup.require_open(board, received_at)
    if job.status != "succeeded":
        waiting = insert(claims).values(**this, awaited_until=awaited_until)
        connection.execute(waiting.values(received_at=received_at))
        return Ruling(job.id, job.status == "failed", None)

    right_answer = getattr(job, f"part{claim.part}")
    correct = claim.answer == right_answer
    theirs = select(claims).filter_by(job_key=job.key).order_by(claims.c.received_at, claims.c.key)
    others = connection.execute(theirs).all()
    judged = [each for each in others if each.correct is not None]
    earlier = [c for c in others if c.part == claim.part and c.received_at <= received_at]
    star, wrong = _progress(judged, claim.part)
    had_star, wrong_before = _replay(earlier, right_answer, board.max_wrong)
    too_many = wrong >= board.max_wrong and not correct
    if not had_star and (wrong_before >= board.max_wrong or (too_many and star is None)):
        raise Conflict("no_claims_left", f"The player has no claims left in part {claim.part}.")
    if not had_star and not too_many:
        counted = insert(claims).values(**this, received_at=received_at, correct=correct)
        judged.append(connection.execute(counted.returning(claims)).one())
        replace_standing(connection, board, claim.player, [_result(board, job, judged)])
    verdict = Verdict(
        correct=correct,
        stars=len({each.part for each in judged if each.correct}),
        wrong_left=max(board.max_wrong - _progress(judged, claim.part)[1], 0),
        explanations=[] if board.hints else None,
    )
    return Ruling(job.id, False, verdict)


def retime_all(connection: Connection, locked_board: AnyRow) -> None:
    """After a change to the opening time or the penalty."""
    on_board = entries.c.board_key == locked_board.key
    judged = defaultdict(list)
    all_judged = select(claims).join(entries).where(on_board, claims.c.correct.is_not(None))
    for claim in connection.execute(all_judged):
        judged[claim.job_key].append(claim)
    racers = connection.execute(select(jobs.c.key, jobs.c.created_at).join(entries).where(on_board))
    changes = [
        {"racer": job.key, "result": _result(locked_board, job, judged[job.key]).result}
        for job in racers
        if job.key in judged
    ]
    if changes:
        standing = update(standings).where(standings.c.job_key == bindparam("racer"))
        connection.execute(standing, changes)


def _job_of(connection: Connection, board: AnyRow, player: str) -> AnyRow | None:
    theirs = select(jobs).join(entries).where(lookup.entries_of(board, player))
    return connection.execute(theirs).first()


def _replay(
    claims_in_order: Sequence[AnyRow], right_answer: int, max_wrong: int
) -> tuple[bool, int]:
    """Whether these claims to one part win its star, and how many wrong ones come first.

    Claims that waited for a worker wake in any order, so those yet to be judged count too.
    """
    wrong = 0
    for claim in claims_in_order:
        is_awaited = claim.awaited_until is not None and claim.awaited_until > now()
        if claim.correct is None and not (is_awaited and wrong < max_wrong):
            continue
        if claim.answer == right_answer:
            return True, wrong
        wrong += 1
    return False, wrong


def _progress(judged: Sequence[AnyRow], part: int) -> tuple[datetime | None, int]:
    """When the part's star was won, and how many wrong claims came before."""
    of_part = [claim for claim in judged if claim.part == part]
    star = min((claim.received_at for claim in of_part if claim.correct), default=None)
    before = [claim for claim in of_part if star is None or claim.received_at <= star]
    return star, sum(not claim.correct for claim in before)


def _result(board: AnyRow, job: AnyRow, judged: Sequence[AnyRow]) -> Result:
    parts = [_progress(judged, part) for part in (1, 2)]
    stars = [star for star, _ in parts if star]
    reached_at, time = max(stars, default=job.created_at), timedelta()
    if stars:
        penalties = sum(wrong for star, wrong in parts if star) * board.penalty_seconds
        time = max(reached_at - (board.opens_at or board.created_at), time)
        time += timedelta(seconds=penalties)
    result, wrong = race_result(len(stars), time), sum(wrong for _, wrong in parts)
    return Result(job.key, RACE_PART, result, to_microseconds(reached_at), wrong)
