"""What a worker does with a message: lease the next jobs, score them, and commit the results."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

import tenacity
from sqlalchemy.exc import DBAPIError

from camelcards.boards.boards import LOCK_WAIT_MILLISECONDS, lock_boards
from camelcards.boards.entries import rank_entries
from camelcards.boards.kind import EntryRefused
from camelcards.errors import DatabaseUnavailable, DiskFull, LockTimeout
from camelcards.infra.database.dialects import lock_timeout
from camelcards.infra.database.hands import insert_hands
from camelcards.infra.database.rows import JobRow
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.infra.tracing import group_span, record_wait
from camelcards.queue.finish import Outcome, finish_jobs
from camelcards.queue.heartbeat import LeaseHeartbeat
from camelcards.queue.leases import Lease, lock_held_jobs, read_inputs, release_jobs, take_lease
from camelcards.queue.recovery import SPARE_MESSAGES
from camelcards.schemas.jobs import JobError
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.errors import InvalidInput
from camelcards.scoring.scores import HandColumns, RankedHands

log = logging.getLogger("camelcards.worker")

OUTAGE_RETRY_SECONDS = 600
_OUTAGE_RETRY_SECONDS_WHEN_STOPPING = 5
# A worker leaves a locked board's entries to the other workers for this long. Otherwise they would
# be first in line again at once, and hold up the rest of their project's jobs.
_SKIP_BOARD_SECONDS = 0.75
# A worker that has waited in vain tries each board of its lease once more, for this long.
_SECOND_WAIT_MILLISECONDS = 10

told_to_stop = threading.Event()

# Giving up would cost a healthy job an attempt, so a worker waits an outage out. It does not wait
# for room on the disk: a smaller job may fit, and this one may be deleted.
_retry_during_outages = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(DatabaseUnavailable)
    & tenacity.retry_if_not_exception_type(DiskFull),
    wait=tenacity.wait_random_exponential(0.05, max=1),
    stop=tenacity.stop_after_delay(OUTAGE_RETRY_SECONDS)
    | (
        tenacity.stop_when_event_set(told_to_stop)
        & tenacity.stop_after_delay(_OUTAGE_RETRY_SECONDS_WHEN_STOPPING)
    ),
    reraise=True,
)


class JobResult(NamedTuple):
    outcome: Outcome
    hands: HandColumns | None = None


class LeaseLost(Exception):
    """Some of the jobs were deleted, or given to another worker."""

    def __init__(self, keys_still_held: set[int]) -> None:
        self.keys_still_held = keys_still_held


class BoardUnavailable(Exception):
    """A board stays locked, or cannot be read."""


class Scorer:
    """Each worker process has one scorer, which remembers the boards that it found locked."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._heartbeat = LeaseHeartbeat(runtime)
        self._skipped_until: dict[str, float] = {}

    def score_next_jobs(self) -> list[UUID]:
        """Lease and score the next jobs, if there are any. Return their ids."""
        if told_to_stop.is_set():
            return []
        moment = time.monotonic()
        self._skipped_until = {slug: t for slug, t in self._skipped_until.items() if t > moment}
        try:
            lease = take_lease(self._runtime, self._skipped_until)
        except DatabaseUnavailable:
            return []  # The sweeper sends another message when the database is back.
        if lease.is_full:
            self._runtime.broker.wake_workers(SPARE_MESSAGES)
        if lease.jobs:
            self.score_leased_jobs(lease)
        return [job.id for job in lease.jobs.values()]

    def score_leased_jobs(self, lease: Lease) -> None:
        members = {(job.traceparent, job.id): job.created_at for job in lease.jobs.values()}
        record_wait("queue", members.items())
        try:
            with self._heartbeat.renewing(lease):
                with group_span("score", members):
                    contents = _retry_during_outages(read_inputs, self._runtime, lease)
                    results = {key: _score(contents[key]) for key in sorted(contents)}
                with group_span("finish", members):
                    self._save_or_release(lease, results)
        except DiskFull:
            for job in lease.jobs.values():
                log.error("does not fit on the database's disk", extra=job.log_fields())
        except DatabaseUnavailable:
            for job in lease.jobs.values():
                log.warning("is left for when the database is back", extra=job.log_fields())

    def _save_or_release(self, lease: Lease, results: dict[int, JobResult]) -> None:
        """Commit the results, but release the entries of a board that would hold up the rest."""
        with suppress(BoardUnavailable):
            self._save(lease, results, LOCK_WAIT_MILLISECONDS)
            return
        by_board: defaultdict[str, dict[int, JobResult]] = defaultdict(dict)
        for key, result in results.items():
            by_board[lease.jobs[key].board or ""][key] = result
        released: dict[int, JobResult] = {}
        for slug, its_results in sorted(by_board.items()):
            try:
                self._save(lease, its_results, _SECOND_WAIT_MILLISECONDS)
            except BoardUnavailable:
                released |= its_results
                self._skipped_until[slug] = time.monotonic() + _SKIP_BOARD_SECONDS
        if released:
            log.warning("%d entries wait, since their board is locked or unreadable", len(released))
            _retry_during_outages(self._runtime.transact, release_jobs, lease, released)

    def _save(self, lease: Lease, results: dict[int, JobResult], wait: int) -> None:
        """Commit the results of the jobs that the lease still covers."""
        if not results:
            return
        try:
            saved = _retry_during_outages(
                self._runtime.transact, save_results, lease, results, wait
            )
        except LeaseLost as loss:
            log.info("A job is no longer this worker's, and its results are dropped")
            self._save(lease, {key: results[key] for key in loss.keys_still_held}, wait)
        except EntryRefused as refusal:
            error = JobError(code=refusal.code, detail=str(refusal), errors=[])
            failure = JobResult(Outcome("failed", error=error.model_dump()))
            self._save(lease, results | {refusal.job_key: failure}, wait)
        else:
            _log_saved(saved)


def _log_saved(saved: Sequence[JobRow]) -> None:
    """Log a line for each job, except that the successes of a batch share one."""
    successes = Counter((j.batch_id, j.request_id) for j in saved if j.batch_id and not j.error)
    for (batch_id, request_id), count in successes.items():
        log.info("%d jobs of batch %s succeeded", count, batch_id, extra={"request_id": request_id})
    for job in saved:
        if job.error or not job.batch_id:
            log.info(job.status, extra=job.log_fields())


def _score(content: bytes) -> JobResult:
    try:
        hands = RankedHands(parse_input(content))
    except InvalidInput as refusal:
        error = JobError(code="invalid_input", detail=str(refusal), errors=refusal.errors)
        return JobResult(Outcome("failed", error=error.model_dump()))
    totals = hands.part1.total, hands.part2.total
    return JobResult(Outcome("succeeded", len(hands), *totals, hands.warnings()), hands.columns)


def save_results(
    transaction: Transaction,
    lease: Lease,
    results: Mapping[int, JobResult],
    board_wait_milliseconds: int = LOCK_WAIT_MILLISECONDS,
) -> list[JobRow]:
    """Store hands, totals, events and standings, if the lease still covers all of these jobs.

    Raises `LeaseLost` if it does not, `BoardUnavailable` if a board cannot be locked, and
    `EntryRefused` if a board refuses an entry.
    """
    connection = transaction.connection
    # The slow write comes before any job is locked. Meanwhile the lease can be renewed or taken
    # away, and the job deleted. The token then decides whether these rows are ever committed.
    insert_hands(connection, {key: result.hands for key, result in results.items() if result.hands})
    held = lock_held_jobs(connection, lease, results)
    if len(held) < len(results):
        raise LeaseLost({job.key for job in held})
    finished = finish_jobs(transaction, [(job, results[job.key].outcome) for job in held])
    scored = [job for job in finished if job.status == "succeeded" and not job.restricted]
    if slugs := {job.board for job in scored if job.board}:
        try:
            with lock_timeout(connection, board_wait_milliseconds):
                boards = lock_boards(connection, slugs)
        except (LockTimeout, DBAPIError) as error:
            raise BoardUnavailable from error
        rank_entries(connection, boards.values(), scored)
    return finished
