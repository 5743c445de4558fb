"""An idempotency key can also stand for a request about a webhook or a board."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
OWNERS = ("webhook_key", "board_key")


def upgrade() -> None:
    with op.batch_alter_table("idempotency_keys") as table:
        table.alter_column("verdict", new_column_name="reply")
        for column in OWNERS:
            table.add_column(sa.Column(column, KEY))
        name = "fk_idempotency_keys_webhook_key"
        table.create_foreign_key(name, "webhooks", ["webhook_key"], ["key"], ondelete="CASCADE")
    for column in OWNERS:
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"ix_idempotency_keys_{column}",
            "idempotency_keys",
            [column],
            postgresql_where=is_set,
            sqlite_where=is_set,
        )
