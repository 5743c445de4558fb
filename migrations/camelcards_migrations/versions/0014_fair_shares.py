"""Each project gets limits, usage counters and a clock for taking turns at the workers."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
COUNTS = ("unfinished", "succeeded", "failed")
IS_QUEUED = "finished_at IS NULL AND lease_token IS NULL"

FILL_USAGE = """
INSERT INTO usage (project_key, shard, unfinished, succeeded, failed, hands, stored_bytes)
SELECT project_key, 0, count(*) - count(finished_at), count(part1), count(error),
    coalesce(sum(CASE WHEN status = 'succeeded' THEN hand_count END), 0), sum(input_size)
FROM jobs GROUP BY project_key
"""
JOB_COUNTS = "CREATE VIEW job_counts AS " + " UNION ALL ".join(
    f"SELECT CAST('{name}' AS varchar(16)) AS name, shard, CAST(sum({name}) AS bigint) AS value"
    " FROM usage GROUP BY shard"
    for name in COUNTS
)
GRANTS = """
SELECT format(
    'GRANT SELECT ON job_counts TO %s',
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
)
FROM pg_class, aclexplode(relacl) WHERE oid = 'job_counts'::regclass AND privilege_type = 'SELECT'
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        _stop_reusing_project_keys()
    op.add_column(
        "boards", sa.Column("deleted", sa.Boolean, nullable=False, server_default=sa.false())
    )
    is_deleted = sa.text("deleted")
    op.create_index(
        "ix_boards_deleted", "boards", ["key"], postgresql_where=is_deleted, sqlite_where=is_deleted
    )
    op.add_column("projects", sa.Column("max_backlog", sa.BigInteger))
    op.add_column("projects", sa.Column("max_stored_bytes", sa.BigInteger))
    op.add_column("projects", sa.Column("retention_days", sa.Double))
    op.create_table(
        "project_clocks",
        sa.Column("key", KEY, sa.ForeignKey("projects.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("seconds", sa.Double, nullable=False, server_default="0"),
        sa.Column("turn_started", sa.Double, nullable=False, server_default="0", index=True),
    )
    op.execute("INSERT INTO project_clocks (key) SELECT key FROM projects")
    op.create_table(
        "usage",
        sa.Column("project_key", sa.BigInteger, primary_key=True),
        sa.Column("shard", sa.SmallInteger, primary_key=True),
        *(sa.Column(n, sa.BigInteger, nullable=False) for n in (*COUNTS, "hands", "stored_bytes")),
    )
    op.execute(FILL_USAGE)
    _replace_job_counts()
    _index_queues()


def _stop_reusing_project_keys() -> None:
    """Or a new project would get a deleted one's key, and with it that one's late requests."""
    # Without the pragma, a view that reads the table keeps its copy from being renamed.
    op.execute("PRAGMA legacy_alter_table = ON")
    autoincrement = {"sqlite_autoincrement": True}
    with op.batch_alter_table("projects", recreate="always", table_kwargs=autoincrement):
        pass
    op.execute("PRAGMA legacy_alter_table = OFF")


def _replace_job_counts() -> None:
    """With a view, which the roles that could read the table can read."""
    is_postgresql = op.get_bind().dialect.name == "postgresql"
    grants = op.get_bind().scalars(sa.text(GRANTS)).all() if is_postgresql else []
    op.drop_table("job_counts")
    op.execute(JOB_COUNTS)
    for statement in grants:
        op.get_bind().exec_driver_sql(statement, execution_options={"no_parameters": True})


def _index_queues() -> None:
    # Queued jobs count as having no message. One that Redis still holds is handled all the same.
    op.add_column("jobs", sa.Column("queue", sa.String(32)))
    for name in ("queued_alone", "queued_in_a_batch", "retention"):
        op.drop_index(f"ix_jobs_{name}", "jobs")
    for name, columns, condition in (
        ("queued", ["project_key", "batch_key", "key"], IS_QUEUED),
        ("published", ["queue", "published_at"], f"{IS_QUEUED} AND queue IS NOT NULL"),
        ("retention", ["project_key", "finished_at"], "board IS NULL AND finished_at IS NOT NULL"),
    ):
        op.create_index(
            f"ix_jobs_{name}",
            "jobs",
            columns,
            postgresql_where=sa.text(condition),
            sqlite_where=sa.text(condition),
            postgresql_ops={"batch_key": "NULLS FIRST"} if name == "queued" else {},
        )
    op.drop_index("ix_batches_created_at", "batches")
    op.create_index("ix_batches_project_key_created_at", "batches", ["project_key", "created_at"])
