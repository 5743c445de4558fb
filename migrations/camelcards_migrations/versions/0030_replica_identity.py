"""Give `hand_chunks` a replica identity, without which a published table refuses deletions.

The table has no unique key on purpose, so the identity is the whole row.
"""

from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE hand_chunks REPLICA IDENTITY FULL")
