"""The jobs that match some filters, newest first."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, literal, select, tuple_

from camelcards.boards.places import from_microseconds, to_microseconds
from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.jobs.queries import Query, job_rows, jobs_of
from camelcards.projects import Project
from camelcards.schemas.filters import Filters, Matches
from camelcards.schemas.jobs import Job
from camelcards.schemas.paging import Page, next_cursor, read_cursor
from camelcards.storage.rows import JobRow, folded
from camelcards.storage.steering import Leading
from camelcards.storage.tables import batches, boards, entries, job_metadata, jobs


class _Indexed(NamedTuple):
    """A filter that is served by an index on the column and then the job's key."""

    column: ColumnElement[Any]
    value: object
    job_key: ColumnElement[int]


class Matching:
    """Ordered by the index that serves the filters, so that a page never sorts all the matches.

    A position in that order is a job's key, after its time if the index is the one on time.
    """

    def __init__(self, project: Project, filters: Filters) -> None:
        self._jobs, indexed = _joined(project, filters)
        self._conditions = [*_sieves(filters), *(each.column == each.value for each in indexed[1:])]
        self._by_time = not indexed and bool(filters.created_after or filters.created_before)
        self._position: list[ColumnElement[Any]]
        if indexed:
            column, value, job_key = indexed[0]
            self._conditions.append(Leading(column, value))
            self._order, self._position = [column, job_key], [job_key]
        else:
            self._position = [jobs.c.created_at, jobs.c.key] if self._by_time else [jobs.c.key]
            self._order = self._position
        self.query = self._where()

    def older(
        self, connection: Connection, position: Sequence[int] | None, limit: int
    ) -> list[JobRow]:
        query = (
            self._where(tuple_(*self._position) < self._at(position)) if position else self.query
        )
        backwards = (column.desc() for column in self._order)
        return job_rows(connection, query.order_by(*backwards).limit(limit))

    def newer(self, connection: Connection, position: Sequence[int], limit: int) -> list[JobRow]:
        query = self._where(tuple_(*self._position) > self._at(position))
        return job_rows(connection, query.order_by(*self._order).limit(limit))

    def position_of(self, job: JobRow) -> list[int]:
        return [to_microseconds(job.created_at), job.key] if self._by_time else [job.key]

    def position_at(self, cursor: str) -> list[int]:
        return read_cursor(cursor, len(self._position))

    def _where(self, *start: ColumnElement[bool]) -> Query:
        # The start comes first, since of two bounds on a column SQLite seeks to the first.
        return self._jobs.where(*start, *self._conditions)

    def _at(self, position: Sequence[int]) -> ColumnElement[Any]:
        key = literal(position[-1], jobs.c.key.type)
        if not self._by_time:
            return tuple_(key)
        try:
            time = from_microseconds(position[0])
        except OverflowError:
            raise BadRequest("cursor: is not one of this list's") from None
        return tuple_(literal(time, jobs.c.created_at.type), key)


def _joined(project: Project, filters: Filters) -> tuple[Query, list[_Indexed]]:
    """The tables that the indexed filters need, and those filters, the likely narrowest first."""
    query, indexed = jobs_of(project), []
    if filters.batch_id:
        batch = _key_of(select(batches.c.key).filter_by(id=filters.batch_id))
        indexed.append(_Indexed(jobs.c.batch_key, batch, jobs.c.key))
        # Said twice, since to SQLite the project's index looks as good as the batch's.
        its_jobs = select(jobs.c.key).filter_by(batch_key=batch).correlate(None)
        query = query.where(jobs.c.key.in_(its_jobs))
    if filters.player:
        indexed.append(_Indexed(jobs.c.player, filters.player, jobs.c.key))
    for name, value in filters.metadata.items():
        pair = job_metadata.alias()
        indexed.append(_Indexed(pair.c.value, value, pair.c.job_key))
        query = query.join(pair, pair.c.job_key == jobs.c.key)
        query = query.where(pair.c.project_key == project.key, pair.c.name == name)
    if filters.board:
        board = _key_of(select(boards.c.key).filter_by(slug=filters.board))
        indexed.append(_Indexed(entries.c.board_key, board, entries.c.job_key))
    if filters.status:
        indexed.append(_Indexed(jobs.c.status, filters.status, jobs.c.key))
    return query, indexed


def _sieves(filters: Filters) -> Iterator[ColumnElement[bool]]:
    if filters.name:
        yield jobs.c.folded_name.contains(folded(filters.name), autoescape=True)
    if filters.player:
        # A job keeps its player's name after it has left the board.
        yield entries.c.player.is_not(None)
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
    rows = matching.older(connection, matching.position_at(cursor) if cursor else None, limit + 1)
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
