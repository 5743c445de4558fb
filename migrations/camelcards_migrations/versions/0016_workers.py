"""Workers and their heartbeats, and the check that stops a process of another release writing."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

TIME = sa.DateTime(timezone=True)

# Each writer calls this just before its COMMIT. A migration holds the lock alone, so a commit comes
# wholly before it, or else sees its revision. Waiting for the lock could deadlock with it.
# Running processes of earlier releases call it too: never drop it, or change its arguments.
REQUIRE_SCHEMA = """
CREATE FUNCTION require_schema(wanted text, lock_number bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE revision text;
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared(lock_number) THEN
        RAISE operator_intervention USING MESSAGE = 'A migration is under way.';
    END IF;
    SELECT version_num INTO revision FROM alembic_version;
    IF revision IS DISTINCT FROM wanted THEN
        RAISE operator_intervention USING MESSAGE =
            'The schema is at ' || revision
            || ', and this process writes only to ' || wanted || '.';
    END IF;
END $$"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(REQUIRE_SCHEMA)
    op.create_table(
        "workers",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("pid", sa.Integer, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("processes", sa.Integer, nullable=False),
        sa.Column("embedded", sa.Boolean, nullable=False),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("last_heartbeat_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
    )
