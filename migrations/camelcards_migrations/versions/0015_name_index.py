"""On PostgreSQL with pg_trgm, a trigram index for searching jobs by name."""

import logging

from alembic import op
from sqlalchemy.exc import DBAPIError

revision = "0015"
down_revision = "0014"

log = logging.getLogger("camelcards.migrations")

# Finished jobs only: an unfinished job's row is rewritten three times, each with new index entries.
INDEX = (
    "CREATE INDEX ix_jobs_folded_name ON jobs USING gin (folded_name gin_trgm_ops)"
    " WHERE finished_at IS NOT NULL AND folded_name IS NOT NULL"
)


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name != "postgresql":
        return
    try:
        with connection.begin_nested():
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            op.execute(INDEX)
    except DBAPIError as error:
        # Not installed, not allowed, or not on the search path. A full disk is none of those.
        if not str(getattr(error.orig, "sqlstate", "")).startswith(("0A", "42", "58P01")):
            raise
        log.warning("Searching by name will have no index, which needs pg_trgm: %s", error.orig)
