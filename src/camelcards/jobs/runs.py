"""A run is the jobs that have one value of `metadata.run`. A corrected file replaces its job."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import Connection, delete, func, select, update

from camelcards.infra.database.bulk import update_rows
from camelcards.infra.database.dialects import advisory_lock
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import job_metadata, jobs

# A replaced job keeps its run's name in this pair, so that it can still be found and deleted.
FORMER_RUN = "former_run"

_pairs = job_metadata.c
# Windows writes the same path with backslashes.
_PATH = func.replace(jobs.c.name, "\\", "/")


def replace_earlier_jobs(connection: Connection, new_jobs: Iterable[JobRow]) -> None:
    """For each of these stored jobs, leave only the newest job of that name in its run."""
    ids_by_run: defaultdict[tuple[int, str], list[UUID]] = defaultdict(list)
    for job in new_jobs:
        ids_by_run[job.project_key, (job.metadata or {})["run"]].append(job.id)
    # Without the lock, two corrections of one file could each miss the other's job.
    advisory_lock(connection, *(f"run {project_key} {run}" for project_key, run in ids_by_run))
    for (project_key, run), ids in ids_by_run.items():
        paths = select(_PATH).where(jobs.c.id.in_(ids)).correlate(None)
        versions = connection.execute(
            select(jobs.c.key, _PATH, jobs.c.metadata)
            .join(job_metadata)
            .where(_pairs.project_key == project_key, _pairs.name == "run", _pairs.value == run)
            .where(_PATH.in_(paths))
            .order_by(jobs.c.key)
            .with_for_update(of=jobs, key_share=True)
        ).all()
        newest = {path: key for key, path, _ in versions}
        _leave_run(connection, {key: pairs for key, path, pairs in versions if key != newest[path]})


def _leave_run(connection: Connection, metadata_by_key: dict[int, dict[str, str]]) -> None:
    """Rename the pair `run`, both in the jobs and in the table that indexes their metadata."""
    for metadata in metadata_by_key.values():
        metadata[FORMER_RUN] = metadata.pop("run")
    update_rows(connection, jobs, {key: {"metadata": new} for key, new in metadata_by_key.items()})
    theirs = _pairs.job_key.in_(metadata_by_key)
    connection.execute(delete(job_metadata).where(theirs, _pairs.name == FORMER_RUN))
    connection.execute(
        update(job_metadata).where(theirs, _pairs.name == "run").values(name=FORMER_RUN)
    )
