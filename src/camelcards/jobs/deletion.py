"""Delete the rows of jobs, or take jobs off their board."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, select, update

from camelcards.infra.database.hands import delete_hands
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import events, jobs
from camelcards.infra.runtime import Transaction
from camelcards.jobs.usage import count_jobs_in_usage


def delete_rows(transaction: Transaction, locked_jobs: Sequence[JobRow]) -> None:
    keys = [job.key for job in locked_jobs]
    count_jobs_in_usage(transaction, locked_jobs, -1)
    # Deleting the jobs first waits for a worker that is committing, so its rows are seen below.
    transaction.connection.execute(delete(jobs).where(jobs.c.key.in_(keys)))
    delete_hands(transaction.connection, keys)
    transaction.connection.execute(delete(events).where(events.c.job_key.in_(keys)))


def clear_board(connection: Connection, *which: ColumnElement[bool]) -> None:
    """Make these jobs ordinary ones, which any reader sees and retention deletes."""
    in_lock_order = select(jobs.c.key).where(*which).order_by(jobs.c.key)
    locked = in_lock_order.with_for_update(key_share=True).correlate(None)
    connection.execute(
        update(jobs).where(jobs.c.key.in_(locked)).values(board=None, restricted=False)
    )
