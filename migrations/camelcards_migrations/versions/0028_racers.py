"""The table of races' rosters is now `racers`, and one index finds a player's entries in order."""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    # The table is copied, since SQLite cannot rename its constraints.
    key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "racers",
        sa.Column("job_key", key, autoincrement=False),
        sa.Column("token", sa.String(32), nullable=False),
        sa.Column("joined_by_code", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("job_key", name="pk_racers"),
        sa.ForeignKeyConstraint(
            ["job_key"], ["entries.job_key"], "fk_racers_job_key", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("token", name="uq_racers_token"),
    )
    op.execute("INSERT INTO racers SELECT job_key, token, joined_by_code, started_at FROM players")
    op.drop_table("players")

    op.drop_index("ix_entries_board_key_player", "entries")
    op.drop_index("ix_entries_board_key_job_key", "entries")
    columns = ["board_key", "player", "job_key"]
    op.create_index("ix_entries_board_key_player_job_key", "entries", columns)
