"""Every racer has a token, and a wrong claim keeps its explanations."""

import hashlib
import secrets

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# Until now a racer was entered by being handed their input.
_ADD_RACER = sa.text(
    "INSERT INTO players (job_key, token, joined_by_code, started_at)"
    " SELECT key, :token, false, created_at FROM jobs WHERE key = :key"
)
_RACERS = sa.text("SELECT job_key FROM entries JOIN boards ON key = board_key WHERE kind = 'race'")
_TOKEN_SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"
_TOKEN_LENGTH = 26


def new_token() -> str:
    number = int.from_bytes(hashlib.sha256(secrets.token_hex().encode()).digest())
    base = len(_TOKEN_SIGNS)
    return "".join(_TOKEN_SIGNS[number // base**n % base] for n in range(_TOKEN_LENGTH))


def upgrade() -> None:
    op.create_table(
        "players",
        sa.Column(
            "job_key", KEY, sa.ForeignKey("entries.job_key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("token", sa.String(32), nullable=False, unique=True),
        sa.Column("joined_by_code", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
    )
    if rows := [{"key": key, "token": new_token()} for key in op.get_bind().scalars(_RACERS)]:
        op.get_bind().execute(_ADD_RACER, rows)
    op.add_column("claims", sa.Column("explanations", sa.JSON))
    op.add_column("claims", sa.Column("mix_up", sa.String(16)))
