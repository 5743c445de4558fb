"""A webhook's previous secrets, which go on signing for a while after a rotation."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("webhooks", sa.Column("previous_secrets", sa.JSON(none_as_null=True)))
