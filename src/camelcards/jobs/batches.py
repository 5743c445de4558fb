"""Read batches, and say when one has finished."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select

from camelcards.errors import NotFound
from camelcards.events.record import NewEvent
from camelcards.projects import Project
from camelcards.schemas.jobs import UNFINISHED, Batch, Counts
from camelcards.schemas.paging import Page, next_cursor, read_cursor
from camelcards.storage.sets import among
from camelcards.storage.tables import IS_UNFINISHED, batches, jobs


class BatchRow(NamedTuple):
    key: int
    id: UUID
    created_at: datetime
    project_key: int
    metadata: dict[str, str] | None


_Conditions = Sequence[ColumnElement[bool]]
_BATCHES = select(*(batches.c[name] for name in BatchRow._fields))
HAS_WORK = exists().where(jobs.c.batch_key == batches.c.key, IS_UNFINISHED)
_NAMED = _BATCHES.where(among(batches.c.key, "keys")).order_by(batches.c.key)
_LOCK = _NAMED.with_only_columns(batches.c.key).with_for_update(key_share=True)
_FINISHED = _NAMED.where(~HAS_WORK)


def find_batch(connection: Connection, project: Project, batch_id: UUID) -> BatchRow:
    batch = connection.execute(_BATCHES.where(project.owns(batches)).filter_by(id=batch_id)).first()
    if batch is None:
        raise NotFound("There is no such batch.")
    return BatchRow._make(batch)


def get_batch(connection: Connection, project: Project, batch_id: UUID) -> Batch:
    return _summaries(connection, [find_batch(connection, project, batch_id)])[0]


def list_batches(
    connection: Connection, project: Project, limit: int, cursor: str | None, only: _Conditions = ()
) -> Page[Batch]:
    query = _listed(project).where(*only).order_by(batches.c.key.desc()).limit(limit + 1)
    if cursor:
        query = query.where(batches.c.key < read_cursor(cursor)[0])
    rows = list(map(BatchRow._make, connection.execute(query)))
    return Page[Batch](
        items=_summaries(connection, rows[:limit]),
        next_cursor=next_cursor(rows, limit, lambda row: [row.key]),
    )


def previous_cursor(
    connection: Connection, project: Project, limit: int, cursor: str | None, only: _Conditions = ()
) -> str | None:
    """The cursor of the page before this one. The first page has none."""
    if not cursor:
        return None
    newer = _listed(project).where(*only, batches.c.key > read_cursor(cursor)[0])
    key = connection.scalar(newer.order_by(batches.c.key).offset(limit - 1).limit(1))
    return None if key is None else str(key)


def _listed(project: Project) -> Select[*tuple[Any, ...]]:
    """One whose jobs were all deleted is left out. It still answers to its id."""
    return _BATCHES.where(project.owns(batches), exists().where(jobs.c.batch_key == batches.c.key))


def finished_batches(connection: Connection, keys: Iterable[int | None]) -> list[NewEvent]:
    """After ending or deleting unfinished jobs of these batches: an event for each that is done."""
    if not (touched := list(set(filter(None, keys)))):
        return []
    # Of two workers with a batch's last jobs, the one that waits here then sees the other's.
    connection.execute(_LOCK, {"keys": touched})
    if not (rows := list(map(BatchRow._make, connection.execute(_FINISHED, {"keys": touched})))):
        return []
    return [
        NewEvent(row.project_key, "batch.finished", batch)
        for row, batch in zip(rows, _summaries(connection, rows), strict=True)
        # A retry takes no lock on the batch, and may have committed since.
        if batch.finished
    ]


def _summaries(connection: Connection, rows: Sequence[BatchRow]) -> list[Batch]:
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
