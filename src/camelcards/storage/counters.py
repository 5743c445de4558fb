"""Sharded counters. Each process adds to its own shard, so writers seldom wait for a row."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from sqlalchemy import Connection, Executable, Table, func, select, text

from camelcards.storage.tables import counters

_SHARDS = 64


def add_to_counters(
    connection: Connection, amounts: Mapping[str, float], table: Table = counters
) -> None:
    """Call it last in a transaction: it locks rows that many others need."""
    values: dict[str, object] = {"shard": os.getpid() % _SHARDS}
    # Sorted, so that two transactions lock the rows in the same order.
    for number, name in enumerate(sorted(amounts)):
        values |= {f"name{number}": name, f"value{number}": amounts[name]}
    if amounts:
        connection.execute(_upsert(table.name, len(amounts)), values)


def read_counters(connection: Connection, table: Table = counters) -> Mapping[str, float]:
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
