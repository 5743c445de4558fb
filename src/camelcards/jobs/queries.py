"""Read jobs."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Select, bindparam, select, union_all

from camelcards.errors import Conflict, Forbidden, NotFound
from camelcards.jobs.batches import HAS_WORK, find_batch
from camelcards.projects import Project
from camelcards.schemas.jobs import Job
from camelcards.schemas.paging import Page, next_cursor, read_cursor
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import IS_UNFINISHED, batches, boards, entries, inputs, jobs

Query = Select[*tuple[Any, ...]]

_JOINED = {
    "batch_id": batches.c.id,
    "board_key": entries.c.board_key,
    "board": boards.c.slug,
    "board_kind": boards.c.kind,
}
# Every project's, for workers and the sweeper. A request starts from `jobs_of` or `find_job`.
JOBS: Query = select(
    *(_JOINED[name] if name in _JOINED else jobs.c[name] for name in JobRow._fields)
).select_from(jobs.outerjoin(batches).outerjoin(entries).outerjoin(boards))
_BY_ID = JOBS.where(jobs.c.id == bindparam("id"), jobs.c.project_key == bindparam("project"))


def job_rows(connection: Connection, query: Query, **parameters: object) -> list[JobRow]:
    return list(map(JobRow._make, connection.execute(query, parameters).all()))


def jobs_of(project: Project) -> Query:
    """A race's jobs hold its inputs and answers, so only who may manage sees them."""
    own = JOBS.where(project.owns(jobs))
    return own if project.may_manage else own.where(boards.c.kind.is_distinct_from("race"))


def find_job(
    connection: Connection, project: Project, job_id: UUID, query: Query = _BY_ID
) -> JobRow:
    for job in job_rows(connection, query, id=job_id, project=project.key):
        if job.board_kind == "race" and not project.may_manage:
            raise Forbidden("insufficient_scope", "A race's job needs a key with the scope manage.")
        return job
    raise NotFound("There is no such job.")


def lock_job(connection: Connection, project: Project, job_id: UUID) -> JobRow:
    return find_job(connection, project, job_id, _BY_ID.with_for_update(of=jobs, key_share=True))


def succeeded_job(connection: Connection, project: Project, job_id: UUID) -> JobRow:
    job = find_job(connection, project, job_id)
    if job.status != "succeeded":
        raise Conflict("job_not_succeeded", f"The job has no results: its status is {job.status}.")
    return job


def get_job(connection: Connection, project: Project, job_id: UUID) -> Job:
    return find_job(connection, project, job_id).document()


def get_input(connection: Connection, project: Project, job_id: UUID) -> bytes:
    find_job(connection, project, job_id)
    content = connection.scalar(select(inputs.c.content).join(jobs).where(jobs.c.id == job_id))
    if content is None:
        raise NotFound("There is no such job.")
    return bytes(content)


def list_batch_jobs(
    connection: Connection, project: Project, batch_id: UUID, limit: int, cursor: str | None
) -> Page[Job]:
    batch_key = find_batch(connection, project, batch_id).key
    query = JOBS.where(jobs.c.batch_key == batch_key).order_by(jobs.c.key)
    if cursor:
        query = query.where(jobs.c.key > read_cursor(cursor)[0])
    rows = job_rows(connection, query.limit(limit + 1))
    return Page[Job](
        items=[row.document() for row in rows[:limit]],
        next_cursor=next_cursor(rows, limit, lambda row: [row.key]),
    )


def unfinished_work(connection: Connection, ids: Collection[UUID]) -> set[UUID]:
    """Those of the jobs and batches that are unfinished."""
    unfinished = union_all(
        select(jobs.c.id).where(jobs.c.id.in_(ids), IS_UNFINISHED),
        select(batches.c.id).where(batches.c.id.in_(ids), HAS_WORK),
    )
    return set(connection.scalars(unfinished))
