"""Running totals by name. Processes add to different shards, so they seldom queue for a row."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from sqlalchemy import Connection, Executable, Table, func, select, text

from camelcards.storage.tables import tallies

_SHARDS = 64


def tally(connection: Connection, amounts: Mapping[str, float], table: Table = tallies) -> None:
    """It holds rows that many transactions want, so call it last."""
    values: dict[str, object] = {"shard": os.getpid() % _SHARDS}
    # Sorted, so that two transactions cannot each hold a row that the other needs.
    for number, name in enumerate(sorted(amounts)):
        values |= {f"name{number}": name, f"value{number}": amounts[name]}
    if amounts:
        connection.execute(_upsert(table.name, len(amounts)), values)


def read_tallies(connection: Connection, table: Table = tallies) -> Mapping[str, float]:
    return defaultdict(float, {name: float(sum) for name, sum in connection.execute(_sums(table))})


@cache
def _sums(table: Table) -> Executable:
    return select(table.c.name, func.sum(table.c.value)).group_by(table.c.name)


@cache
def _upsert(table: str, row_count: int) -> Executable:
    rows = ", ".join(f"(:name{n}, :shard, :value{n})" for n in range(row_count))
    return text(
        f"INSERT INTO {table} (name, shard, value) VALUES {rows}"
        f" ON CONFLICT (name, shard) DO UPDATE SET value = {table}.value + excluded.value"
    )
