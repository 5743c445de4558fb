"""Read batches, and say when one has finished."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, func, select

from camelcards.errors import NotFound
from camelcards.events.record import NewEvent
from camelcards.projects import Project
from camelcards.schemas.jobs import UNFINISHED, Batch, Counts
from camelcards.storage.tables import batches, jobs


class BatchRow(NamedTuple):
    key: int
    id: UUID
    created_at: datetime
    project_key: int


_BATCHES = select(*(batches.c[name] for name in BatchRow._fields))


def find_batch(connection: Connection, project: Project, batch_id: UUID) -> BatchRow:
    batch = connection.execute(_BATCHES.where(project.owns(batches)).filter_by(id=batch_id)).first()
    if batch is None:
        raise NotFound("There is no such batch.")
    return BatchRow._make(batch)


def get_batch(connection: Connection, project: Project, batch_id: UUID) -> Batch:
    return _summary(connection, find_batch(connection, project, batch_id))


def finished_batches(connection: Connection, keys: Iterable[int | None]) -> list[NewEvent]:
    """After ending or deleting unfinished jobs of these batches: an event for each that is done."""
    if not (touched := set(filter(None, keys))):
        return []
    # Of two workers with a batch's last jobs, the one that waits here then sees the other's.
    locked = _BATCHES.where(batches.c.key.in_(touched)).with_for_update(key_share=True)
    rows = map(BatchRow._make, connection.execute(locked.order_by(batches.c.key)).all())
    summaries = [(batch.project_key, _summary(connection, batch)) for batch in rows]
    return [NewEvent(owner, "batch.finished", each) for owner, each in summaries if each.finished]


def _summary(connection: Connection, batch: BatchRow) -> Batch:
    by_status = select(jobs.c.status, func.count()).where(jobs.c.batch_key == batch.key)
    counts = dict(connection.execute(by_status.group_by(jobs.c.status)).all())
    return Batch(
        id=batch.id,
        created_at=batch.created_at,
        finished=counts.keys().isdisjoint(UNFINISHED),
        job_count=sum(counts.values()),
        counts=Counts(**counts),
    )
