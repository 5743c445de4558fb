"""Jobs, their inputs and hands, batches, idempotency keys and tallies."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "batches",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("id", sa.Uuid, nullable=False, unique=True),
        sa.Column("created_at", TIME, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("id", sa.Uuid, nullable=False, unique=True),
        sa.Column("batch_key", KEY, sa.ForeignKey("batches.key")),
        sa.Column("name", sa.String(255)),
        sa.Column("input_size", sa.Integer, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("attempts_left", sa.Integer, nullable=False),
        sa.Column("message_id", sa.Uuid, nullable=False),
        sa.Column("published_at", TIME, nullable=False),
        sa.Column("lease_token", sa.Uuid),
        sa.Column("lease_expires_at", TIME),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME, index=True),
        sa.Column("hand_count", sa.Integer),
        sa.Column("part1", sa.BigInteger),
        sa.Column("part2", sa.BigInteger),
        sa.Column("warnings", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Index("ix_jobs_status_key", "status", "key"),
        sa.Index("ix_jobs_batch_key_key", "batch_key", "key"),
        sa.CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed')", "status"),
        sa.CheckConstraint("(status = 'running') = (lease_token IS NOT NULL)", "lease"),
        sa.CheckConstraint(
            "(status IN ('succeeded', 'failed')) = (finished_at IS NOT NULL)", "finish"
        ),
        sa.CheckConstraint(
            "(status = 'succeeded') = (part1 IS NOT NULL AND part2 IS NOT NULL)", "answers"
        ),
        sa.CheckConstraint("(status = 'failed') = (error IS NOT NULL)", "error"),
    )
    op.create_table(
        "inputs",
        sa.Column("job_key", KEY, sa.ForeignKey("jobs.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Shuffled cards hardly compress, and trying costs more than scoring them.
        op.execute("ALTER TABLE inputs ALTER COLUMN content SET STORAGE EXTERNAL")
    op.create_table(
        "hands",
        sa.Column("job_key", sa.BigInteger, nullable=False),
        sa.Column("line", sa.Integer, nullable=False),
        sa.Column("cards", sa.String(5), nullable=False),
        sa.Column("bid", sa.BigInteger, nullable=False),
        sa.Column("part1_type", sa.SmallInteger, nullable=False),
        sa.Column("part1_rank", sa.Integer, nullable=False),
        sa.Column("part2_type", sa.SmallInteger, nullable=False),
        sa.Column("part2_rank", sa.Integer, nullable=False),
        sa.Index("ix_hands_job_key_line", "job_key", "line"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("key_hash", sa.String(64), primary_key=True),
        sa.Column("request_hash", sa.String(64), nullable=False),
        sa.Column("job_key", KEY, sa.ForeignKey("jobs.key", ondelete="CASCADE"), index=True),
        sa.Column("batch_key", KEY, sa.ForeignKey("batches.key", ondelete="CASCADE"), index=True),
    )
    op.create_table(
        "tallies",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("shard", sa.SmallInteger, primary_key=True),
        sa.Column("value", sa.Double, nullable=False),
    )
