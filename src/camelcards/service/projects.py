"""Find projects, report their usage and set their limits."""

import re
from datetime import timedelta
from difflib import get_close_matches
from typing import Annotated

from pydantic import BaseModel, ByteSize, Field, field_validator
from sqlalchemy import ColumnElement, Connection, func, select, update

from camelcards.errors import NotFound, Unauthorized
from camelcards.infra.clock import now
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.tables import jobs, projects
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.projects import Project
from camelcards.queue.statistics import read_project_statistics
from camelcards.schemas import projects as schemas

_SIZE = re.compile(r"[0-9]+|[0-9]*\.?[0-9]+ ?([KMGTP]i?)?B", re.IGNORECASE)


class LimitChanges(BaseModel):
    """Only the fields that are given change. None puts the service's default back."""

    max_backlog: Annotated[int, Field(ge=1, le=10**9)] | None = None
    max_stored_bytes: Annotated[ByteSize, Field(ge=1, le=10**18)] | None = None
    retention_days: Annotated[float, Field(gt=0, le=36_500, allow_inf_nan=False)] | None = None

    @field_validator("max_stored_bytes", mode="before")
    @classmethod
    def _is_one_size(cls, value: object) -> object:
        # ByteSize ignores whatever follows a size, and would read "5,000" as 5 bytes.
        if isinstance(value, str) and not _SIZE.fullmatch(value):
            raise ValueError("should be a size such as 5000, 5GB or 500MiB")
        return value


def find_project(connection: Connection, name: str) -> Project:
    keys: dict[str, int] = dict(connection.execute(select(*projects.c["name", "key"])).all())
    if name not in keys:
        hint = "".join(
            f" Did you mean {each}?" for each in get_close_matches(name.lower(), keys, 1)
        )
        raise NotFound(f"There is no project {name!r}.{hint}")
    return Project(keys[name], may_manage=True)


def list_projects(runtime: Runtime, *which: ColumnElement[bool]) -> list[schemas.Project]:
    with runtime.database.reading() as connection:
        begin_snapshot(connection)
        rows = {row.name: row for row in connection.execute(select(projects).where(*which))}
        statistics = read_project_statistics(connection, *which)
    return [
        schemas.Project(
            name=each.name,
            usage=schemas.Usage(
                jobs=each.jobs_by_status.total(),
                unfinished=each.jobs_by_status["queued"] + each.jobs_by_status["running"],
                hands=each.hands,
                stored_bytes=each.stored_bytes,
            ),
            limits=schemas.Limits(
                max_backlog=rows[each.name].max_backlog or runtime.settings.max_backlog,
                max_stored_bytes=rows[each.name].max_stored_bytes,
                retention_days=rows[each.name].retention_days or runtime.settings.retention_days,
            ),
        )
        for each in statistics
    ]


def get_project(runtime: Runtime, project: Project) -> schemas.Project:
    if not (found := list_projects(runtime, projects.c.key == project.key)):
        raise Unauthorized
    return found[0]


def count_old_jobs(runtime: Runtime, project: Project, changes: LimitChanges) -> int:
    """Count the jobs that retention would delete as soon as these limits were set."""
    if not (days := changes.retention_days or runtime.settings.retention_days):
        return 0
    is_old = jobs.c.finished_at < now() - timedelta(days=days)
    query = select(func.count()).where(project.owns(jobs), jobs.c.board.is_(None), is_old)
    with runtime.database.reading() as connection:
        return connection.execute(query).scalar_one()


def set_limits(transaction: Transaction, project: Project, changes: LimitChanges) -> None:
    values = changes.model_dump(exclude_unset=True)
    transaction.connection.execute(update(projects).filter_by(key=project.key).values(values))
