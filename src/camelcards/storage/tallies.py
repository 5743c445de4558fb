"""Running totals. Processes add to different shards, so they seldom queue for a row."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from sqlalchemy import Connection, Executable, func, select
from sqlalchemy.dialects import postgresql, sqlite

from camelcards.storage.tables import tallies

_SHARDS = 64


def tally(connection: Connection, amounts: Mapping[str, float]) -> None:
    shard = os.getpid() % _SHARDS
    # Sorted, so that two transactions cannot each hold a row that the other needs.
    rows = [{"name": name, "shard": shard, "value": amounts[name]} for name in sorted(amounts)]
    connection.execute(_upsert(connection.dialect.name), rows)


def read_tallies(connection: Connection) -> Mapping[str, float]:
    sums = select(tallies.c.name, func.sum(tallies.c.value)).group_by(tallies.c.name)
    return defaultdict(float, dict(connection.execute(sums).all()))


@cache
def _upsert(dialect: str) -> Executable:
    insert = (postgresql if dialect == "postgresql" else sqlite).insert(tallies)
    upsert: Executable = insert.on_conflict_do_update(
        index_elements=tallies.primary_key.columns,
        set_={"value": tallies.c.value + insert.excluded.value},
    )
    return upsert
