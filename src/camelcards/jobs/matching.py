"""The jobs that match some filters, newest first."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, literal, select, tuple_

from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.jobs.queries import Query, job_rows, jobs_of
from camelcards.projects import Project
from camelcards.schemas.filters import Filters, Matches
from camelcards.schemas.jobs import Job
from camelcards.schemas.paging import Page, next_cursor, read_cursor
from camelcards.storage.rows import JobRow, folded
from camelcards.storage.tables import batches, boards, entries, job_metadata, jobs

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Matching:
    """Ordered by the index that serves the filters, so that a page never sorts all the matches.

    A position in that order is a job's key, after its time if the index is the one on time.
    """

    def __init__(self, project: Project, filters: Filters) -> None:
        self.query = jobs_of(project).where(*_conditions(project, filters))
        self._key: ColumnElement[int] = jobs.c.key
        narrow = filters.batch_id or filters.player
        if filters.board and not narrow:
            self._key = entries.c.job_key
        for name, value in filters.metadata.items():
            pair = job_metadata.alias()
            self.query = self.query.join(pair, pair.c.job_key == jobs.c.key).where(
                pair.c.project_key == project.key, pair.c.name == name, pair.c.value == value
            )
            if self._key is jobs.c.key and not narrow:
                self._key = pair.c.job_key
        has_times = filters.created_after or filters.created_before
        self._by_time = bool(has_times and not narrow and self._key is jobs.c.key)
        self._order = (jobs.c.created_at, self._key) if self._by_time else (self._key,)

    def older(
        self, connection: Connection, position: Sequence[int] | None, limit: int
    ) -> list[JobRow]:
        query = self.query.order_by(*(column.desc() for column in self._order))
        if position:
            query = query.where(tuple_(*self._order) < self._values(position))
        return job_rows(connection, query.limit(limit))

    def newer(
        self, connection: Connection, position: Sequence[int] | None, limit: int
    ) -> list[JobRow]:
        query = self.query.order_by(*self._order)
        if position:
            query = query.where(tuple_(*self._order) > self._values(position))
        return job_rows(connection, query.limit(limit))

    def position_of(self, job: JobRow) -> list[int]:
        return [(job.created_at - _EPOCH) // _MICROSECOND, job.key] if self._by_time else [job.key]

    def position_at(self, cursor: str | None) -> list[int] | None:
        return read_cursor(cursor, len(self._order)) if cursor else None

    def _values(self, position: Sequence[int]) -> ColumnElement[Any]:
        key = literal(position[-1], jobs.c.key.type)
        if not self._by_time:
            return tuple_(key)
        try:
            time = _EPOCH + position[0] * _MICROSECOND
        except OverflowError:
            raise BadRequest("cursor: is not one of this list's") from None
        return tuple_(literal(time, jobs.c.created_at.type), key)


def _conditions(project: Project, filters: Filters) -> Iterator[ColumnElement[bool]]:
    if filters.status:
        yield jobs.c.status == filters.status
    if filters.name:
        yield jobs.c.folded_name.contains(folded(filters.name), autoescape=True)
    if filters.batch_id:
        yield jobs.c.batch_key == _key_of(select(batches.c.key).filter_by(id=filters.batch_id))
    if filters.board:
        own = select(boards.c.key).where(project.owns(boards))
        yield entries.c.board_key == _key_of(own.filter_by(slug=filters.board))
    if filters.player:
        yield (jobs.c.player == filters.player) & entries.c.player.is_not(None)
    if filters.created_after:
        yield jobs.c.created_at > filters.created_after
    if filters.created_before:
        yield jobs.c.created_at < filters.created_before


def _key_of(query: Query) -> ColumnElement[int]:
    return query.correlate(None).scalar_subquery()


def list_jobs(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> Page[Job]:
    matching = Matching(project, filters)
    rows = matching.older(connection, matching.position_at(cursor), limit + 1)
    return Page[Job](
        items=[row.document() for row in rows[:limit]],
        next_cursor=next_cursor(rows, limit, matching.position_of),
    )


def previous_cursor(
    connection: Connection, project: Project, filters: Filters, limit: int, cursor: str | None
) -> str | None:
    """The cursor of the page before this one. The first page has none."""
    if not cursor:
        return None
    matching = Matching(project, filters)
    rows = matching.newer(connection, matching.position_at(cursor), limit)
    return "_".join(map(str, matching.position_of(rows[-1]))) if len(rows) == limit else None


def count_jobs(connection: Connection, project: Project, filters: Filters) -> Matches:
    counted_at = now()
    totals = Matching(project, filters).query.with_only_columns(
        func.count(),
        func.sum(case((jobs.c.status == "succeeded", jobs.c.hand_count))),
        func.count(case((boards.c.kind == "race", 1))),
    )
    job_count, hands, in_races = connection.execute(totals).one()
    return Matches(jobs=job_count, hands=hands or 0, in_races=in_races, counted_at=counted_at)
