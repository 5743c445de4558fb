"""Find out whether the database can take jobs, for /readyz and /metrics."""

from sqlalchemy import select

from camelcards.infra.database.tables import jobs
from camelcards.infra.runtime import Runtime


def require_database(runtime: Runtime) -> None:
    """Raise unless the database works. A full one still reads, so retry a failed write too."""
    database = runtime.database
    with database.reading() as connection:
        connection.execute(select(jobs.c.key).limit(1))
    if database.last_write_failed:
        try_a_write(runtime)


def try_a_write(runtime: Runtime) -> None:
    """Write a row, and so set or clear `last_write_failed`."""
    if runtime.database.last_write_failed:
        # A small write may succeed on a disk that is too full for real work.
        runtime.database.require_room()
    runtime.transact(lambda transaction: transaction.counters.update(trial_writes=1))
    runtime.database.last_write_failed = False
