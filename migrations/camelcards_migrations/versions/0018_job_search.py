"""Store each job's name as players' names are stored for searching, and index it on PostgreSQL."""

import logging
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

log = logging.getLogger("camelcards.migrations")

_JOBS_IN_A_STEP = 10_000
_TO_PLAIN = str.maketrans(
    "\u2018\u2019\u02bc`\u201c\u201d\u2010\u2013øłđħ\u0131", "''''\"\"--oldhi"
)
_HAS_TRIGRAMS = sa.text(
    "SELECT 1 FROM pg_opclass WHERE opcname = 'gin_trgm_ops' AND pg_opclass_is_visible(oid)"
)
# Finished jobs only: an unfinished job's row is rewritten three times, each with new index entries.
_INDEX = (
    "CREATE INDEX ix_jobs_search_name ON jobs USING gin (search_name gin_trgm_ops)"
    " WHERE finished_at IS NOT NULL"
)


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("jobs", sa.Column("search_name", sa.Text))
    _fill(connection)
    if connection.dialect.name != "postgresql":
        return
    if connection.scalar(_HAS_TRIGRAMS):
        op.execute(_INDEX)
    else:
        log.warning("Searching by name will have no index, which needs pg_trgm.")


def _fill(connection: sa.Connection) -> None:
    some = sa.text("SELECT key, id, folded_name FROM jobs WHERE key > :after ORDER BY key LIMIT :n")
    store = sa.text("UPDATE jobs SET search_name = :name WHERE key = :key")
    after = 0
    while rows := connection.execute(some, {"after": after, "n": _JOBS_IN_A_STEP}).all():
        names = [
            {"key": key, "name": _searchable(name or f"input {str(job_id)[:6]}")}
            for key, job_id, name in rows
        ]
        connection.execute(store, names)
        after = rows[-1].key


def _searchable(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.replace("\xb4", "'")).casefold()
    bare = "".join(each for each in decomposed if not unicodedata.combining(each))
    return " ".join(bare.translate(_TO_PLAIN).split())
