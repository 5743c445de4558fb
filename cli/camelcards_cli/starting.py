"""What each process of the service checks before it starts."""

from collections.abc import Iterator
from contextlib import contextmanager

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


def ready_runtime(settings: Settings) -> Runtime:
    runtime = Runtime(settings)
    with reporting_database_faults(runtime.database):
        camelcards_migrations.prepare(runtime.database)
    return runtime


@contextmanager
def reporting_database_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except DatabaseAway as outage:
        fail(f"Cannot open {database.location} (CAMELCARDS_DATABASE_URL): {outage.reason}")
    except camelcards_migrations.WrongSchema as error:
        fail(str(error))
