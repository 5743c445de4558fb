"""Statements that the two databases spell differently."""

import zlib

from sqlalchemy import Connection, text

_TAKE_TURNS = text("SELECT pg_advisory_xact_lock(n) FROM unnest(CAST(:numbers AS bigint[])) AS n")


def take_turn(connection: Connection, *subjects: str) -> None:
    """Wait until no other transaction has a turn on these subjects, and keep it to the commit."""
    # A writer on SQLite already has the whole database to itself.
    if subjects and connection.dialect.name == "postgresql":
        numbers = sorted(zlib.crc32(subject.encode()) for subject in subjects)
        connection.execute(_TAKE_TURNS, {"numbers": numbers})


def read_one_snapshot(connection: Connection) -> None:
    """Make the queries that follow on a fresh connection all see the same moment."""
    on_postgresql = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    connection.exec_driver_sql(
        on_postgresql if connection.dialect.name == "postgresql" else "BEGIN"
    )
