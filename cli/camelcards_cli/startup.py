"""What each process of the service checks before it starts."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import Connection

import camelcards_migrations
from camelcards.errors import DatabaseAway
from camelcards.logs import configure_logging
from camelcards.runtime import Runtime
from camelcards.settings import BadSetting, Settings
from camelcards.storage.database import Database
from camelcards_cli.terminal import WRONG_CALL, fail


def load_settings() -> Settings:
    try:
        settings = Settings.from_environment()
    except BadSetting as error:
        fail(str(error), WRONG_CALL)
    configure_logging(settings)
    return settings


def ready_runtime(settings: Settings, *, create: bool = True) -> Runtime:
    runtime = Runtime(settings)
    with reporting_database_faults(runtime.database):
        camelcards_migrations.prepare(runtime.database, create=create)
    return runtime


@contextmanager
def reporting_database_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except DatabaseAway as outage:
        fail(f"Cannot open {database.location} (CAMELCARDS_DATABASE_URL): {outage.reason}")
    except camelcards_migrations.WrongSchema as error:
        fail(str(error))


@contextmanager
def on_the_database(*, create: bool = False) -> Iterator[tuple[Connection, str]]:
    """A transaction for an operator's command, and where the database is.

    Without `create`, a SQLite database that does not exist is an error.
    """
    database = ready_runtime(load_settings(), create=create).database
    with (
        closing(database),
        reporting_database_faults(database),
        database.writing(freeing=True) as connection,
    ):
        yield connection, database.location


def operator() -> str:
    try:
        return f"{getpass.getuser()} at the command line"
    except (ImportError, KeyError, OSError):  # A container may run as a user who has no name.
        return "someone at the command line"
