"""Running counts of jobs, so that no request has to count them."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "job_counts",
        sa.Column("name", sa.String(16), primary_key=True),
        sa.Column("shard", sa.SmallInteger, primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    op.execute(
        "INSERT INTO job_counts (name, shard, value)"
        " SELECT CASE WHEN finished_at IS NULL THEN 'unfinished' ELSE status END, 0, count(*)"
        " FROM jobs GROUP BY 1"
    )
