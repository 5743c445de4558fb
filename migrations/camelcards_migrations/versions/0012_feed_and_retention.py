"""Events get their positions when they are written, and jobs say which board keeps them."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

# Until now a position was a multiple of this, unless a frozen race withheld the event.
STRIDE = 1_000_000
IS_FROZEN = """EXISTS (
    SELECT 1 FROM boards WHERE boards.project_key = events.project_key
    AND boards.slug = events.race AND boards.freezes_at <= events.created_at
)"""
# Readers used to number events, so those that nobody has read or seen thaw have no position yet.
NUMBER_EVENTS = f"""
UPDATE events SET
    previous_position = CASE
        WHEN events.position IS NOT NULL THEN NULL
        WHEN new.n = 1 THEN new.latest
        ELSE :start + new.n - 1
    END,
    position = coalesce(events.position, :start + new.n),
    open_position = CASE WHEN new.is_frozen THEN NULL ELSE :start + new.n END
FROM (
    SELECT events.key, events_numbered AS latest, {IS_FROZEN} AS is_frozen, row_number() OVER (
        PARTITION BY project_key ORDER BY position IS NULL, position, events.key
    ) AS n
    FROM events JOIN projects ON projects.key = events.project_key
    WHERE position IS NULL OR (open_position IS NULL AND NOT {IS_FROZEN})
) AS new
WHERE events.key = new.key
"""
LATEST = "(SELECT max({0}) FROM events WHERE project_key = projects.key)"


def upgrade() -> None:
    _number_events()
    _mark_jobs_on_boards()


def _number_events() -> None:
    op.add_column("events", sa.Column("previous_position", sa.BigInteger))
    op.add_column(
        "projects",
        sa.Column("open_events_dropped", sa.BigInteger, nullable=False, server_default="0"),
    )
    op.execute(f"UPDATE projects SET open_events_dropped = events_dropped / {STRIDE} * {STRIDE}")
    op.drop_index("ix_events_open", "events")
    highest = op.get_bind().scalar(sa.text("SELECT max(events_numbered) FROM projects"))
    start = sa.bindparam("start", max(time.time_ns() // 1000, highest), sa.BigInteger)
    op.execute(sa.text(NUMBER_EVENTS).bindparams(start))
    op.create_index(
        "ix_events_project_key_open_position", "events", ["project_key", "open_position"]
    )
    for latest in map(LATEST.format, ("position", "open_position")):
        op.execute(
            f"UPDATE projects SET events_numbered = {latest} WHERE {latest} > events_numbered"
        )


def _mark_jobs_on_boards() -> None:
    op.add_column("jobs", sa.Column("board", sa.String(64)))
    op.add_column(
        "jobs", sa.Column("restricted", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE jobs SET board = boards.slug, restricted = (boards.kind = 'race')"
        " FROM entries JOIN boards ON boards.key = entries.board_key"
        " WHERE entries.job_key = jobs.key"
    )
    op.drop_index("ix_jobs_finished_at", "jobs")
    for name, columns, condition in (
        ("ix_jobs_board", ["project_key", "board", "key"], "board IS NOT NULL"),
        ("ix_jobs_retention", ["finished_at"], "board IS NULL AND finished_at IS NOT NULL"),
    ):
        where = sa.text(condition)
        op.create_index(name, "jobs", columns, postgresql_where=where, sqlite_where=where)
    op.create_index("ix_batches_created_at", "batches", ["created_at"])
