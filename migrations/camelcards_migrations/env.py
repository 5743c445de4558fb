"""Alembic runs this file for every command."""

from alembic import context

from camelcards.settings import Settings
from camelcards.storage.database import Database
from camelcards.storage.tables import metadata

database = context.config.attributes.get("database") or Database(Settings.from_environment())

with database.changing_schema() as connection:
    context.configure(
        connection,
        target_metadata=metadata,
        render_as_batch=database.is_sqlite,
        transactional_ddl=True,
    )
    context.run_migrations()
