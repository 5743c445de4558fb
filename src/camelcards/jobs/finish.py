"""End jobs. Every final state passes through here, whether a worker or the sweeper decided it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from camelcards.boards.winnings import count_entries
from camelcards.clock import now
from camelcards.events.record import NewEvent, record
from camelcards.jobs.batches import finished_batches
from camelcards.jobs.statistics import record_finished
from camelcards.runtime import Transaction
from camelcards.schemas.events import EventType
from camelcards.schemas.jobs import Status
from camelcards.storage.rows import JobRow
from camelcards.storage.sets import update_rows
from camelcards.storage.tables import jobs

_NO_LEASE = {"lease_token": None, "lease_expires_at": None}


class Outcome(NamedTuple):
    status: Status
    hand_count: int | None = None
    part1: int | None = None
    part2: int | None = None
    warnings: list[str] | None = None
    error: dict[str, Any] | None = None


def finish(transaction: Transaction, locked_jobs: Sequence[tuple[JobRow, Outcome]]) -> None:
    if not locked_jobs:
        return
    connection, finished_at = transaction.connection, now()
    changes = [(job, {**end._asdict(), "finished_at": finished_at}) for job, end in locked_jobs]
    update_rows(connection, jobs, {job.key: change | _NO_LEASE for job, change in changes})
    finished = [job._replace(**change) for job, change in changes]
    count_entries(connection, finished)
    # A race's job would give its answers away.
    of_jobs = [_event(job) for job in finished if job.board_kind != "race"]
    of_batches = finished_batches(connection, (job.batch_key for job in finished))
    record(transaction, of_jobs + of_batches)
    record_finished(transaction, finished)
    transaction.changed.update(str(job.id) for job in finished)
    if of_batches:
        transaction.changed.update(str(job.batch_id) for job in finished if job.batch_id)
    for job in finished:
        # Only a success is final, and a batch's jobs are seldom awaited one by one.
        if job.status == "succeeded" and not job.batch_key:
            transaction.final_documents[str(job.id)] = job.document().model_dump_json()


def _event(job: JobRow) -> NewEvent:
    kind: EventType = "job.succeeded" if job.status == "succeeded" else "job.failed"
    return NewEvent(job.project_key, kind, job.document(), job.player)
