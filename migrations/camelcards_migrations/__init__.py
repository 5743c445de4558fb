"""The schema's history, and the functions that bring a database up to date with it."""

from functools import cache, partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import SCHEMA_REVISION
from camelcards_migrations.other_connections import RECENT_SECONDS, find_other_connections


class WrongSchema(Exception):
    """The database cannot be used as it is. The message says what to do."""


class NewerSchema(WrongSchema):
    """Its revision is not one of this release's."""


def alembic_config(database: Database) -> Config:
    config = Config(attributes={"database": database})
    config.set_main_option("script_location", "camelcards_migrations:.")
    return config


def migrate(database: Database, *, force: bool = False) -> None:
    """Unless forced, refuse to change a database that others are using."""
    if not _is_behind(database):
        return
    if not force:
        require_unused(database)
    try:
        command.upgrade(alembic_config(database), "head")
    except DBAPIError as error:
        raise WrongSchema(f"Could not migrate {database.location}: {error.orig}") from error
    except CommandError as error:
        raise WrongSchema(f"Could not migrate {database.location}: {error}") from error


def require_unused(database: Database) -> None:
    if current_revision(database) is None:
        return
    if others := find_other_connections(database, partial(_is_behind, database)):
        wait = "" if database.is_sqlite else f", wait {RECENT_SECONDS} seconds"
        raise WrongSchema(
            f"{database.location} needs migrating, but these are using it:\n"
            + "".join(f"  {each}\n" for each in others)
            + f"Nothing was changed. Stop every API and worker{wait}, and try again.\n"
            "If none of these writes to it, run: camelcards migrate --force"
        )


def prepare(database: Database, *, create: bool = True) -> None:
    """Make a SQLite file ready for use. A shared database is for its operator to migrate."""
    if database.is_sqlite:
        if not create and current_revision(database) is None:
            raise WrongSchema(
                f"There is no camelcards database at {database.location}."
                " Run this in the service's folder, or set CAMELCARDS_DATABASE_URL."
            )
        migrate(database)
    elif _is_behind(database):
        raise WrongSchema(f"The schema of {database.location} is behind. Run: camelcards migrate")


def current_revision(database: Database) -> str | None:
    """None for a database that is empty or missing. Raises for one that this release cannot use."""
    if reason := database.unsupported_reason():
        raise WrongSchema(f"Cannot use {database.location}: {reason}")
    # Connecting to SQLite would create the file.
    if database.is_sqlite and not Path(database.location).exists():
        return None
    try:
        with database.reading() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
    except DBAPIError as error:
        raise WrongSchema(f"Could not read {database.location}: {error.orig}") from error
    if revision not in (None, SCHEMA_REVISION) and revision not in _known_revisions():
        raise NewerSchema(
            f"{database.location} was written by a newer camelcards, or by another program."
        )
    return revision


def _is_behind(database: Database) -> bool:
    return current_revision(database) != SCHEMA_REVISION


@cache
def _known_revisions() -> set[str]:
    scripts = ScriptDirectory(Path(__file__).parent)
    return {script.revision for script in scripts.walk_revisions()}
