"""What each process of the service checks before it starts."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import camelcards_migrations
from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.database import Database
from camelcards.infra.logs import configure_logging
from camelcards.infra.messaging.redis_faults import RedisFault, find_redis_fault
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import BadSetting, Settings
from camelcards_cli.output.terminal import WRONG_CALL, fail


def load_settings() -> Settings:
    try:
        settings = Settings.from_environment()
    except BadSetting as error:
        fail(str(error), WRONG_CALL)
    configure_logging(settings)
    return settings


def require_usable_redis(settings: Settings, *, needs_channels: bool = False) -> None:
    """Stop for a fault that would leave jobs unscored. Without channels, requests can poll."""
    fault = find_redis_fault(settings)
    if fault and (needs_channels or fault is not RedisFault.NO_CHANNELS):
        fail(" ".join(fault.value), WRONG_CALL)


def ready_runtime(settings: Settings, *, create: bool = True) -> Runtime:
    runtime = Runtime(settings)
    with reporting_database_faults(runtime.database):
        camelcards_migrations.prepare(runtime.database, create=create)
    return runtime


@contextmanager
def reporting_database_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except DatabaseUnavailable as outage:
        fail(f"Cannot use {database.location} (CAMELCARDS_DATABASE_URL): {outage.reason}")
    except camelcards_migrations.WrongSchema as error:
        fail(str(error))


@contextmanager
def open_runtime(*, create: bool = False) -> Iterator[Runtime]:
    """Open the database for an operator's command. Only `create` makes a missing SQLite file."""
    runtime = ready_runtime(load_settings(), create=create)
    with closing(runtime.database), reporting_database_faults(runtime.database):
        yield runtime
