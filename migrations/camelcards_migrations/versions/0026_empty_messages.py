"""Jobs no longer record their messages, and a commit can depend on a condition."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"

# No worker runs during a migration, so the jobs that one left need not wait for their leases.
REQUEUE = """
UPDATE jobs SET status = 'queued', lease_token = NULL, lease_expires_at = NULL,
    attempts_left = CASE WHEN attempts_left < 1 THEN 1 ELSE attempts_left END
WHERE status = 'running'
"""
QUEUED_SINCE = "UPDATE jobs SET queued_at = created_at WHERE status = 'queued' AND attempts = 0"
RETRY_UNLESS = """
CREATE FUNCTION retry_unless(condition boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT condition THEN
        RAISE serialization_failure USING MESSAGE =
            'Another transaction committed first. This is harmless: camelcards tries again.';
    END IF;
END $$"""


def upgrade() -> None:
    op.drop_index("ix_jobs_published", "jobs")
    op.execute("ALTER TABLE jobs DROP COLUMN queue")
    op.execute("ALTER TABLE jobs DROP COLUMN message_id")
    op.execute("ALTER TABLE jobs RENAME COLUMN published_at TO queued_at")
    op.execute(QUEUED_SINCE)
    op.execute(REQUEUE)
    op.execute("DELETE FROM tallies WHERE name = 'republished'")

    if op.get_bind().dialect.name == "postgresql":
        op.execute(RETRY_UNLESS)
    op.add_column(
        "project_clocks",
        sa.Column("batches_next", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "failing_duties",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("failed_at", sa.DateTime(timezone=True), nullable=False),
    )
