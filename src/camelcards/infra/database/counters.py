"""Sharded counters. Each process adds to its own shard, so writers seldom wait for a row."""

import os
from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection, func, select

from camelcards.infra.database.bulk import add_to_rows
from camelcards.infra.database.tables import counters, usage

USAGE_COLUMNS = ("unfinished", "succeeded", "failed", "hands", "stored_bytes")

_SHARDS = 64
_SUMS = select(counters.c.name, func.sum(counters.c.value)).group_by(counters.c.name)


def add_to_counters(connection: Connection, amounts: Mapping[str, float]) -> None:
    # Sorted, so that two transactions lock the rows in the same order.
    rows = [{"name": name, "shard": _shard(), "value": amounts[name]} for name in sorted(amounts)]
    add_to_rows(connection, counters, rows)


def add_to_usage(connection: Connection, by_project: Mapping[int, Mapping[str, int]]) -> None:
    rows = [
        {"project_key": key, "shard": _shard()} | {n: by_project[key][n] for n in USAGE_COLUMNS}
        for key in sorted(by_project)
    ]
    add_to_rows(connection, usage, rows)


def read_counters(connection: Connection) -> Mapping[str, float]:
    return defaultdict(float, {name: float(sum) for name, sum in connection.execute(_SUMS)})


def _shard() -> int:
    return os.getpid() % _SHARDS
