"""The schema's history, and the functions that bring a database up to date with it."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, inspect, select
from sqlalchemy.exc import DBAPIError

from camelcards.infra.clock import now
from camelcards.infra.database.database import Database
from camelcards.infra.database.tables import SCHEMA_REVISION, workers


class WrongSchema(Exception):
    """The database cannot be used as it is. The message says what to do."""


class NewerSchema(WrongSchema):
    """The database's revision is not one that this release knows."""


def alembic_config(database: Database | Connection) -> Config:
    """Given a connection, Alembic works in its transaction, and leaves the commit to the caller."""
    config = Config(attributes={"database": database})
    config.set_main_option("script_location", "camelcards_migrations:.")
    return config


def migrate(database: Database, *, force: bool = False) -> None:
    """Bring the database to this release's schema. Unless forced, refuse while workers run."""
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
    """Raise if a worker has a current heartbeat, since a migration would stop it from writing."""
    if current_revision(database) is None:
        return
    with database.reading() as connection:
        if not inspect(connection).has_table(workers.name):
            return
        live = select(*workers.c["host", "pid", "version"]).where(workers.c.expires_at >= now())
        running = connection.execute(live).all()
    # The worker may be of this release, in a process that has just migrated the database.
    if running and _is_behind(database):
        raise WrongSchema(
            f"{database.location} needs migrating, but these workers are using it:\n"
            + "".join(f"  process {w.pid} on {w.host}, release {w.version}\n" for w in running)
            + "Nothing was changed. Stop every API and worker, and try again.\n"
            "A worker that was killed counts until its lease ends, in 30 seconds by default.\n"
            "To go on regardless, run: camelcards migrate --force"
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
    """Return the schema's revision, or None if there is none. Raise if it cannot be used."""
    if reason := database.unsupported_reason():
        raise WrongSchema(f"Cannot use {database.location}: {reason}")
    # Connecting to SQLite would create the file.
    if database.is_sqlite and not Path(database.location).exists():
        return None
    try:
        with database.reading() as connection:
            return known_revision(connection, database.location)
    except DBAPIError as error:
        raise WrongSchema(f"Could not read {database.location}: {error.orig}") from error


def known_revision(connection: Connection, location: str) -> str | None:
    """Return the schema's revision, or None if there is none. Raise if it is not one of ours."""
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision not in (None, SCHEMA_REVISION) and revision not in _known_revisions():
        raise NewerSchema(f"{location} was written by a newer camelcards, or by another program.")
    return revision


def _is_behind(database: Database) -> bool:
    return current_revision(database) != SCHEMA_REVISION


@cache
def _known_revisions() -> set[str]:
    scripts = ScriptDirectory(Path(__file__).parent)
    return {script.revision for script in scripts.walk_revisions()}
