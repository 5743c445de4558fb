"""Turn `Filters` into SQL, for listing, counting, exporting and deleting jobs alike."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, or_, select

from camelcards.infra.clock import now
from camelcards.infra.database.dialects import IndexedEquals
from camelcards.infra.database.pagination import Paginator, Query
from camelcards.infra.database.rows import folded
from camelcards.infra.database.search import has_every_word
from camelcards.infra.database.tables import batches, job_metadata, jobs
from camelcards.jobs.queries import jobs_of, to_document
from camelcards.projects import Project
from camelcards.schemas.filters import Filters, Matches
from camelcards.schemas.jobs import UNFINISHED, Job
from camelcards.schemas.paging import Page


class _IndexedFilter(NamedTuple):
    """A filter that has an index on its column and then the job's key."""

    column: ColumnElement[Any]
    value: object
    job_key: ColumnElement[int] = jobs.c.key


def paginate_jobs(project: Project, filters: Filters) -> Paginator:
    """List the matching jobs newest first, by the best index, so that no page sorts them all."""
    query, indexed = _indexed_filters(project, filters)
    where = [*_other_filters(filters), *(each.column == each.value for each in indexed[1:])]
    if indexed:
        column, value, job_key = indexed[0]
        if job_key is not jobs.c.key:
            query = query.add_columns(job_key)
        return Paginator(query, [job_key], True, [*where, IndexedEquals(column, value)], [column])
    by_time = filters.created_after or filters.created_before
    return Paginator(
        query, [jobs.c.created_at, jobs.c.key] if by_time else [jobs.c.key], True, where
    )


def jobs_of_player(project: Project, player: str) -> ColumnElement[bool]:
    """Match a player's jobs, on a board or not, as the filter `player` does."""
    return project.owns(jobs) & (jobs.c.player == player)


def matching_jobs(project: Project, filters: Filters) -> Query:
    paginator = paginate_jobs(project, filters)
    return paginator.query.where(*paginator.where)


def list_jobs(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> Page[Job]:
    return paginate_jobs(project, filters).page(connection, limit, cursor, to_document)


def kept_by_deletion(filters: Filters) -> ColumnElement[bool]:
    """Match the jobs that a deletion keeps: those on boards, or if it names a board or a player,
    only races' inputs.
    """
    return jobs.c.restricted if filters.board or filters.player else jobs.c.board.is_not(None)


def sample_of_deletion(
    connection: Connection, project: Project, filters: Filters, limit: int
) -> list[Job]:
    """Return the newest of the jobs that a deletion with these filters would take."""
    paginator = paginate_jobs(project, filters)
    deleted = replace(paginator, where=[*paginator.where, ~kept_by_deletion(filters)])
    return deleted.page(connection, limit, None, to_document).items


def count_jobs(connection: Connection, project: Project, filters: Filters) -> Matches:
    counted_at = now()
    totals = matching_jobs(project, filters).with_only_columns(
        func.count(),
        func.sum(case((jobs.c.status == "succeeded", jobs.c.hand_count))),
        func.count(case((jobs.c.restricted, 1))),
        func.count(case((kept_by_deletion(filters), 1))),
    )
    job_count, hands, in_races, kept = connection.execute(totals).one()
    return Matches(
        jobs=job_count, hands=hands or 0, in_races=in_races, kept=kept, counted_at=counted_at
    )


def _indexed_filters(project: Project, filters: Filters) -> tuple[Query, list[_IndexedFilter]]:
    """Return the query with its joins, and the indexed filters, the likely narrowest first."""
    query, indexed = jobs_of(project), []
    if filters.batch_id:
        batch = select(batches.c.key).filter_by(id=filters.batch_id).correlate(None)
        indexed.append(_IndexedFilter(jobs.c.batch_key, batch.scalar_subquery()))
        # The condition is repeated, because SQLite would otherwise choose the project's index.
        its_jobs = select(jobs.c.key).filter_by(batch_key=batch.scalar_subquery()).correlate(None)
        query = query.where(jobs.c.key.in_(its_jobs))
    if filters.player:
        indexed.append(_IndexedFilter(jobs.c.player, filters.player))
    for name, value in filters.metadata.items():
        pair = job_metadata.alias()
        indexed.append(_IndexedFilter(pair.c.value, value, pair.c.job_key))
        query = query.join(pair, pair.c.job_key == jobs.c.key)
        query = query.where(pair.c.project_key == project.key, pair.c.name == name)
    if filters.board:
        indexed.append(_IndexedFilter(jobs.c.board, filters.board))
    if filters.status:
        indexed.append(_IndexedFilter(jobs.c.status, filters.status))
    return query, indexed


def _other_filters(filters: Filters) -> Iterator[ColumnElement[bool]]:
    if filters.name:
        yield jobs.c.folded_name.contains(folded(filters.name), autoescape=True)
        # This follows from the line above, and lets `name` use the index of `search`.
        yield _found_by(folded(filters.name))
    if filters.search:
        yield _found_by(filters.search)
    if filters.created_after:
        yield jobs.c.created_at > filters.created_after
    if filters.created_before:
        yield jobs.c.created_at < filters.created_before


def _found_by(text: str) -> ColumnElement[bool]:
    is_found = has_every_word(jobs.c.search_name, text)
    # The condition is split, because the trigram index has only the finished jobs.
    return or_(is_found & jobs.c.finished_at.is_not(None), jobs.c.status.in_(UNFINISHED) & is_found)
