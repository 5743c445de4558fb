"""Projects, with their keys, sessions and events. All that exists belongs to `default`."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def _project_key() -> sa.Column[int]:
    return sa.Column("project_key", sa.BigInteger, nullable=False, server_default="1")


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("name", sa.String(64), nullable=False, unique=True),
        sa.Column("events_numbered", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("events_dropped", sa.BigInteger, nullable=False, server_default="0"),
    )
    op.execute("INSERT INTO projects (name) VALUES ('default')")
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("key_hash", sa.String(64), nullable=False, unique=True),
        sa.Column("project_key", KEY, sa.ForeignKey("projects.key"), nullable=False),
        sa.Column("name", sa.String(255)),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("last_used_at", TIME),
        sa.Column("revoked_at", TIME),
    )
    op.create_table(
        "sessions",
        sa.Column("token_hash", sa.String(64), primary_key=True),
        sa.Column("key_hash", sa.String(64), nullable=False),
        sa.Column("expires_at", TIME, nullable=False, index=True),
    )
    op.create_table(
        "events",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("id", sa.Uuid, nullable=False),
        _project_key(),
        sa.Column("type", sa.String(32), nullable=False),
        sa.Column("created_at", TIME, nullable=False, index=True),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("player", sa.String(100)),
        sa.Column("position", sa.BigInteger),
        sa.Column("open_position", sa.BigInteger),
        sa.Column("race", sa.String(64)),
        sa.Index("ix_events_project_key_position_key", "project_key", "position", "key"),
    )
    numbered = sa.text("position IS NOT NULL")
    op.create_index(
        "ix_events_open",
        "events",
        ["project_key", "open_position"],
        postgresql_where=numbered,
        sqlite_where=numbered,
    )
    # Room for a route's name.
    with op.batch_alter_table("tallies") as tallies:
        tallies.alter_column("name", type_=sa.String(128), existing_nullable=False)
    for table in ("jobs", "batches", "boards"):
        op.add_column(table, _project_key())
    for table in ("jobs", "batches"):
        op.create_index(f"ix_{table}_project_key_key", table, ["project_key", "key"])
    op.add_column("jobs", sa.Column("player", sa.String(100)))
    op.execute("UPDATE jobs SET player = entries.player FROM entries WHERE job_key = key")
    # A racer who was removed has no entry, but their input's job is still named "SLUG: PLAYER".
    op.execute(
        "UPDATE jobs SET player = substr(name, length(slug) + 3, 100) FROM boards"
        " WHERE kind = 'race' AND substr(name, 1, length(slug) + 2) = slug || ': '"
        " AND player IS NULL AND batch_key IS NULL AND hand_count = 1000"
    )
    named = sa.text("player IS NOT NULL")
    for table, more in (("jobs", ["key"]), ("events", [])):
        columns = ["project_key", "player", *more]
        op.create_index(
            f"ix_{table}_player", table, columns, postgresql_where=named, sqlite_where=named
        )
