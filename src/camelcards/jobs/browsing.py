"""Lists for people to leaf through. They may be on a projector, so no race's job is in them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from sqlalchemy import Connection, exists, select

from camelcards.jobs import batches, matching
from camelcards.jobs.queries import job_rows, jobs_of
from camelcards.projects import Project
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Batch, Job
from camelcards.schemas.paging import Page
from camelcards.storage import tables
from camelcards.storage.tables import jobs

Item = TypeVar("Item")


class Leaf(NamedTuple, Generic[Item]):
    """A page and the cursors of its neighbours. The first page's cursor is empty."""

    items: Sequence[Item]
    previous: str | None
    next: str | None


class NamedBatch(NamedTuple):
    """A batch has no name of its own, so it goes by its first file's."""

    batch: Batch
    first_name: str | None


def without_races(project: Project) -> Project:
    return Project(project.key, may_manage=False)


def browse_jobs(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> Leaf[Job]:
    search = (connection, without_races(project), filters, limit)
    return _leaf(
        partial(matching.list_jobs, *search), partial(matching.previous_cursor, *search), cursor
    )


def browse_batches(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> Leaf[NamedBatch]:
    """Those that hold a job that matches."""
    found = matching.Matching(project, filters).query.with_only_columns(jobs.c.batch_key).subquery()
    holding = [exists().where(found.c.batch_key == tables.batches.c.key)]
    only = holding if filters.as_parameters() else []
    leaf = _leaf(
        partial(batches.list_batches, connection, project, limit, only=only),
        partial(batches.previous_cursor, connection, project, limit, only=only),
        cursor,
    )
    return Leaf(_named(connection, leaf.items), leaf.previous, leaf.next)


def recent_work(connection: Connection, project: Project, limit: int) -> list[Job | NamedBatch]:
    """Newest first. A batch counts once, however many jobs it has."""
    alone = jobs_of(without_races(project)).where(jobs.c.batch_key.is_(None))
    newest = job_rows(connection, alone.order_by(jobs.c.key.desc()).limit(limit))
    work: list[Job | NamedBatch] = [job.document() for job in newest]
    work += _named(connection, batches.list_batches(connection, project, limit, None).items)
    work.sort(key=lambda one: (one if isinstance(one, Job) else one.batch).created_at, reverse=True)
    return work[:limit]


def _named(connection: Connection, found: Sequence[Batch]) -> list[NamedBatch]:
    batch = tables.batches.c
    first = select(jobs.c.name).where(jobs.c.batch_key == batch.key).order_by(jobs.c.key).limit(1)
    names = select(batch.id, first.scalar_subquery()).where(batch.id.in_(one.id for one in found))
    name_of = dict(connection.execute(names).all())
    return [NamedBatch(one, name_of.get(one.id)) for one in found]


def _leaf(
    page_at: Callable[[str | None], Page[Item]],
    cursor_before: Callable[[str | None], str | None],
    cursor: str | None,
) -> Leaf[Item]:
    page = page_at(cursor)
    if cursor and not page.items:
        # All that was on the last page has been deleted.
        cursor = cursor_before(cursor)
        page = page_at(cursor)
    return Leaf(page.items, (cursor_before(cursor) or "") if cursor else None, page.next_cursor)
