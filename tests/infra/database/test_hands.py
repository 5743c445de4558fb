"""The stored hands give the same rows through the views, the pages and the exports."""

import csv
import json
import tracemalloc
from contextlib import closing
from uuid import uuid4

import numpy as np
import pytest
from sqlalchemy import event, text

import camelcards
from camelcards.errors import DatabaseUnavailable
from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from camelcards.jobs import exports, hands
from camelcards.jobs.queries import succeeded_job
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.filters import Filters
from camelcards_migrations import WrongSchema, migrate
from tests.released.test_databases import RELEASES, restore
from tests.support.direct import call, run_jobs, submit_job
from tests.support.samples import EXAMPLE, random_input

# Three chunks, of which the first has gaps between its lines.
LARGE = random_input(5, hands=2050).replace("1\n", "1\n\n\n", 30)
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def scored(runtime, content):
    job = submit_job(runtime, content)
    run_jobs(runtime, [job.id])
    return job.id


def sql(database, statement):
    with database.writing() as connection:
        result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return result.all() if result.returns_rows else None


@pytest.mark.parametrize("order", ["line", "-line", "part1", "-part1", "part2", "-part2"])
def test_pages_and_exports_cross_chunks_in_every_order(runtime, order, monkeypatch):
    monkeypatch.setattr(exports, "_HANDS_IN_A_STEP", 700)
    job_id, part = scored(runtime, LARGE), order.lstrip("-")
    expected = sorted(
        camelcards.score(LARGE).hands,
        key=lambda hand: hand.line if part == "line" else getattr(hand, part).rank,
        reverse=order.startswith("-"),
    )
    found, cursors = [], [""]
    while cursors[-1] is not None:
        page = call(runtime, hands.list_hands, job_id, order, 333, cursors[-1])
        found += page.items
        cursors.append(page.next_cursor)
    assert found == expected
    back = [call(runtime, hands.previous_cursor, job_id, order, 333, c) for c in cursors[:-1]]
    assert back == [None, *cursors[:-2]]
    job = call(runtime, succeeded_job, job_id)
    lines = b"".join(exports.export_hands(runtime, job, order)).splitlines()
    assert [int(line.split(b",")[0]) for line in lines[1:]] == [hand.line for hand in expected]


def test_a_download_by_rank_holds_a_step_of_the_job_and_not_all_of_it(runtime, monkeypatch):
    monkeypatch.setattr(exports, "_HANDS_IN_A_STEP", 1000)
    job = call(runtime, succeeded_job, scored(runtime, random_input(6, hands=50_000)))
    download = exports.export_hands(runtime, job, "part1")
    next(download)  # The heading.
    tracemalloc.start()
    next(filter(None, download))
    arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
    held = sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([arrays]).traces)
    tracemalloc.stop()
    assert 0 < held < 4 * job.hand_count


def test_the_view_results_has_the_rows_of_the_csv(runtime):
    for content in (EXAMPLE, LARGE):
        scored(runtime, content)
    exported = b"".join(exports.export_all_hands(runtime, DEFAULT_PROJECT, Filters(), True))
    expected = [
        row | {"project": "default"} for row in csv.DictReader(exported.decode().splitlines())
    ]
    for row in expected:
        del row["part2_played_as"]
    rows = sql(runtime.database, "SELECT * FROM results")
    found = [{k: "" if v is None else str(v) for k, v in row._asdict().items()} for row in rows]
    assert list(found[0]) == list(expected[0])
    assert sorted(found, key=str) == sorted(expected, key=str)


@on_postgresql
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM hands WHERE job_key = 1",
        "SELECT * FROM jobs JOIN hands ON job_key = key WHERE id = '{}'",
        "SELECT * FROM results WHERE job_id = '{}'",
    ],
)
def test_a_query_about_one_job_unpacks_only_that_job(runtime, query):
    first, *_ = [scored(runtime, EXAMPLE) for _ in range(9)]
    [[plan]] = sql(runtime.database, f"EXPLAIN (ANALYZE, FORMAT JSON) {query.format(first)}")
    unpacking = json.dumps(plan).partition('"ProjectSet"')[2]
    assert unpacking.partition('"Actual Loops": ')[2].startswith("1,")


# The releases whose `hands` was a table on PostgreSQL.
_WITH_ROWS = RELEASES[:2]


@pytest.fixture
def released(database_url, request):
    """A released database with rows of hands, and one more job that is large."""
    restore(getattr(request, "param", _WITH_ROWS[-1]), database_url)
    with closing(Database(Settings(database_url=database_url))) as database:
        sql(
            database,
            "INSERT INTO hands SELECT 9000, least(2 * n, n + 50), 'AAAA' || n % 8 + 2,"
            " n * 9000000000, n % 7, n, 6 - n % 7, 2501 - n"
            " FROM generate_series(2500, 1, -1) AS n",
        )
        yield database


def hands_and_columns(database):
    columns = (
        "SELECT column_name, data_type, character_maximum_length FROM information_schema.columns"
        " WHERE table_name = 'hands' ORDER BY ordinal_position"
    )
    return sql(database, "SELECT * FROM hands ORDER BY job_key, line"), sql(database, columns)


@on_postgresql
@pytest.mark.parametrize("released", _WITH_ROWS, indirect=True, ids=lambda release: release.name)
def test_the_migration_keeps_rows_columns_and_grants(released, caplog):
    analyst, intern = (f"role_{uuid4().hex}" for _ in range(2))
    sql(released, f"CREATE ROLE {analyst}; GRANT SELECT ON hands TO {analyst} WITH GRANT OPTION")
    sql(released, f"CREATE ROLE {intern}; GRANT SELECT (cards) ON hands TO {intern}")
    before = hands_and_columns(released)
    with caplog.at_level("INFO", "camelcards.migrations"):
        migrate(released)
    assert hands_and_columns(released) == before
    assert f"Converted {len(before[0]):,} of {len(before[0]):,} hands" in caplog.text
    rights = (
        f"SELECT has_table_privilege('{analyst}', 'hands', 'SELECT WITH GRANT OPTION'),"
        f" has_column_privilege('{intern}', 'hands', 'cards', 'SELECT'),"
        f" has_column_privilege('{intern}', 'hands', 'bid', 'SELECT'),"
        f" has_table_privilege('{intern}', 'hand_chunks', 'SELECT')"
    )
    assert sql(released, rights) == [(True, True, False, False)]


@on_postgresql
def test_the_migration_names_what_depends_on_the_table_and_changes_nothing(released):
    mine = {
        "view best": "VIEW best AS SELECT max(bid) FROM hands",
        "materialized view copy": "MATERIALIZED VIEW copy AS SELECT line FROM hands",
        "index by_bid": "INDEX by_bid ON hands (bid)",
        "publication one": "PUBLICATION one FOR TABLE hands",
        "publication everything": "PUBLICATION everything FOR ALL TABLES",
    }
    for definition in mine.values():
        sql(released, f"CREATE {definition}")
    with pytest.raises(WrongSchema, match=f"depend on it: {'; '.join(sorted(mine))}. Nothing was"):
        migrate(released)
    assert sql(released, "SELECT * FROM alembic_version") == [("0009",)]
    for name in mine:
        sql(released, f"DROP {name}")
    migrate(released)


@on_postgresql
def test_a_migration_that_is_killed_loses_nothing_and_can_run_again(released):
    before, to_kill = hands_and_columns(released), ["DROP TABLE hands"]

    @event.listens_for(released.engine, "after_cursor_execute", named=True)
    def kill(conn, statement, **_):
        if statement.strip() in to_kill:
            to_kill.clear()
            conn.execute(text("SELECT pg_terminate_backend(pg_backend_pid())"))

    with pytest.raises(DatabaseUnavailable):
        migrate(released)
    assert hands_and_columns(released) == before
    migrate(released)
    assert hands_and_columns(released) == before
