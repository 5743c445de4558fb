"""Alembic runs this file for every command."""

from contextlib import nullcontext

from alembic import context

from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import metadata
from camelcards.infra.settings import Settings

given = context.config.attributes.get("database") or Database(Settings.from_environment())
is_sqlite = given.engine.dialect.name == "sqlite"


def is_compared(_object: object, name: str | None, *_: object) -> bool:
    """Return whether autogenerate compares this table or index with the database's."""
    # On PostgreSQL: a view, an optional index, and an index whose NULLS FIRST Alembic misreads.
    skipped = ("hands", "ix_jobs_search_name", "ix_jobs_queued")
    return name not in (("hand_chunks",) if is_sqlite else skipped)


with given.changing_schema() if isinstance(given, Database) else nullcontext(given) as connection:
    context.configure(
        connection,
        target_metadata=metadata,
        include_object=is_compared,
        render_as_batch=is_sqlite,
        transactional_ddl=True,
    )
    context.run_migrations()
