"""The sweeper's duties that keep failing. They are stored, so that any process can report them."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from camelcards.infra.clock import now
from camelcards.infra.database.tables import failing_duties
from camelcards.infra.runtime import Transaction

Duty = Literal[
    "wake_workers",
    "recover_leases",
    "finalize_boards",
    "delete_old_jobs",
    "delete_old_events",
    "clear_deleted_boards",
    "revoke_expired_keys",
    "log_commands",
]

# A sweeper repeats its report at each failure. One that has been stopped cannot withdraw its last.
_REPORT_LASTS = timedelta(seconds=30)


def record_failure(transaction: Transaction, duty: Duty, cause: str) -> None:
    clear_failure(transaction, duty)
    row = {"name": duty, "cause": cause, "failed_at": now()}
    transaction.connection.execute(insert(failing_duties).values(row))


def clear_failure(transaction: Transaction, duty: Duty) -> None:
    transaction.connection.execute(delete(failing_duties).filter_by(name=duty))


def read_failing_duties(connection: Connection) -> dict[str, str]:
    """Return the cause of each failing duty, by the duty's name."""
    recent = failing_duties.c.failed_at > now() - _REPORT_LASTS
    query = select(failing_duties.c.name, failing_duties.c.cause).where(recent).order_by("name")
    return dict(connection.execute(query).all())
