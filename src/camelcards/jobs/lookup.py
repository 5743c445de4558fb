"""Read jobs and batches."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, func, select

from camelcards.errors import Conflict, NotFound
from camelcards.resources.jobs import UNFINISHED, Answers, Batch, Counts, Job, Status
from camelcards.resources.paging import Page, next_cursor, read_cursor
from camelcards.storage.columns import AnyRow
from camelcards.storage.tables import batches, inputs, jobs

_JOBS = select(jobs, batches.c.id.label("batch_id")).outerjoin_from(jobs, batches)
_JOB_BY_ID = _JOBS.where(jobs.c.id == bindparam("id"))
_IS_UNFINISHED = jobs.c.finished_at.is_(None)


def job_from_row(row: AnyRow, batch_id: UUID | None) -> Job:
    return Job(
        id=row.id,
        name=row.name,
        status=row.status,
        batch_id=batch_id,
        attempts=row.attempts,
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
        hand_count=row.hand_count,
        answers=Answers(part1=row.part1, part2=row.part2) if row.status == "succeeded" else None,
        warnings=row.warnings or [],
        error=row.error,
    )


def get_job(connection: Connection, job_id: UUID) -> Job:
    row = _found(connection.execute(_JOB_BY_ID, {"id": job_id}).first())
    return job_from_row(row, row.batch_id)


def job_by_key(connection: Connection, job_key: int) -> Job:
    row = _found(connection.execute(_JOBS.where(jobs.c.key == job_key)).first())
    return job_from_row(row, row.batch_id)


def lock_job(connection: Connection, job_id: UUID) -> AnyRow:
    job = select(jobs).where(jobs.c.id == job_id).with_for_update(key_share=True)
    return _found(connection.execute(job).first())


def succeeded_job(connection: Connection, job_id: UUID) -> AnyRow:
    row = _found(connection.execute(_JOB_BY_ID, {"id": job_id}).first())
    if row.status != "succeeded":
        raise Conflict("job_not_succeeded", f"The job has no results: its status is {row.status}.")
    return row


def get_input(connection: Connection, job_id: UUID) -> bytes:
    query = select(inputs.c.content).join(jobs).where(jobs.c.id == job_id)
    return bytes(_found(connection.execute(query).first()).content)


def _found(row: AnyRow | None) -> AnyRow:
    if row is None:
        raise NotFound("There is no such job.")
    return row


def list_jobs(
    connection: Connection, status: Status | None, limit: int, cursor: str | None
) -> Page[Job]:
    query = _JOBS.order_by(jobs.c.key.desc())
    if status:
        query = query.where(jobs.c.status == status)
    if cursor:
        query = query.where(jobs.c.key < read_cursor(cursor)[0])
    return _page(connection, query, limit)


def list_batch_jobs(
    connection: Connection, batch_id: UUID, limit: int, cursor: str | None
) -> Page[Job]:
    batch = _find_batch(connection, batches.c.id == batch_id)
    query = _JOBS.where(jobs.c.batch_key == batch.key).order_by(jobs.c.key)
    if cursor:
        query = query.where(jobs.c.key > read_cursor(cursor)[0])
    return _page(connection, query, limit)


def _page(connection: Connection, query: Select[*tuple[Any, ...]], limit: int) -> Page[Job]:
    rows = connection.execute(query.limit(limit + 1)).all()
    return Page[Job](
        items=[job_from_row(row, row.batch_id) for row in rows[:limit]],
        next_cursor=next_cursor(rows, limit, lambda row: [row.key]),
    )


def get_batch(connection: Connection, batch_id: UUID) -> Batch:
    return summarise_batch(connection, batches.c.id == batch_id)


def summarise_batch(connection: Connection, which: ColumnElement[bool]) -> Batch:
    batch = _find_batch(connection, which)
    by_status = select(jobs.c.status, func.count()).where(jobs.c.batch_key == batch.key)
    counts = dict(connection.execute(by_status.group_by(jobs.c.status)).all())
    return Batch(
        id=batch.id,
        created_at=batch.created_at,
        finished=counts.keys().isdisjoint(UNFINISHED),
        job_count=sum(counts.values()),
        counts=Counts(**counts),
    )


def _find_batch(connection: Connection, which: ColumnElement[bool]) -> AnyRow:
    batch = connection.execute(select(batches).where(which)).first()
    if batch is None:
        raise NotFound("There is no such batch.")
    return batch


def unfinished_jobs(connection: Connection, job_ids: Collection[UUID]) -> set[UUID]:
    rows = connection.execute(select(jobs.c.id, jobs.c.status).where(jobs.c.id.in_(job_ids)))
    return {row.id for row in rows if row.status in UNFINISHED}


def unfinished_batches(connection: Connection, batch_ids: Collection[UUID]) -> set[UUID]:
    has_work = exists().where(jobs.c.batch_key == batches.c.key, _IS_UNFINISHED)
    return set(
        connection.scalars(select(batches.c.id).where(batches.c.id.in_(batch_ids), has_work))
    )
