"""On PostgreSQL, install pg_trgm if that is allowed. Migration 0018 indexes jobs' names with it."""

import logging

from alembic import op
from sqlalchemy.exc import DBAPIError

revision = "0015"
down_revision = "0014"

log = logging.getLogger("camelcards.migrations")


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name != "postgresql":
        return
    try:
        with connection.begin_nested():
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    except DBAPIError as error:
        # Not installed, or not allowed. A full disk is neither.
        if not str(getattr(error.orig, "sqlstate", "")).startswith(("0A", "42", "58P01")):
            raise
        log.info("pg_trgm was not installed: %s", error.orig)
