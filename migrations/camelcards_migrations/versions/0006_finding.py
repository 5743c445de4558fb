"""Metadata, and what it takes to find a job among many."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    for table in ("jobs", "batches"):
        op.add_column(table, sa.Column("metadata", sa.JSON))
    op.add_column("jobs", sa.Column("folded_name", sa.Text))
    op.add_column("jobs", sa.Column("input_sha256", sa.String(64)))
    _fold_names()
    op.create_table(
        "job_metadata",
        sa.Column("job_key", KEY, sa.ForeignKey("jobs.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("value", sa.String(512), nullable=False),
        sa.Column("project_key", sa.BigInteger, nullable=False, server_default="1"),
        sa.Index("ix_job_metadata_pair", "project_key", "name", "value", "job_key"),
    )
    op.drop_index("ix_jobs_status_key", "jobs")
    for table, *columns in (
        ("jobs", "status", "project_key", "key"),
        ("jobs", "project_key", "created_at", "key"),
        ("entries", "board_key", "job_key"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)


def _fold_names() -> None:
    connection, after = op.get_bind(), 0
    some = sa.text(
        "SELECT key, name FROM jobs WHERE key > :after AND name <> '' ORDER BY key LIMIT 10000"
    )
    while rows := connection.execute(some, {"after": after}).all():
        connection.execute(
            sa.text("UPDATE jobs SET folded_name = :folded WHERE key = :key"),
            [
                {"key": key, "folded": unicodedata.normalize("NFC", name.casefold())}
                for key, name in rows
            ],
        )
        after = rows[-1].key
