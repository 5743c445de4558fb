"""Jobs and events remember the trace that they belong to."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    for table in ("jobs", "events"):
        op.add_column(table, sa.Column("traceparent", sa.String(55)))
