"""SQL that SQLite and PostgreSQL spell differently."""

import zlib
from typing import Any

from sqlalchemy import Connection, FunctionElement, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

_LOCK = text("SELECT pg_advisory_xact_lock(n) FROM unnest(CAST(:numbers AS bigint[])) AS n")


def advisory_lock(connection: Connection, *names: str) -> None:
    """Lock these names until the transaction ends. A SQLite writer already excludes all others."""
    if names and connection.dialect.name == "postgresql":
        numbers = sorted(zlib.crc32(name.encode()) for name in names)
        connection.execute(_LOCK, {"numbers": numbers})


def begin_snapshot(connection: Connection) -> None:
    """Make all the following queries on a fresh connection see the same snapshot."""
    on_postgresql = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    connection.exec_driver_sql(
        on_postgresql if connection.dialect.name == "postgresql" else "BEGIN"
    )


class IndexedEquals(FunctionElement[bool]):
    """A planner hint: `column = value`, in a query ordered by an index that starts with `column`.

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
