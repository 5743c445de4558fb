"""In each run that `submit --run` made, only the newest job of each file stays.

Other programs may use `metadata.run` for jobs that share a name, and their runs are left alone.
The command's runs are known by their idempotency keys, which it derives from the run's name and
from the batch before.
"""

import hashlib
import logging

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"

log = logging.getLogger("camelcards.migrations")

_DEFAULT_PROJECT_KEY = 1

_jobs = sa.table(
    "jobs", *map(sa.column, ("key", "name", "batch_key")), sa.column("metadata", sa.JSON)
)
_batches = sa.table("batches", sa.column("key"), sa.column("id", sa.Uuid))
_pairs = sa.table("job_metadata", *map(sa.column, ("job_key", "project_key", "name", "value")))
_PATH = sa.func.replace(_jobs.c.name, sa.literal_column("'\\'"), sa.literal_column("'/'"))
_IN_RUNS = (
    sa.select(_jobs.c.key, _PATH.label("path"), _jobs.c.metadata, _batches.c.id.label("batch_id"))
    .join_from(_pairs, _jobs, _pairs.c.job_key == _jobs.c.key)
    .join(_batches, _batches.c.key == _jobs.c.batch_key)
    .where(_pairs.c.name == "run", _jobs.c.name.is_not(None))
)
_RUNS_WITH_REPEATS = (
    _IN_RUNS.with_only_columns(_pairs.c.project_key, _pairs.c.value)
    .group_by(_pairs.c.project_key, _pairs.c.value)
    .having(sa.func.count() > sa.func.count(_PATH.distinct()))
)
_HAS_KEY = sa.text("SELECT 1 FROM idempotency_keys WHERE key_hash = :hash")


def upgrade() -> None:
    connection = op.get_bind()
    for project_key, run in connection.execute(_RUNS_WITH_REPEATS).all():
        in_run = _IN_RUNS.where(_pairs.c.project_key == project_key, _pairs.c.value == run)
        jobs = connection.execute(in_run.order_by(_jobs.c.key)).all()
        hashes = (_key_hash(project_key, run, each) for each in {None, *(j.batch_id for j in jobs)})
        if any(connection.scalar(_HAS_KEY, {"hash": each}) for each in hashes):
            newest = {job.path: job.key for job in jobs}
            for job in jobs:
                if job.key != newest[job.path]:
                    _leave_run(connection, job.key, job.metadata)
            log.warning("Replaced jobs that left the run %r: %d", run, len(jobs) - len(newest))


def _key_hash(project_key: int, run: str, batch_before: object) -> str:
    """Return the stored form of the idempotency key that the command sends after that batch."""
    scope = "anonymous" if project_key == _DEFAULT_PROJECT_KEY else f"project {project_key}"
    key = hashlib.sha256(f"{run}\n{batch_before}\n0".encode()).hexdigest()
    parts = (len(part).to_bytes(8) + part.encode() for part in (scope, key))
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _leave_run(connection: sa.Connection, key: int, metadata: dict[str, str]) -> None:
    metadata["former_run"] = metadata.pop("run")
    connection.execute(sa.update(_jobs).filter_by(key=key).values(metadata=metadata))
    connection.execute(sa.delete(_pairs).filter_by(job_key=key, name="former_run"))
    connection.execute(
        sa.update(_pairs).filter_by(job_key=key, name="run").values(name="former_run")
    )
