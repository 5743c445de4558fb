"""Judge a racer's claims, on receipt and in the order of receipt. None waits for a worker."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Connection, insert, select

from camelcards.boards.boards import lock_boards, owned_board, require_kind, require_open
from camelcards.boards.races.hints import WrongAnswer
from camelcards.boards.races.rules import CountedClaim, progress_of, standing_of
from camelcards.boards.standing_row import StandingRow
from camelcards.boards.standings_updates import update_race_standings
from camelcards.clock import now
from camelcards.errors import Conflict, NotFound, result_or_error
from camelcards.events.record import NewEvent, record
from camelcards.idempotency import IdempotencyKey, IdempotencyStore, StoredResponse, fingerprint
from camelcards.projects import Project
from camelcards.runtime import Transaction
from camelcards.schemas.boards import Claim, Verdict
from camelcards.schemas.events import ClaimJudged
from camelcards.schemas.players import MixUp
from camelcards.scoring.scores import score
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import claims, entries, inputs, jobs

# The input comes along only if no worker has scored it yet.
_IF_UNSCORED = (inputs.c.job_key == jobs.c.key) & jobs.c.part1.is_(None)
_RACERS = select(
    *(entries.c.board_key, entries.c.player, jobs.c.key, jobs.c.id, jobs.c.created_at),
    *(jobs.c.part1, jobs.c.part2, inputs.c.content),
).select_from(entries.join(jobs).outerjoin(inputs, _IF_UNSCORED))
_EARLIER = select(
    claims.c.job_key, claims.c.answer, claims.c.mix_up, *(claims.c[f] for f in CountedClaim._fields)
)


@dataclass(frozen=True)
class ReceivedClaim:
    """`from_player`: sent with their token. Repeating a wrong answer is then free."""

    project: Project
    slug: str
    claim: Claim
    idempotency_key: IdempotencyKey | None = None
    from_player: bool = False
    received_at: datetime = field(default_factory=now)


class ClaimResult(NamedTuple):
    """`wrong_answer` is set if a hint may explain it: it counted, now or when first sent."""

    verdict: Verdict
    wrong_answer: WrongAnswer | None
    repeated: bool = False
    mix_up: MixUp | None = None


@dataclass
class _Claimant:
    job_key: int
    job_id: UUID
    issued_at: datetime
    answers: tuple[int, int]
    judged: list[CountedClaim] = field(default_factory=list)
    # By part and number.
    tried: dict[tuple[int, int], MixUp | None] = field(default_factory=dict)


def judge_claims(
    transaction: Transaction, received: Sequence[ReceivedClaim]
) -> list[ClaimResult | Exception]:
    """In one commit. Each claim gets its result, or a refusal that spoils no other."""
    judge = _Judge(transaction, received)
    results = [result_or_error(judge.rule, each) for each in received]
    judge.store()
    return results


class _Judge:
    """Reads what a group of claims needs, rules on each in turn, and stores them all at once."""

    def __init__(self, transaction: Transaction, received: Sequence[ReceivedClaim]) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        self._boards = lock_boards(self._connection, (each.slug for each in received))
        self._idempotency = IdempotencyStore(
            self._connection, (each.idempotency_key for each in received)
        )
        races = (result_or_error(self._race_of, each) for each in received)
        self._claimants = _claimants(
            self._connection,
            {race.key for race in races if isinstance(race, BoardRow)},
            {each.claim.player for each in received},
        )
        numbers = {each.claim.answer for each in received}
        self._answers_on = cache(lambda key: _right_answers(self._connection, key, numbers))
        self._rows: list[dict[str, Any]] = []
        self._places: defaultdict[BoardRow, dict[int, StandingRow]] = defaultdict(dict)
        self._events: list[NewEvent] = []

    def _race_of(self, received: ReceivedClaim) -> BoardRow:
        board = owned_board(self._boards, received.project, received.slug)
        require_kind(board, "race")
        return board

    def rule(self, received: ReceivedClaim) -> ClaimResult:
        board, claim, key = self._race_of(received), received.claim, received.idempotency_key
        racer = self._claimants.get((board.key, claim.player))
        request_hash = fingerprint([f"claim {racer and racer.job_id} {claim.part} {claim.answer}"])
        # First, so that a claim judged before the close can still be repeated after it.
        if racer and key and (earlier := self._idempotency.get(key, request_hash)):
            verdict = Verdict.model_validate(earlier.verdict)
            wrong_answer = WrongAnswer(racer.job_key, claim.part, claim.answer)
            return ClaimResult(verdict, None if verdict.correct else wrong_answer)
        require_open(board, received.received_at)
        if racer is None:
            raise NotFound("This player has not been issued an input.")

        correct = claim.answer == racer.answers[claim.part - 1]
        before = progress_of(racer.judged)
        repeated = (
            received.from_player and not correct and (claim.part, claim.answer) in racer.tried
        )
        counted = claim.part not in before.stars and not repeated
        if counted and before.wrong[claim.part] >= board.max_wrong:
            raise Conflict("no_claims_left", f"The player has no claims left in part {claim.part}.")
        if counted:
            self._count(board, racer, received, correct)
        stars, wrong = progress_of(racer.judged)
        verdict = Verdict(
            correct=correct,
            stars=len(stars),
            wrong_left=max(board.max_wrong - wrong[claim.part], 0),
            explanations=[] if board.hints else None,
        )
        if key and counted:
            self._idempotency.add(
                key, StoredResponse(request_hash, racer.job_id, verdict=verdict.model_dump())
            )
        # After its star a part's claims are free, so a hint would test guesses at the other part.
        if correct or not (counted or repeated):
            return ClaimResult(verdict, None)
        wrong_answer = WrongAnswer(racer.job_key, claim.part, claim.answer)
        return ClaimResult(verdict, wrong_answer, repeated, racer.tried[claim.part, claim.answer])

    def _count(
        self, board: BoardRow, racer: _Claimant, received: ReceivedClaim, correct: bool
    ) -> None:
        claim = received.claim
        # Never before a claim that another process has judged: that verdict has been given.
        received_at = max([received.received_at, *(each.received_at for each in racer.judged)])
        judged = CountedClaim(claim.part, correct, received_at)
        mix_up = None if correct else self._mix_up(board, racer, claim.answer)
        racer.judged.append(judged)
        racer.tried[claim.part, claim.answer] = mix_up
        self._rows.append(
            {"job_key": racer.job_key, "answer": claim.answer, "mix_up": mix_up, **judged._asdict()}
        )
        place = standing_of(board, racer.job_key, racer.issued_at, racer.judged)
        self._places[board][racer.job_key] = place
        news = ClaimJudged(
            board=board.slug,
            player=claim.player,
            part=claim.part,
            correct=correct,
            stars=len(progress_of(racer.judged).stars),
        )
        withheld_by = board.slug if board.freezes_at and board.freezes_at <= now() else None
        self._events.append(
            NewEvent(board.project_key, "claim.judged", news, claim.player, withheld_by)
        )

    def _mix_up(self, board: BoardRow, racer: _Claimant, wrong_answer: int) -> MixUp | None:
        if wrong_answer in racer.answers:
            return "other_part"
        return "other_player" if wrong_answer in self._answers_on(board.key) else None

    def store(self) -> None:
        if not self._rows:
            return
        self._connection.execute(insert(claims), self._rows)
        for board, places in self._places.items():
            update_race_standings(self._connection, board, places.values())
        job_keys = {racer.job_id: racer.job_key for racer in self._claimants.values()}
        self._idempotency.save(self._connection, job_keys)
        record(self._transaction, self._events)


def _claimants(
    connection: Connection, board_keys: set[int], names: set[str]
) -> dict[tuple[int, str], _Claimant]:
    query = _RACERS.where(entries.c.board_key.in_(board_keys), entries.c.player.in_(names))
    claimants = {
        (row.board_key, row.player): _Claimant(row.key, row.id, row.created_at, _answers(row))
        for row in connection.execute(query)
    }
    by_job_key = {each.job_key: each for each in claimants.values()}
    earlier = connection.execute(_EARLIER.where(claims.c.job_key.in_(by_job_key)))
    for job_key, answer, mix_up, *fields in earlier:
        racer, judged = by_job_key[job_key], CountedClaim(*fields)
        racer.judged.append(judged)
        racer.tried[judged.part, answer] = mix_up
    return claimants


def _right_answers(connection: Connection, board_key: int, numbers: set[int]) -> set[int]:
    """The answers of every racer who may have one of these numbers among theirs."""
    may_match = jobs.c.part1.in_(numbers) | jobs.c.part2.in_(numbers) | jobs.c.part1.is_(None)
    rows = connection.execute(_RACERS.where(entries.c.board_key == board_key, may_match))
    return {answer for row in rows for answer in _answers(row)}


def _answers(racer: Any) -> tuple[int, int]:
    scored = racer if racer.content is None else score(racer.content)
    return scored.part1, scored.part2
