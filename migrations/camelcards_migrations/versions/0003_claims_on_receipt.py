"""Claims are judged on receipt, jobs keep their request's id, and each queue has an index."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # These only kept the time of a claim that had been refused, and never counted.
    op.execute("DELETE FROM claims WHERE correct IS NULL")
    with op.batch_alter_table("claims") as claims:
        claims.drop_column("awaited_until")
        claims.alter_column("correct", existing_type=sa.Boolean, nullable=False)
    op.add_column("idempotency_keys", sa.Column("verdict", sa.JSON))
    op.add_column("jobs", sa.Column("request_id", sa.String(128)))
    for name, batch in (("alone", "IS NULL"), ("in_a_batch", "IS NOT NULL")):
        where = sa.text(f"status = 'queued' AND batch_key {batch}")
        op.create_index(
            f"ix_jobs_queued_{name}",
            "jobs",
            ["published_at"],
            postgresql_where=where,
            sqlite_where=where,
        )
