"""Write, read and delete the hands of jobs, in whichever format the database keeps them."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, FromClause, bindparam, func, select

from camelcards.infra.database import hand_chunks, hand_rows, tables
from camelcards.infra.database.rows import JobRow
from camelcards.scoring.parsed_input import MAX_BYTES
from camelcards.scoring.scores import HandColumns

ALL_LINES = range(1, MAX_BYTES)

_ROWS = select(tables.hands).filter_by(job_key=bindparam("job_key")).subquery()


def insert_hands(connection: Connection, hands_by_job_key: Mapping[int, HandColumns]) -> None:
    if hands_by_job_key:
        insert = hand_chunks.insert if _has_arrays(connection) else hand_rows.insert
        insert(connection, hands_by_job_key)


def delete_hands(connection: Connection, job_keys: Collection[int]) -> None:
    (hand_chunks.remove if _has_arrays(connection) else hand_rows.remove)(connection, job_keys)


def read_hands(
    connection: Connection, job_keys: Collection[int], lines: range
) -> dict[int, HandColumns]:
    """Return the hands on these lines of each job, in the order of the lines."""
    read = hand_chunks.read if _has_arrays(connection) else hand_rows.read
    return read(connection, job_keys, lines[0], lines[-1])


def last_line(connection: Connection, job_key: int) -> int:
    line = tables.hand_chunks.c.last_line if _has_arrays(connection) else tables.hands.c.line
    return connection.scalar(select(func.max(line)).where(line.table.c.job_key == job_key)) or 0


def all_hands(connection: Connection, *columns: str) -> FromClause:
    """Select the hands of the job `:job_key` as rows, with at least these columns."""
    return hand_chunks.unnested(*columns) if _has_arrays(connection) else _ROWS


def hands_near(
    connection: Connection, job: JobRow, order: str, after: int, descending: bool, limit: int
) -> tuple[FromClause, dict[str, Any]]:
    """Select at least the next `limit` hands in this order. Return the query's parameters too."""
    parameters = {"job_key": job.key, "after": after, "chunks": limit // hand_chunks.CHUNK_SIZE + 2}
    if not _has_arrays(connection) or (job.hand_count or 0) <= hand_chunks.CHUNK_SIZE:
        return all_hands(connection, *HandColumns._fields), parameters
    if order == "line":
        return hand_chunks.unnested_from_line(descending), parameters
    return hand_chunks.unnested_by_rank(order), parameters


def _has_arrays(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"
