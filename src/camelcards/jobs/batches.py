"""Read batches."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, func, select

from camelcards.errors import NotFound
from camelcards.infra.database.pagination import AnyRow, Paginator
from camelcards.infra.database.tables import IS_UNFINISHED, batches, jobs
from camelcards.projects import Project
from camelcards.schemas.jobs import UNFINISHED, Batch, Counts
from camelcards.schemas.paging import Page

# OFFSET 0 makes PostgreSQL look each batch up. With statistics from a quiet time, it would join the
# two tables, and read a whole backlog for each batch.
_ITS_JOBS = select(jobs.c.key).where(jobs.c.batch_key == batches.c.key).offset(0)
HAS_JOBS = _ITS_JOBS.correlate(batches).exists()
HAS_UNFINISHED_JOBS = _ITS_JOBS.where(IS_UNFINISHED).correlate(batches).exists()


def find_batch(connection: Connection, project: Project, batch_id: UUID) -> AnyRow:
    query = select(batches).where(project.owns(batches)).filter_by(id=batch_id)
    if batch := connection.execute(query).first():
        return batch
    raise NotFound("There is no such batch.")


def get_batch(connection: Connection, project: Project, batch_id: UUID) -> Batch:
    return summarize(connection, [find_batch(connection, project, batch_id)])[0]


def paginate_batches(project: Project, *where: ColumnElement[bool]) -> Paginator:
    """List the batches that still have jobs, newest first."""
    query = select(batches).where(project.owns(batches), HAS_JOBS, *where)
    return Paginator(query, [batches.c.key], descending=True)


def list_batches(
    connection: Connection, project: Project, limit: int, cursor: str | None
) -> Page[Batch]:
    page = paginate_batches(project).page(connection, limit, cursor, lambda row: row)
    return Page(items=summarize(connection, page.items), next_cursor=page.next_cursor)


def summarize(connection: Connection, rows: Sequence[AnyRow]) -> list[Batch]:
    """Return the batches of these rows, with their counts of jobs."""
    if not rows:
        return []
    counts: dict[int, dict[str, int]] = {batch.key: {} for batch in rows}
    group = (jobs.c.batch_key, jobs.c.status)
    by_status = select(*group, func.count()).where(jobs.c.batch_key.in_(counts)).group_by(*group)
    for key, status, count in connection.execute(by_status):
        counts[key][status] = count
    return [
        Batch(
            id=batch.id,
            created_at=batch.created_at,
            finished=counts[batch.key].keys().isdisjoint(UNFINISHED),
            job_count=sum(counts[batch.key].values()),
            counts=Counts(**counts[batch.key]),
            metadata=batch.metadata or {},
        )
        for batch in rows
    ]
