"""What each process of the service checks before it starts."""

from collections.abc import Iterator
from contextlib import contextmanager

import camelcards_migrations
from camelcards.errors import DatabaseAway
from camelcards.jobs.service import Service
from camelcards.logs import configure_logging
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


def ready_service(settings: Settings) -> Service:
    service = Service(settings)
    with reporting_database_faults(service.database):
        camelcards_migrations.prepare(service.database)
    return service


@contextmanager
def reporting_database_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except DatabaseAway as outage:
        fail(f"Cannot open {database.location} (CAMELCARDS_DATABASE_URL): {outage.reason}")
    except camelcards_migrations.WrongSchema as error:
        fail(str(error))
