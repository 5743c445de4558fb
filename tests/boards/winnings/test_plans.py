"""What ranking an entry costs the database, in rows read and in statements."""

import re
from datetime import timedelta

import pytest
from sqlalchemy import event, text

from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.boards.periods import period_key_at
from camelcards.boards.player_standings import get_player
from camelcards.boards.standings import get_standings
from camelcards.infra.clock import now
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.boards import NewBoard
from tests.support.direct import call, run_jobs, submit_job

PLAYERS = 2000
# Replicas skip foreign keys, so these rows need no jobs.
FILL = """
INSERT INTO standings
    (job_key, part, board_key, period, player, result, reached_at_microseconds, search_name)
SELECT :period * 10000::bigint + n, part, 1, :period, 'p' || n, -n, n, ''
FROM generate_series(1, :players) AS n, generate_series(1, 2) AS part
"""


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_finding_a_player_does_not_walk_todays_standings(runtime, daily_reset):
    board = call(runtime, create_board, NewBoard(slug="b", kind="winnings", **daily_reset))
    with runtime.database.writing() as connection:
        connection.execute(text("SET LOCAL session_replication_role = replica"))
        for days_ago in (2, 1, 0):
            connection.execute(text("ANALYZE standings"))
            period = period_key_at(board, now() - timedelta(days=days_ago))
            connection.execute(text(FILL), {"period": period, "players": PLAYERS})
    passed_over = []

    @event.listens_for(runtime.database.engine, "before_cursor_execute")
    def explain(_connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "FROM standings" in statement:
            plan = cursor.execute(f"EXPLAIN ANALYZE {statement}", parameters).fetchall()
            passed_over.extend(map(int, re.findall(r"Removed by Filter: (\d+)", str(plan)) or [0]))

    job = submit_job(runtime, "AAAAA 9999", entry=Entry("winnings", "b", "ada"))
    run_jobs(runtime, [job.id])
    assert [row.rank for row in call(runtime, get_player, "ada", 1).standings] == [1]
    with runtime.database.reading() as connection:
        assert get_standings(connection, DEFAULT_PROJECT, "b", 1, 10, players=["ada", "bo"]).items
    assert max(passed_over) < 10


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_board_is_locked_for_as_few_statements_with_25_entries_as_with_2(runtime, daily_reset):
    call(runtime, create_board, NewBoard(slug="b", kind="winnings", **daily_reset))
    statements = []
    event.listen(
        runtime.database.engine, "before_cursor_execute", lambda *a: statements.append(a[2])
    )

    def statements_under_the_lock(players, bid):
        sent = [Entry("winnings", "b", f"p{n}") for n in range(players)]
        ids = [submit_job(runtime, f"AAAAA {bid}", entry=entry).id for entry in sent]
        statements.clear()
        run_jobs(runtime, ids)
        locked_at = next(n for n, each in enumerate(statements) if "FROM boards" in each)
        return len(statements) - locked_at

    # In each later group some players are new, and the others beat their scores.
    statements_under_the_lock(1, bid=1)
    few = statements_under_the_lock(2, bid=2)
    assert statements_under_the_lock(25, bid=3) == few
