"""A race remembers the length that it had before it was extended, closed or reopened."""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.add_column("boards", sa.Column("planned_minutes", sa.Integer))
