"""Whether the database would take a job."""

from camelcards.jobs.lookup import list_jobs
from camelcards.jobs.service import Service
from camelcards.jobs.statistics import tally


def require_database(service: Service) -> None:
    """A full or read-only database still reads. But a write may queue, so try one only in doubt."""
    database = service.database
    with database.reading() as connection:
        list_jobs(connection, None, 1, None)
    if database.last_write_failed:
        with database.writing() as connection:
            tally(connection, {"trial_writes": 1})
        database.last_write_failed = False
