"""Finish jobs. Every final state passes through here, whether a worker or the sweeper chose it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from camelcards.boards.boards import LOCK_WAIT_MILLISECONDS, lock_boards
from camelcards.boards.winnings import add_to_standings
from camelcards.events.record import NewEvent, record
from camelcards.infra.database.dialects import lock_timeout
from camelcards.infra.database.hands import insert_hands
from camelcards.infra.database.rows import JobRow
from camelcards.infra.runtime import Transaction
from camelcards.jobs.batches import finished_batches
from camelcards.jobs.leases import Lease, lock_held_jobs
from camelcards.jobs.scheduler import charge_worker_time
from camelcards.jobs.states import Outcome, mark_finished
from camelcards.schemas.events import EventType
from camelcards.scoring.scores import HandColumns


class JobResult(NamedTuple):
    outcome: Outcome
    hands: HandColumns | None = None


class LeaseLost(Exception):
    """Some of the jobs were deleted, or given to another worker."""

    def __init__(self, keys_still_held: set[int]) -> None:
        self.keys_still_held = keys_still_held


def save_results(
    transaction: Transaction, lease: Lease, results: Mapping[int, JobResult]
) -> list[JobRow]:
    """Store a worker's results, by job key, if its lease still covers all of those jobs.

    Raises `LeaseLost` if it does not, and `LockTimeout` if one of their boards stays locked.
    """
    # The slow write comes before any job is locked. Meanwhile the lease can be renewed or taken
    # away, and the job deleted; the token then decides whether these rows are ever committed.
    insert_hands(transaction.connection, {key: r.hands for key, r in results.items() if r.hands})
    held = lock_held_jobs(transaction.connection, lease, results)
    if len(held) < len(results):
        raise LeaseLost({job.key for job in held})
    return finish(transaction, [(job, results[job.key].outcome) for job in held])


def finish(transaction: Transaction, locked_jobs: Sequence[tuple[JobRow, Outcome]]) -> list[JobRow]:
    finished = mark_finished(transaction, locked_jobs)
    scored = [job for job in finished if job.status == "succeeded" and not job.restricted]
    if entered := {job.key: job.board for job in scored if job.board}:
        with lock_timeout(transaction.connection, LOCK_WAIT_MILLISECONDS):
            boards = lock_boards(transaction.connection, entered.values())
        add_to_standings(transaction.connection, boards.values(), list(entered))
    # A restricted job is a race's input, and its event would give the answers away.
    job_events = [_event(job) for job in finished if not job.restricted]
    batch_events = finished_batches(transaction.connection, finished)
    transaction.notify(job.id for job in finished)
    if batch_events:
        transaction.notify(job.batch_id for job in finished)
    for job in finished:
        # Only a success is final, and a batch's jobs are seldom awaited one by one.
        if job.status == "succeeded" and not job.batch_key:
            transaction.notifications[str(job.id)] = job.document().model_dump_json()
    charge_worker_time(transaction.connection, finished)
    record(transaction, job_events + batch_events)
    return finished


def _event(job: JobRow) -> NewEvent:
    kind: EventType = "job.succeeded" if job.status == "succeeded" else "job.failed"
    return NewEvent(
        job.project_key,
        kind,
        job.document(),
        job.player,
        traceparent=job.traceparent,
        job_key=job.key,
    )
