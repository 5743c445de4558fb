"""The table `tallies` becomes `counters`, and no longer holds the API's request metrics.

Pending deliveries are counted when asked for, so their running counts and triggers go.
"""

from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    is_postgresql = op.get_bind().dialect.name == "postgresql"
    op.rename_table("tallies", "counters")
    if is_postgresql:
        op.execute("ALTER INDEX pk_tallies RENAME TO pk_counters")
    op.execute("DELETE FROM counters WHERE name LIKE 'request %' OR name LIKE 'duration %'")

    for name in ("inserted", "updated", "deleted"):
        trigger = f"count_{name}_deliveries"
        op.execute(
            f"DROP FUNCTION {trigger} CASCADE" if is_postgresql else f"DROP TRIGGER {trigger}"
        )
    op.drop_table("delivery_counts")
