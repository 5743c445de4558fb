"""Read jobs."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import Connection, bindparam, select, union_all

from camelcards.errors import Conflict, Forbidden, NotFound
from camelcards.infra.database.pagination import AnyRow, Paginator, Query
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import IS_UNFINISHED, batches, inputs, jobs
from camelcards.jobs.batches import HAS_UNFINISHED_JOBS, find_batch
from camelcards.projects import Project
from camelcards.schemas.jobs import Job
from camelcards.schemas.paging import Page

# This selects every project's jobs, so a request starts from `jobs_of` or `find_job` instead.
JOBS: Query = select(
    *(batches.c.id if name == "batch_id" else jobs.c[name] for name in JobRow._fields)
).select_from(jobs.outerjoin(batches))
_BY_ID = JOBS.where(jobs.c.id == bindparam("id"), jobs.c.project_key == bindparam("project"))
_LOCK_BY_ID = _BY_ID.with_for_update(of=jobs, key_share=True)


def to_job_row(row: AnyRow) -> JobRow:
    return JobRow._make(row[: len(JobRow._fields)])


def to_document(row: AnyRow) -> Job:
    return to_job_row(row).document()


def job_rows(connection: Connection, query: Query, **parameters: object) -> list[JobRow]:
    return list(map(to_job_row, connection.execute(query, parameters).all()))


def jobs_of(project: Project) -> Query:
    own = JOBS.where(project.owns(jobs))
    return own if project.may_manage else own.where(~jobs.c.restricted)


def find_job(
    connection: Connection, project: Project, job_id: UUID, query: Query = _BY_ID
) -> JobRow:
    for job in job_rows(connection, query, id=job_id, project=project.key):
        if job.restricted and not project.may_manage:
            raise Forbidden("insufficient_scope", "A race's job needs a key with the scope manage.")
        return job
    raise NotFound("There is no such job.")


def lock_job(connection: Connection, project: Project, job_id: UUID) -> JobRow:
    return find_job(connection, project, job_id, _LOCK_BY_ID)


def succeeded_job(connection: Connection, project: Project, job_id: UUID) -> JobRow:
    job = find_job(connection, project, job_id)
    if job.status != "succeeded":
        raise Conflict("job_not_succeeded", f"The job has no results: its status is {job.status}.")
    return job


def players_of(connection: Connection, job_ids: Collection[UUID]) -> dict[UUID, str]:
    """Return each job's player, even if the job has left its board."""
    query = select(jobs.c.id, jobs.c.player).where(jobs.c.id.in_(job_ids))
    return {job_id: player for job_id, player in connection.execute(query) if player}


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
    paginator = Paginator(JOBS.where(jobs.c.batch_key == batch_key), [jobs.c.key])
    return paginator.page(connection, limit, cursor, to_document)


def unfinished_work(connection: Connection, ids: Collection[UUID]) -> set[UUID]:
    """Return those of these jobs and batches that are unfinished."""
    unfinished = union_all(
        select(jobs.c.id).where(jobs.c.id.in_(ids), IS_UNFINISHED),
        select(batches.c.id).where(batches.c.id.in_(ids), HAS_UNFINISHED_JOBS),
    )
    return set(connection.scalars(unfinished))
