"""The schema's history, and the functions that bring a database up to date with it."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from camelcards.storage.database import Database


class WrongSchema(Exception):
    """The database cannot be used as it is. The message says what to do."""


def alembic_config(database: Database) -> Config:
    config = Config(attributes={"database": database})
    config.set_main_option("script_location", "camelcards_migrations:.")
    return config


def migrate(database: Database) -> None:
    if _is_behind(database):
        try:
            command.upgrade(alembic_config(database), "head")
        except DBAPIError as error:
            raise WrongSchema(f"Could not migrate {database.location}: {error.orig}") from error
        except CommandError as error:
            raise WrongSchema(f"Could not migrate {database.location}: {error}") from error


def prepare(database: Database, *, create: bool = True) -> None:
    """Make a SQLite file ready for use. A shared database is for its operator to migrate."""
    if database.is_sqlite:
        if not (create or _exists(database)):
            raise WrongSchema(
                f"There is no camelcards database at {database.location}."
                " Run this in the service's folder, or set CAMELCARDS_DATABASE_URL."
            )
        migrate(database)
    elif _is_behind(database):
        raise WrongSchema(f"The schema of {database.location} is behind. Run: camelcards migrate")


def _is_behind(database: Database) -> bool:
    if reason := database.unsupported_reason():
        raise WrongSchema(f"Cannot use {database.location}: {reason}")
    scripts = ScriptDirectory.from_config(alembic_config(database))
    revision = _revision(database)
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise WrongSchema(
            f"{database.location} was written by a newer camelcards, or by another program."
        )
    return revision != scripts.get_current_head()


def _exists(database: Database) -> bool:
    # The file is checked first, because connecting to SQLite would create it.
    return Path(database.location).is_file() and _revision(database) is not None


def _revision(database: Database) -> str | None:
    try:
        with database.reading() as connection:
            return MigrationContext.configure(connection).get_current_revision()
    except DBAPIError as error:
        raise WrongSchema(f"Could not read {database.location}: {error.orig}") from error
