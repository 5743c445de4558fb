"""SQL that SQLite and PostgreSQL spell differently."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg.errors import LockNotAvailable
from sqlalchemy import Connection, FunctionElement, text
from sqlalchemy.exc import OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from camelcards.errors import LockTimeout
from camelcards.infra.database.postgresql import begin

_LOCK = text("SELECT pg_advisory_xact_lock(n) FROM unnest(CAST(:numbers AS bigint[])) AS n")
_SHARED_LOCK = text(_LOCK.text.replace("_lock(", "_lock_shared("))
# NULL puts the session's own value back.
_SET_LOCK_TIMEOUT = text("SELECT set_config('lock_timeout', :value, true)")
_SET_STATEMENT_TIMEOUT = text("SELECT set_config('statement_timeout', :value, true)")
# A statement that selects this value commits without waiting for PostgreSQL's disk.
SKIP_FLUSH = "set_config('synchronous_commit', 'off', true)"


def advisory_lock(connection: Connection, *names: str, shared: bool = False) -> None:
    """Lock these names until the transaction ends. A SQLite writer already excludes all others."""
    if names and connection.dialect.name == "postgresql":
        numbers = sorted(map(lock_number, names))
        connection.execute(_SHARED_LOCK if shared else _LOCK, {"numbers": numbers})


def lock_number(name: str) -> int:
    return zlib.crc32(name.encode())


def begin_snapshot(connection: Connection) -> None:
    """Make all the following queries on a fresh connection see the same snapshot."""
    if connection.dialect.name == "postgresql":
        begin(connection, "REPEATABLE READ")
    else:
        connection.exec_driver_sql("BEGIN")


class IndexedEquals(FunctionElement[bool]):
    """This is `column = value`, for a query ordered by an index that starts with `column`.

    Given `=`, PostgreSQL drops the column from the ORDER BY. For a common value it then scans the
    whole table backwards in the hope of an early match. BETWEEN keeps it on the index.
    """

    inherit_cache = True


@compiles(IndexedEquals)
def _compile_indexed_equals(element: IndexedEquals, compiler: SQLCompiler, **options: Any) -> str:
    column, value = element.clauses
    is_postgresql = compiler.dialect.name == "postgresql"
    condition = column.between(value, value) if is_postgresql else column == value
    return compiler.process(condition, **options)


def statement_timeout(connection: Connection, milliseconds: int) -> None:
    """Have PostgreSQL cancel any statement of this transaction that takes longer."""
    connection.execute(_SET_STATEMENT_TIMEOUT, {"value": str(milliseconds)}).close()


@contextmanager
def lock_timeout(connection: Connection, milliseconds: int) -> Iterator[None]:
    """Raise LockTimeout if the block waits longer for a row. SQLite has no row locks."""
    connection.execute(_SET_LOCK_TIMEOUT, {"value": str(milliseconds)}).close()
    try:
        yield
    except OperationalError as error:
        if isinstance(error.orig, LockNotAvailable):
            raise LockTimeout from error
        raise
    connection.execute(_SET_LOCK_TIMEOUT, {"value": None}).close()
