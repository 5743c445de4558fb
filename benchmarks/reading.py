"""Whether reading slows down as jobs and players pile up."""

import random
from collections.abc import Callable
from uuid import uuid4

from sqlalchemy import func, insert, select, update

from benchmarks import inputs
from benchmarks.common import MODES, compare, report, taking_turns
from benchmarks.throughput import score_in_batches
from camelcards.clock import now
from camelcards.storage.tables import boards, entries, jobs, standings
from tests.support.stack import Stack


def measure() -> None:
    for mode, new_stack in MODES.items():
        with new_stack() as few, new_stack() as many:
            _jobs(mode, few.start_all(), many.start_all())
            _standings(mode, few)


def _jobs(mode: str, few: Stack, many: Stack) -> None:
    def reader(stack: Stack, count: int) -> Callable[[], None]:
        score_in_batches(stack, inputs.realistic(count))
        ids, rng = [job.id for job in stack.client.jobs()], random.Random(7)

        def read() -> None:
            path = f"/v1/jobs/{rng.choice(ids)}"
            stack.http.get(path).raise_for_status()
            assert (
                stack.http.get(f"{path}/hands?order=-part2").json()["items"][0]["part2"]["rank"]
                == 1000
            )

        return read

    small, large = taking_turns(reader(few, 50), reader(many, 5000))
    report(
        f"A job and a page of hands, {mode}", f"{small:.1f} ms among 50, {large:.1f} among 5,000"
    )
    compare("5,000 over 50", large / small, at_most=1.5)


def _standings(mode: str, stack: Stack) -> None:
    def reader(players: int, query: str, middle_rank: int) -> Callable[[], None]:
        def read() -> None:
            page = stack.http.get(f"/v1/boards/of-{players}/standings?{query}").json()
            assert (page["items"][50]["rank"], page["player_count"]) == (middle_rank, players)

        return read

    for players in (1000, 100_000):
        fill_board(stack, players)
    small, top, around = taking_turns(
        reader(1000, "", 51), reader(100_000, "", 51), reader(100_000, "around=p50000", 50_000)
    )
    report(f"Top standings, {mode}", f"{small:.1f} ms of 1,000 players, {top:.1f} of 100,000")
    compare("100,000 over 1,000", top / small, at_most=3)
    report(f"Around the 50,000th, {mode}", f"{around:.1f} ms")
    compare("over the top page", around / top, at_most=10)


def fill_board(stack: Stack, players: int) -> None:
    """Straight into the tables, since 100,000 requests would take a quarter of an hour."""
    slug = stack.client.create_board(f"of-{players}", kind="winnings").slug
    ranks = random.Random(7).sample(range(1, players + 1), players)
    job = {"status": "succeeded", "input_size": 0, "attempts": 1, "attempts_left": 0}
    job |= dict.fromkeys(("created_at", "published_at", "finished_at"), now())
    job |= {"message_id": uuid4(), "part1": 0, "part2": 0, "board": slug}
    with stack.database.writing() as connection:
        filled = update(boards).filter_by(slug=slug).values(player_count=players)
        board_key = connection.scalar(filled.returning(boards.c.key))
        first_key = connection.scalar(select(func.coalesce(func.max(jobs.c.key), 0))) + 1
        rows = [
            {"job_key": key, "board_key": board_key, "player": f"p{rank}"}
            for key, rank in enumerate(ranks, first_key)
        ]
        connection.execute(insert(jobs), [job | {"key": r["job_key"], "id": uuid4()} for r in rows])
        if not stack.database.is_sqlite:  # So that later jobs get later keys.
            sequence = func.pg_get_serial_sequence("jobs", "key")
            connection.execute(select(func.setval(sequence, rows[-1]["job_key"])))
        connection.execute(insert(entries), rows)
        connection.execute(
            insert(standings),
            [
                row
                | {"part": part, "result": rank - players, "reached_at_microseconds": 0}
                | {"search_name": row["player"]}
                for row, rank in zip(rows, ranks, strict=True)
                for part in (1, 2)
            ],
        )
    # As autovacuum would within a minute.
    if not stack.database.is_sqlite:
        with stack.database.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                "VACUUM ANALYZE"
            )
