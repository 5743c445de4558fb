"""Statements that the two databases spell differently."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cache

from sqlalchemy import Connection, Executable, func, select
from sqlalchemy.dialects import postgresql, sqlite

from camelcards.storage.tables import tallies


def take_turn(connection: Connection, subject: str) -> None:
    """Wait until no other transaction has a turn on this subject, and keep it to the commit."""
    # A writer on SQLite already has the whole database to itself.
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(subject.encode()))))


def read_one_snapshot(connection: Connection) -> None:
    """Make the queries that follow on a fresh connection all see the same moment."""
    on_postgresql = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    connection.exec_driver_sql(
        on_postgresql if connection.dialect.name == "postgresql" else "BEGIN"
    )


def add_to_tallies(connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
    connection.execute(_tally_upsert(connection.dialect.name), rows)


@cache
def _tally_upsert(dialect: str) -> Executable:
    insert = (postgresql if dialect == "postgresql" else sqlite).insert(tallies)
    upsert: Executable = insert.on_conflict_do_update(
        index_elements=tallies.primary_key.columns,
        set_={"value": tallies.c.value + insert.excluded.value},
    )
    return upsert
