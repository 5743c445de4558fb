"""Copy every table from SQLite to PostgreSQL. Both have this release's schema."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    delete,
    func,
    literal_column,
    select,
    type_coerce,
)

from camelcards.infra.database.hands import ALL_LINES, insert_hands, read_hands
from camelcards.infra.database.postgresql import driver_of
from camelcards.infra.database.tables import hand_chunks, hands, metadata

log = logging.getLogger(__name__)

T = TypeVar("T")

# Each group is one COPY. Within a COPY, libpq buffers all that the server is too slow to take.
_BYTES_IN_A_GROUP = 4_000_000
_HANDS_IN_A_GROUP = 30_000  # SQLite takes 32,766 parameters, and each hand may be a job.
_SECONDS_BETWEEN_REPORTS = 3


class CopyFailed(Exception):
    """The copy was refused or went wrong. The message says why."""


def copy_tables(source: Connection, target: Connection) -> dict[str, int]:
    """Replace the target's rows with the source's, and return how many each table has."""
    # `hand_chunks` is filled through `hands`, which is its view on PostgreSQL.
    tables = [table for table in metadata.sorted_tables if table is not hand_chunks]
    # Migrations put rows into some tables, and the source has its own versions of those.
    for table in reversed(tables):
        if table is not hands:
            target.execute(delete(table))
    counts = {table.name: _copy_table(source, target, table) for table in tables}
    _continue_sequences(source, target, tables)
    # Until autovacuum came, the planner would take every table for empty.
    target.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables.keys() - {hands.name})}")
    return counts


def _copy_table(source: Connection, target: Connection, table: Table) -> int:
    count = source.execute(select(func.count()).select_from(table)).scalar_one()
    groups = _copy_hands(source, target) if table is hands else _copy_rows(source, target, table)
    done, reported_at = 0, time.monotonic()
    for size in groups:
        done += size
        if done == count or time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
            log.info("Copied %s of %s rows of %s", f"{done:,}", f"{count:,}", table.name)
            reported_at = time.monotonic()
    totals = select(func.count(), *map(_total, table.c))
    if source.execute(totals).one() != target.execute(totals).one():
        raise CopyFailed(f"The copy of the table {table.name} differs from the original.")
    return count


def _copy_rows(source: Connection, target: Connection, table: Table) -> Iterator[int]:
    # JSON goes as text, which keeps its `null` apart from SQL's.
    columns = [type_coerce(each, Text) if isinstance(each.type, JSON) else each for each in table.c]
    statement = f"COPY {table.name} ({', '.join(table.c.keys())}) FROM STDIN"
    rows = source.execute(select(*columns))
    for group in _groups(rows, lambda row: sum(map(sys.getsizeof, row)), _BYTES_IN_A_GROUP):
        with driver_of(target).cursor() as cursor, cursor.copy(statement) as copy:
            for row in group:
                copy.write_row(tuple(row))
        yield len(group)


def _copy_hands(source: Connection, target: Connection) -> Iterator[int]:
    jobs = source.execute(select(hands.c.job_key, func.count()).group_by(hands.c.job_key))
    for group in _groups(jobs, lambda job: job[1], _HANDS_IN_A_GROUP):
        sizes = dict(group)
        insert_hands(target, read_hands(source, list(sizes), ALL_LINES))
        yield sum(sizes.values())


def _groups(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Split the items into lists, each of which ends once its size reaches the limit."""
    group, size = [], 0
    for item in items:
        group.append(item)
        size += size_of(item)
        if size >= limit:
            yield group
            group, size = [], 0
    if group:
        yield group


def _total(column: Column[Any]) -> ColumnElement[Any]:
    """Return a total of the column that both databases compute alike."""
    if isinstance(column.type, Integer):
        # Summing remainders keeps SQLite's 64 bits from overflowing.
        return func.sum(column % literal_column("1000000007"))
    if isinstance(column.type, String | LargeBinary):
        return func.sum(func.length(column))
    return func.count(column)


def _continue_sequences(source: Connection, target: Connection, tables: Iterable[Table]) -> None:
    """Make each table's next key the one that SQLite would have given."""
    # With AUTOINCREMENT, SQLite remembers the keys of deleted rows so as never to reuse them.
    marks = {row.name: row.seq for row in source.exec_driver_sql("SELECT * FROM sqlite_sequence")}
    for table in tables:
        if (key := table.autoincrement_column) is not None:
            last = max(source.scalar(select(func.max(key))) or 0, marks.get(table.name, 0))
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            target.execute(select(func.setval(sequence, last + 1, False)))
