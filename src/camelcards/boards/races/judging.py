"""Apply `rules.py` to incoming claims, in the order of receipt. This never waits for a worker."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import Connection, insert, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import lock_boards, owned_board, require_open
from camelcards.boards.kinds import require_kind
from camelcards.boards.profiles import PlayerBanned, banned_among
from camelcards.boards.races.hints import WrongAnswer
from camelcards.boards.races.rules import (
    CountedClaim,
    claim_counts,
    progress_of,
    standing_rows,
    wrong_left,
)
from camelcards.boards.standing_row import StandingRow
from camelcards.boards.standings_updates import replace_rows
from camelcards.errors import NotFound, result_or_error
from camelcards.events.record import NewEvent, record
from camelcards.infra.clock import now
from camelcards.infra.database.tables import claims, entries, inputs, jobs
from camelcards.infra.runtime import Transaction
from camelcards.infra.tracing import current_traceparent
from camelcards.projects import Project
from camelcards.projects.idempotency import (
    IdempotencyKey,
    IdempotencyStore,
    StoredResponse,
    fingerprint,
)
from camelcards.schemas.boards import Claim, Verdict
from camelcards.schemas.events import ClaimJudged
from camelcards.schemas.players import MixUp
from camelcards.scoring.scores import score

# Fetch the input only if no worker has scored it yet. It is then scored here.
_IF_UNSCORED = (inputs.c.job_key == jobs.c.key) & jobs.c.part1.is_(None)
_RACERS = select(
    *(entries.c.board_key, entries.c.player, jobs.c.key, jobs.c.id, jobs.c.created_at),
    *(jobs.c.part1, jobs.c.part2, inputs.c.content),
).select_from(entries.join(jobs).outerjoin(inputs, _IF_UNSCORED))
_EARLIER_CLAIMS = select(
    claims.c.job_key, claims.c.answer, claims.c.mix_up, *(claims.c[f] for f in CountedClaim._fields)
)


@dataclass(frozen=True)
class ReceivedClaim:
    project: Project
    slug: str
    claim: Claim
    idempotency_key: IdempotencyKey | None = None
    received_at: datetime = field(default_factory=now)
    traceparent: str | None = field(default_factory=current_traceparent)


class ClaimResult(NamedTuple):
    """A verdict, with `wrong_answer` if it counted, now or earlier, and so may get a hint."""

    verdict: Verdict
    wrong_answer: WrongAnswer | None
    repeated: bool = False
    mix_up: MixUp | None = None


@dataclass
class _RacerState:
    job_key: int
    job_id: UUID
    issued_at: datetime
    answers: tuple[int, int]
    claims: list[CountedClaim] = field(default_factory=list)
    # This has a key for every (part, answer) that they have tried.
    mix_ups: dict[tuple[int, int], MixUp | None] = field(default_factory=dict)


def judge_claims(
    transaction: Transaction, received: Sequence[ReceivedClaim]
) -> list[ClaimResult | Exception]:
    """Judge claims in one transaction. Each gets a result, or an error that affects no other."""
    batch = _ClaimBatch(transaction, received)
    results = [result_or_error(batch.judge, each) for each in received]
    batch.store()
    return results


class _ClaimBatch:
    """Loads what the claims need, judges them in order, and stores them together."""

    def __init__(self, transaction: Transaction, received: Sequence[ReceivedClaim]) -> None:
        self._transaction, self._connection = transaction, transaction.connection
        self._boards = lock_boards(self._connection, (each.slug for each in received))
        self._idempotency = IdempotencyStore(
            self._connection, (each.idempotency_key for each in received)
        )
        races = (result_or_error(self._race_of, each) for each in received)
        self._racers = _load_racers(
            self._connection,
            {race.key for race in races if isinstance(race, BoardRow)},
            {each.claim.player for each in received},
        )
        players = {(each.project.key, each.claim.player) for each in received}
        self._banned = banned_among(self._connection, players)
        numbers = {each.claim.answer for each in received}
        self._answers_on = cache(lambda key: _right_answers(self._connection, key, numbers))
        self._new_claims: list[dict[str, Any]] = []
        self._standings: defaultdict[BoardRow, dict[int, list[StandingRow]]] = defaultdict(dict)
        self._events: list[NewEvent] = []

    def _race_of(self, received: ReceivedClaim) -> BoardRow:
        board = owned_board(self._boards, received.project, received.slug)
        require_kind(board, "race")
        return board

    def judge(self, received: ReceivedClaim) -> ClaimResult:
        board, claim, key = self._race_of(received), received.claim, received.idempotency_key
        racer = self._racers.get((board.key, claim.player))
        request_hash = fingerprint([f"claim {racer and racer.job_id} {claim.part} {claim.answer}"])
        # This comes before `require_open`, so that a retry gets its verdict after the close too.
        if racer and key and (earlier := self._idempotency.get(key, request_hash)):
            verdict = Verdict.model_validate(earlier.reply)
            wrong_answer = WrongAnswer(racer.job_key, claim.part, claim.answer)
            return ClaimResult(verdict, None if verdict.correct else wrong_answer)
        if (board.project_key, claim.player) in self._banned:
            raise PlayerBanned
        require_open(board, received.received_at)
        if racer is None:
            raise NotFound("This player has not been issued an input.")

        correct = claim.answer == racer.answers[claim.part - 1]
        repeated = not correct and (claim.part, claim.answer) in racer.mix_ups
        counted = claim_counts(board, progress_of(racer.claims), claim.part, repeated)
        if counted:
            self._count(board, racer, received, correct)
        progress = progress_of(racer.claims)
        verdict = Verdict(
            correct=correct,
            stars=len(progress.stars),
            wrong_left=wrong_left(board, progress, claim.part),
            explanations=[] if board.hints else None,
        )
        if key and counted:
            self._idempotency.add(
                key, StoredResponse(request_hash, racer.job_id, reply=verdict.model_dump())
            )
        # A solved part gives no hints, since its free claims could then test the other part.
        if correct or not (counted or repeated):
            return ClaimResult(verdict, None)
        wrong_answer = WrongAnswer(racer.job_key, claim.part, claim.answer)
        return ClaimResult(verdict, wrong_answer, repeated, racer.mix_ups[claim.part, claim.answer])

    def _count(
        self, board: BoardRow, racer: _RacerState, received: ReceivedClaim, correct: bool
    ) -> None:
        claim = received.claim
        # It must not precede a claim that another process judged, whose verdict has to stay true.
        received_at = max([received.received_at, *(each.received_at for each in racer.claims)])
        counted = CountedClaim(claim.part, correct, received_at)
        mix_up = None if correct else self._mix_up(board, racer, claim.answer)
        racer.claims.append(counted)
        racer.mix_ups[claim.part, claim.answer] = mix_up
        self._new_claims.append(
            {
                "job_key": racer.job_key,
                "answer": claim.answer,
                "mix_up": mix_up,
                **counted._asdict(),
            }
        )
        self._standings[board][racer.job_key] = standing_rows(
            board, claim.player, racer.job_key, racer.issued_at, racer.claims
        )
        data = ClaimJudged(
            board=board.slug,
            player=claim.player,
            part=claim.part,
            correct=correct,
            stars=len(progress_of(racer.claims).stars),
        )
        withheld_by = board.slug if board.freezes_at and board.freezes_at <= received_at else None
        self._events.append(
            NewEvent(
                board.project_key,
                "claim.judged",
                data,
                claim.player,
                withheld_by,
                received.traceparent,
            )
        )

    def _mix_up(self, board: BoardRow, racer: _RacerState, wrong_answer: int) -> MixUp | None:
        if wrong_answer in racer.answers:
            return "other_part"
        return "other_player" if wrong_answer in self._answers_on(board.key) else None

    def store(self) -> None:
        if not self._new_claims:
            return
        self._connection.execute(insert(claims), self._new_claims)
        for board, rows_of in self._standings.items():
            rows = [row for rows in rows_of.values() for row in rows]
            # A claim changes what its player's rows say, but not which rows they have.
            replace_rows(self._connection, board, before=rows, after=rows)
        job_keys = {racer.job_id: racer.job_key for racer in self._racers.values()}
        self._idempotency.save(self._connection, job_keys)
        record(self._transaction, self._events)


def _load_racers(
    connection: Connection, board_keys: set[int], names: set[str]
) -> dict[tuple[int, str], _RacerState]:
    query = _RACERS.where(entries.c.board_key.in_(board_keys), entries.c.player.in_(names))
    racers = {
        (row.board_key, row.player): _RacerState(row.key, row.id, row.created_at, _answers(row))
        for row in connection.execute(query)
    }
    by_job_key = {each.job_key: each for each in racers.values()}
    earlier = connection.execute(_EARLIER_CLAIMS.where(claims.c.job_key.in_(by_job_key)))
    for job_key, answer, mix_up, *fields in earlier:
        racer, counted = by_job_key[job_key], CountedClaim(*fields)
        racer.claims.append(counted)
        racer.mix_ups[counted.part, answer] = mix_up
    return racers


def _right_answers(connection: Connection, board_key: int, numbers: set[int]) -> set[int]:
    """Return the answers of the racers who have one of these numbers, or are not yet scored."""
    may_match = jobs.c.part1.in_(numbers) | jobs.c.part2.in_(numbers) | jobs.c.part1.is_(None)
    rows = connection.execute(_RACERS.where(entries.c.board_key == board_key, may_match))
    return {answer for row in rows for answer in _answers(row)}


def _answers(racer: Any) -> tuple[int, int]:
    scored = racer if racer.content is None else score(racer.content)
    return scored.part1, scored.part2
