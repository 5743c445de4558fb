"""Statements about many rows whose text, on PostgreSQL, is the same however many there are.

Such a statement is prepared once. Otherwise the driver parses, and the server plans, a new one for
every size of group, which costs more than the rows do.
"""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    ClauseElement,
    ColumnElement,
    Compiled,
    Connection,
    Dialect,
    Executable,
    Row,
    Table,
    any_,
    bindparam,
    cast,
    delete,
    insert,
    select,
    tuple_,
    update,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from camelcards.infra.database.postgresql import send_with_commit

Rows = Sequence[Mapping[str, Any]]


class _InArray(FunctionElement[Any]):
    inherit_cache = True


@compiles(_InArray)
def _compile_in_array(element: _InArray, compiler: SQLCompiler, **options: Any) -> str:
    as_array, as_list = element.clauses
    return compiler.process(
        as_array if compiler.dialect.name == "postgresql" else as_list, **options
    )


def in_array(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """Test whether the column's value is in the list that is passed as this parameter."""
    array = bindparam(parameter, type_=ARRAY(column.type))
    # The subquery hides the list's length, or PostgreSQL would plan each execution anew for it.
    # That planning would add over a millisecond to the wait for a lone job.
    as_array = column == any_(cast(select(array).scalar_subquery(), array.type))
    return _InArray(as_array, column.in_(bindparam(parameter, expanding=True)))


def insert_rows(
    connection: Connection, table: Table, rows: Rows, *returning: str
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Insert rows that have the same columns, none of them binary. They return in any order."""
    if not rows:
        return []
    if connection.dialect.name == "postgresql":
        statement = _insert_from_json(table.name, tuple(rows[0]), returning)
        result = connection.exec_driver_sql(statement, (_json(rows),))
    else:
        result = connection.execute(_insert(table, returning), rows)
    return result.all() if returning else []


def update_rows(
    connection: Connection, table: Table, changes: Mapping[int, Mapping[str, Any]]
) -> None:
    """Give each row, found by its key, new values. All must change the same columns."""
    if not changes:
        return
    if connection.dialect.name == "postgresql":
        rows = [{**change, "key": key} for key, change in changes.items()]
        statement = _update_from_json(table.name, tuple(next(iter(changes.values()))))
        connection.exec_driver_sql(statement, (_json(rows), list(changes)))
    else:
        rows = [{**change, "row_key": key} for key, change in changes.items()]
        connection.execute(_update(table), rows)


def delete_some(
    connection: Connection, table: Table, limit: int, *where: ColumnElement[bool]
) -> int:
    """Delete up to `limit` of the matching rows, and return how many went."""
    some = select(*table.primary_key).where(*where).limit(limit).correlate(None)
    return connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount


def execute_with_commit(connection: Connection, statement: ClauseElement, **values: Any) -> None:
    """Run a statement by the commit, locking its rows only then. See `send_with_commit`."""
    if connection.dialect.name == "postgresql":
        compiled = _compiled(statement, connection.dialect, tuple(values))
        send_with_commit(connection, compiled.string, compiled.construct_params(values) or {})
    else:
        assert isinstance(statement, Executable)
        connection.execute(statement, values).close()


def add_to_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """By the commit, add each row's values to those under its primary key, or else insert it."""
    if rows:
        statement = _add(table, tuple(rows[0]), connection.dialect.name)
        if connection.dialect.name == "postgresql":
            send_with_commit(connection, statement, [_json(rows)])
        else:
            connection.exec_driver_sql(statement, [tuple(row.values()) for row in rows])


def _json(rows: Rows) -> str:
    return to_json(rows).decode()


@lru_cache
def _compiled(statement: ClauseElement, dialect: Dialect, names: tuple[str, ...]) -> Compiled:
    return statement.compile(dialect=dialect, column_keys=names)


@cache
def _add(table: Table, columns: tuple[str, ...], dialect: str) -> str:
    keys = table.primary_key.columns.keys()
    sums = (f"{name} = {table}.{name} + excluded.{name}" for name in columns if name not in keys)
    if dialect == "postgresql":
        insert = _insert_from_json(table.name, columns, ())
    else:
        insert = (
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        )
    return f"{insert} ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(sums)}"


@cache
def _insert_from_json(table: str, columns: tuple[str, ...], returning: tuple[str, ...]) -> str:
    names = ", ".join(columns)
    source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s::json)"
    tail = f" RETURNING {', '.join(returning)}" if returning else ""
    return f"INSERT INTO {table} ({names}) {source}{tail}"


@cache
def _update_from_json(table: str, columns: tuple[str, ...]) -> str:
    # The second condition lets the planner use the index, whatever it guesses of the JSON.
    return (
        f"UPDATE {table} SET {', '.join(f'{name} = new.{name}' for name in columns)}"
        f" FROM json_populate_recordset(NULL::{table}, %s::json) AS new"
        f" WHERE {table}.key = new.key AND {table}.key = ANY((SELECT %s::bigint[])::bigint[])"
    )


@cache
def _insert(table: Table, returning: tuple[str, ...]) -> Executable:
    return insert(table).returning(*table.c[returning]) if returning else insert(table)


@cache
def _update(table: Table) -> Executable:
    return update(table).where(table.c.key == bindparam("row_key"))
