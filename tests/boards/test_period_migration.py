from datetime import datetime, timedelta
from uuid import uuid4

import pytest
from alembic import command
from sqlalchemy import Uuid, column, insert, select, table

from camelcards.infra.database import tables
from camelcards.infra.database.columns import UtcTime, to_microseconds
from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from camelcards_migrations import alembic_config, migrate

# A Monday and the first of a month, so a period of every length starts here.
MIDNIGHT = datetime.fromisoformat("2026-06-01T00:00-07:00")


def add(connection, target, **values):
    """Only these columns, since the table is as an earlier migration left it."""
    types = {"message_id": Uuid, "published_at": UtcTime} | {c.name: c.type for c in target.c}
    columns = (column(name, types[name]) for name in values)
    connection.execute(insert(table(target.name, *columns)).values(values))


@pytest.mark.parametrize(
    ("reset", "keep", "kept"),
    [("daily", "best", 1), ("weekly", "latest", 2), ("monthly", "best", 1)],
)
def test_instants_of_one_date_are_merged_and_names_refolded(database_url, reset, keep, kept):
    database = Runtime(Settings(database_url=database_url, broker_url=None)).database
    command.upgrade(alembic_config(database), "0009")
    with database.writing() as connection:
        settings = {"reset": reset, "keep": keep, "time_zone": "America/Vancouver", "public": False}
        board = {"key": 1, "slug": "b", "title": "b", "kind": "winnings", "player_count": 2}
        add(connection, tables.boards, **board, **settings, created_at=MIDNIGHT)
        for key, player, result, hours in [(1, "a", -9, -1), (2, "a", -5, 0), (3, "b", -1, 1)]:
            job = {"key": key, "id": uuid4(), "message_id": uuid4(), "status": "queued"}
            job |= {"name": "b", "folded_name": "b: old", "player": player, "input_size": 1}
            add(
                connection,
                tables.jobs,
                **job,
                attempts=0,
                attempts_left=1,
                created_at=MIDNIGHT,
                published_at=MIDNIGHT,
            )
            entry = {"job_key": key, "board_key": 1, "player": player}
            add(connection, tables.entries, **entry)
            period = to_microseconds(MIDNIGHT + timedelta(hours=hours))
            add(connection, tables.periods, board_key=1, period=period, player_count=1)
            standing = {
                "part": 1,
                "result": result,
                "reached_at_microseconds": key,
                "period": period,
            }
            add(connection, tables.standings, **entry, **standing, search_name=player)
    migrate(database)
    with database.reading() as connection:
        rows = connection.execute(select(tables.standings.c["job_key", "period"]))
        assert dict(rows.all()) == {kept: 20260601, 3: 20260601}
        assert connection.execute(select(tables.periods)).all() == [(1, 20260601, 2)]
        assert set(connection.scalars(select(tables.jobs.c.folded_name))) == {"b"}
    database.close()
