"""Boards on which players send inputs, and rank by their totals."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, select

from camelcards.boards import lookup
from camelcards.boards.results import Result, replace_standing, to_microseconds
from camelcards.jobs.idempotency import IdempotencyKey, Repeatable
from camelcards.jobs.lookup import job_by_key
from camelcards.jobs.queueing import Submission, queue_new_jobs
from camelcards.jobs.service import Service
from camelcards.jobs.submitting import log_accepted, validated
from camelcards.resources.jobs import Job
from camelcards.storage.columns import AnyRow
from camelcards.storage.tables import entries, jobs

_ENTRIES_OF_JOBS = (
    select(entries)
    .where(entries.c.job_key.in_(bindparam("job_keys", expanding=True)))
    .order_by(entries.c.board_key)
)


def submit_entry(
    service: Service,
    slug: str,
    player: str,
    submission: Submission,
    received_at: datetime,
    key: IdempotencyKey | None = None,
) -> Job:
    submission = validated(submission)
    with service.transaction() as transaction:
        connection = transaction.connection
        board = lookup.hold_board(connection, slug)
        lookup.require_kind(board, "winnings")
        request = Repeatable.of(key, f"entry {slug} {board.created_at} {player}", [submission])
        # First, so that an entry accepted before the close can still be repeated after it.
        if job_key := request.earlier_result(connection):
            return job_by_key(connection, job_key)
        lookup.require_open(board, received_at)
        [row] = queue_new_jobs(transaction, [submission], created_at=received_at)
        connection.execute(
            insert(entries).values(job_key=row.key, board_key=board.key, player=player)
        )
        request.remember(connection, job_key=row.key)
    return log_accepted(row)


def count_finished_entries(connection: Connection, job_keys: Collection[int]) -> None:
    """Runs in the transaction that finishes these jobs, whether or not they are entries."""
    for entry in connection.execute(_ENTRIES_OF_JOBS, {"job_keys": list(job_keys)}).all():
        board = lookup.lock_board_of(connection, entry)
        if board and board.kind == "winnings":
            work_out_standing(connection, board, entry.player)


def work_out_standing(
    connection: Connection, locked_board: AnyRow, player: str, without_job_key: int | None = None
) -> None:
    theirs = (
        select(jobs.c.key, jobs.c.created_at, jobs.c.part1, jobs.c.part2)
        .join(entries)
        .where(lookup.entries_of(locked_board, player), jobs.c.part1.is_not(None))
    )
    scored = [job for job in connection.execute(theirs) if job.key != without_job_key]
    kept = [_kept(scored, part, locked_board.keep) for part in (1, 2)] if scored else []
    replace_standing(connection, locked_board, player, kept)


def _kept(scored_jobs: list[AnyRow], part: int, keep: str) -> Result:
    results = [
        Result(job.key, part, -getattr(job, f"part{part}"), to_microseconds(job.created_at))
        for job in sorted(scored_jobs, key=lambda job: (job.created_at, job.key))
    ]
    return results[-1] if keep == "latest" else min(results, key=lambda each: each.result)
