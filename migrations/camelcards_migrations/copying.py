"""Copy a SQLite database of any release into an empty PostgreSQL database."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
from alembic import command
from sqlalchemy import Connection, StaticPool, create_engine, func, inspect, select, table
from sqlalchemy.exc import DBAPIError

from camelcards.infra.database.database import Database
from camelcards.infra.database.table_copy import CopyFailed, copy_tables
from camelcards.infra.database.tables import SCHEMA_REVISION
from camelcards_migrations import alembic_config, current_revision, known_revision

log = logging.getLogger("camelcards.migrations")

# A database that has only been migrated has one row in each of these tables, and counts as empty.
_SEEDED_TABLES = ("alembic_version", "projects", "project_clocks")
# A managed server may set any of these. The one transaction is long, and idles while SQLite works.
_LIFT_TIME_LIMITS = """
SELECT set_config(name, '0', true) FROM pg_settings
WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')
"""


def copy_database(file: Path, target: Database) -> dict[str, int]:
    """Migrate the target and fill it, in one transaction. Return the count of rows by table."""
    current_revision(target)  # This raises if the service could not use the database.
    try:
        with target.changing_schema() as connection:
            connection.exec_driver_sql(_LIFT_TIME_LIMITS)
            _require_empty(connection, target.location)
            with _open_source(file) as source:
                command.upgrade(alembic_config(connection), "head")
                return copy_tables(source, connection)
    except (DBAPIError, psycopg.Error, sqlite3.Error) as error:
        # The later lines of PostgreSQL's message quote the row, which may hold a secret.
        reason = str(getattr(error, "orig", error)).partition("\n")[0]
        raise CopyFailed(f"Could not copy {file} to {target.location}: {reason}") from error


def _require_empty(connection: Connection, location: str) -> None:
    def has_data(name: str) -> bool:
        first_rows = select(1).select_from(table(name)).limit(2).subquery()
        count = connection.execute(select(func.count()).select_from(first_rows)).scalar_one()
        return count > (1 if name in _SEEDED_TABLES else 0)

    if names := sorted(filter(has_data, inspect(connection).get_table_names())):
        raise CopyFailed(
            f"{location} is not empty: it has data in {', '.join(names)}. Copy to a new database."
        )


@contextmanager
def _open_source(file: Path) -> Iterator[Connection]:
    """Yield the file's data at this release's schema, and keep every other process out of it."""
    no_database = CopyFailed(
        f"There is no camelcards database at {file}."
        " Run this in the service's folder, or set CAMELCARDS_DATABASE_URL."
    )
    if not file.is_file():
        raise no_database
    with ExitStack() as stack:
        original = stack.enter_context(
            closing(sqlite3.connect(file, timeout=1, isolation_level=None))
        )
        _lock(original, file)
        source = stack.enter_context(_wrap(original))
        revision = known_revision(source, str(file))
        if revision is None:
            raise no_database
        if revision != SCHEMA_REVISION:
            log.info("Migrating a temporary copy of %s, whose schema is at %s", file, revision)
            # SQLite keeps a database without a name in a file that not even a kill leaves behind.
            temporary = stack.enter_context(closing(sqlite3.connect("", isolation_level=None)))
            original.backup(temporary)
            source = stack.enter_context(_wrap(temporary))
            source.exec_driver_sql("BEGIN")
            command.upgrade(alembic_config(source), "head")
        yield source


def _lock(connection: sqlite3.Connection, file: Path) -> None:
    """Lock the file until the connection closes.

    With a write-ahead log, this fails while any other connection is open. So it finds a service of
    any release, even one that has no worker, and does not mistake a killed one for a live one.
    """
    try:
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise CopyFailed(
                f"{file} is in use. Stop the service, and any other program that has it open."
            ) from error
        raise


def _wrap(connection: sqlite3.Connection) -> Connection:
    return create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool).connect()
