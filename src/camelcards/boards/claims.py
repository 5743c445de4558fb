"""Judge a racer's claims, on receipt and in the order of receipt. None waits for a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from sqlalchemy import Connection, insert, select

from camelcards.boards.boards import lock_named_boards, require_kind, require_open
from camelcards.boards.entries import entries_of, issued_input
from camelcards.boards.places import replace_places
from camelcards.boards.races import Judged, claims_by_job_key, place_of, progress_of
from camelcards.clock import now
from camelcards.errors import Conflict, NotFound, outcome_of
from camelcards.events.record import NewEvent, record
from camelcards.idempotency import Earlier, IdempotencyKey, Memory, fingerprint
from camelcards.projects import Project
from camelcards.runtime import Runtime, Transaction
from camelcards.schemas.boards import Claim, Verdict
from camelcards.schemas.events import ClaimJudged
from camelcards.scoring.checking import check
from camelcards.scoring.checking.findings import Explanation
from camelcards.scoring.scores import score
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import claims, entries, inputs, jobs

_RACERS = select(jobs.c.key, jobs.c.id, jobs.c.created_at, jobs.c.part1, jobs.c.part2).join(entries)


@dataclass(frozen=True)
class ReceivedClaim:
    project: Project
    slug: str
    claim: Claim
    idempotency_key: IdempotencyKey | None = None
    received_at: datetime = field(default_factory=now)


def judge(runtime: Runtime, received: Sequence[ReceivedClaim]) -> list[Verdict | Exception]:
    """In one commit. Each claim gets its verdict, or a refusal that spoils no other."""
    with runtime.transaction() as transaction:
        connection = transaction.connection
        board_of = lock_named_boards(connection, (each.slug for each in received))
        memory = Memory(connection, (each.idempotency_key for each in received))
        job_keys: dict[UUID, int] = {}

        def rule(each: ReceivedClaim) -> Verdict:
            return _rule(transaction, board_of(each.project, each.slug), each, memory, job_keys)

        verdicts = [outcome_of(rule, each) for each in received]
        memory.store(connection, job_keys)
    return verdicts


def _rule(
    transaction: Transaction,
    board: BoardRow,
    received: ReceivedClaim,
    memory: Memory,
    job_keys: dict[UUID, int],
) -> Verdict:
    connection, claim, key = transaction.connection, received.claim, received.idempotency_key
    require_kind(board, "race")
    job = connection.execute(_RACERS.where(entries_of(board, claim.player))).first()
    request_hash = fingerprint([f"claim {job and job.id} {claim.part} {claim.answer}"])
    # First, so that a claim judged before the close can still be repeated after it.
    if job and key and (earlier := memory.recall(key, request_hash)):
        return Verdict.model_validate(earlier.verdict)
    require_open(board, received.received_at)
    if job is None:
        raise NotFound("This player has not been issued an input.")

    judged = claims_by_job_key(connection, claims.c.job_key == job.key)[job.key]
    before = progress_of(judged)
    counts = claim.part not in before.stars
    if counts and before.wrong[claim.part] >= board.max_wrong:
        raise Conflict("no_claims_left", f"The player has no claims left in part {claim.part}.")
    answers = (job.part1, job.part2) if job.part1 is not None else _score_now(connection, job.key)
    correct = claim.answer == answers[claim.part - 1]
    if counts:
        # Never before a claim that another process has judged: that verdict has been given.
        received_at = max([received.received_at, *(each.received_at for each in judged)])
        judged.append(Judged(claim.part, correct, received_at))
        row = {"job_key": job.key, "answer": claim.answer, **judged[-1]._asdict()}
        connection.execute(insert(claims), row)
        place = place_of(board, job.key, job.created_at, judged)
        replace_places(connection, board, claim.player, [place])
    stars, wrong = progress_of(judged)
    verdict = Verdict(
        correct=correct,
        stars=len(stars),
        wrong_left=max(board.max_wrong - wrong[claim.part], 0),
        explanations=[] if board.hints else None,
    )
    if counts:
        news = ClaimJudged(
            board=board.slug,
            player=claim.player,
            part=claim.part,
            correct=correct,
            stars=len(stars),
        )
        record(transaction, [NewEvent(board.project_key, "claim.judged", news, claim.player)])
    if key and counts:
        job_keys[job.id] = job.key
        memory.note(key, Earlier(request_hash, job.id, verdict=verdict.model_dump()))
    return verdict


def _score_now(connection: Connection, job_key: int) -> tuple[int, int]:
    scores = score(connection.scalars(select(inputs.c.content).filter_by(job_key=job_key)).one())
    return scores.part1, scores.part2


def hint(runtime: Runtime, project: Project, slug: str, claim: Claim) -> list[Explanation]:
    with runtime.database.reading() as connection:
        content = issued_input(connection, project, slug, claim.player)
    return check(content, part=claim.part, answer=claim.answer).explanations
