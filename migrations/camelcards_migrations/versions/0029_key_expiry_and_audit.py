"""Keys can expire, and commands leave their audit lines for the service to log."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("expires_at", TIME))
    op.create_table(
        "audit_lines",
        sa.Column("key", KEY, primary_key=True),
        sa.Column("message", sa.Text, nullable=False),
    )
