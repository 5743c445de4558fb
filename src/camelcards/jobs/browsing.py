"""List jobs and batches for the pages. They may be on a projector, so races' jobs are left out."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from sqlalchemy import Connection, exists, select

from camelcards.infra.database.pagination import AnyRow, Paginator
from camelcards.infra.database.tables import batches, jobs
from camelcards.jobs.batches import list_batches, paginate_batches, summarize
from camelcards.jobs.filters import matching_jobs, paginate_jobs
from camelcards.jobs.queries import job_rows, jobs_of, to_document
from camelcards.projects import Project
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Batch, Job

Item = TypeVar("Item")


class ListPage(NamedTuple, Generic[Item]):
    """A page, and the cursors of the pages before and after it. The first page's is empty."""

    items: Sequence[Item]
    previous: str | None
    next: str | None


class NamedBatch(NamedTuple):
    """A batch has no name of its own, so it is shown with its first file's."""

    batch: Batch
    first_name: str | None


def browse_jobs(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> ListPage[Job]:
    page = _page(connection, paginate_jobs(project.as_reader(), filters), limit, cursor)
    return ListPage(list(map(to_document, page.items)), page.previous, page.next)


def browse_batches(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> ListPage[NamedBatch]:
    """Return a page of the batches that have a matching job."""
    found = matching_jobs(project, filters).with_only_columns(jobs.c.batch_key).subquery()
    only = [exists().where(found.c.batch_key == batches.c.key)] if filters.as_parameters() else []
    page = _page(connection, paginate_batches(project, *only), limit, cursor)
    return ListPage(_named(connection, summarize(connection, page.items)), page.previous, page.next)


def recent_work(connection: Connection, project: Project, limit: int) -> list[Job | NamedBatch]:
    """Return the newest single jobs and batches, newest first."""
    alone = jobs_of(project.as_reader()).where(jobs.c.batch_key.is_(None))
    newest = job_rows(connection, alone.order_by(jobs.c.key.desc()).limit(limit))
    work: list[Job | NamedBatch] = [job.document() for job in newest]
    work += _named(connection, list_batches(connection, project, limit, None).items)
    work.sort(key=lambda one: (one if isinstance(one, Job) else one.batch).created_at, reverse=True)
    return work[:limit]


def _named(connection: Connection, found: Sequence[Batch]) -> list[NamedBatch]:
    first = select(jobs.c.name).filter_by(batch_key=batches.c.key).order_by(jobs.c.key).limit(1)
    names = select(batches.c.id, first.scalar_subquery())
    name_of = dict(connection.execute(names.where(batches.c.id.in_(b.id for b in found))).all())
    return [NamedBatch(batch, name_of.get(batch.id)) for batch in found]


def _page(
    connection: Connection, paginator: Paginator, limit: int, cursor: str | None
) -> ListPage[AnyRow]:
    rows = paginator.rows(connection, limit + 1, cursor)
    if cursor and not rows:
        # Everything on the last page has been deleted, so show the page before it.
        cursor = paginator.previous_cursor(connection, limit, cursor)
        rows = paginator.rows(connection, limit + 1, cursor)
    previous = paginator.previous_cursor(connection, limit, cursor)
    return ListPage(rows[:limit], previous, paginator.next_cursor(rows, limit))
