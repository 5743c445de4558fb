"""Whether a game's screens and its entries slow down as one board gains players."""

import random
from collections.abc import Callable
from itertools import count
from statistics import median

from sqlalchemy import text

from benchmarks.common import compare, distributed, report, seconds, taking_turns
from benchmarks.throughput import enter_one_by_one, warmed_up
from tests.support.stack import Stack

_SIZES = (100_000, 1_000_000)
_FRIENDS = 200
_ENTRIES, _ROUNDS = 600, 5
# The average size of a bucket that grew by splitting.
_BUCKET_ROWS = 360

# The player pN has the rank N. The factor is a prime, which shuffles the order of their jobs.
_FILL = (
    """WITH RECURSIVE numbers(n) AS (
           SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {players})
       INSERT INTO jobs (key, id, message_id, status, input_size, attempts, attempts_left,
           created_at, published_at, finished_at, part1, part2, board, player)
       SELECT {last_key} + n, {uuid}, {uuid}, 'succeeded', 0, 1, 0, CURRENT_TIMESTAMP,
           CURRENT_TIMESTAMP, CURRENT_TIMESTAMP, CAST(n AS bigint) * 7919 % {players}, 0,
           'of-{players}', 'p' || ({players} - CAST(n AS bigint) * 7919 % {players})
       FROM numbers""",
    "INSERT INTO entries SELECT key, {board}, player FROM jobs WHERE key > {last_key}",
    """INSERT INTO standings
           (job_key, part, board_key, player, result, reached_at_microseconds, search_name)
       SELECT key, part, {board}, player, -part1, 0, player
       FROM jobs, (SELECT 1 AS part UNION SELECT 2) AS parts WHERE key > {last_key}""",
    """INSERT INTO rank_buckets
       SELECT board_key, period, part,
           CASE WHEN min(result) > 1 - {players} THEN min(result) ELSE -4611686018427387904 END,
           count(*)
       FROM standings WHERE board_key = {board}
       GROUP BY board_key, period, part, result / {bucket_rows}""",
    "UPDATE boards SET player_count = {players} WHERE key = {board}",
)


def fill_board(stack: Stack, players: int) -> None:
    """Straight into the tables, since a million requests would take most of an hour."""
    slug = stack.client.create_board(f"of-{players}", kind="winnings").slug
    [[board]] = stack.sql("SELECT key FROM boards WHERE slug = :slug", slug=slug)
    [[last_key]] = stack.sql("SELECT coalesce(max(key), 0) FROM jobs")
    uuid = "lower(hex(randomblob(16)))" if stack.database.is_sqlite else "gen_random_uuid()"
    names = {"board": board, "last_key": last_key, "uuid": uuid, "bucket_rows": _BUCKET_ROWS}
    with stack.database.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        for statement in _FILL:
            connection.execute(text(statement.format(players=players, **names)))
        if not stack.database.is_sqlite:
            # So that later jobs get later keys. And autovacuum would come within a minute.
            connection.execute(text(f"SELECT setval('jobs_key_seq', {last_key + players})"))
            connection.execute(text("VACUUM ANALYZE"))


def measure() -> None:
    with distributed() as stack:
        warmed_up(stack)
        for players in _SIZES:
            fill_board(stack, players)
        rates = [[_entries_a_second(stack, n, turn) for n in _SIZES] for turn in range(_ROUNDS)]
        job = f"/v1/jobs/{stack.client.submit('AAAAA 1', wait=60).id}"
        for name, screen in _SCREENS.items():
            read, small, large = taking_turns(
                lambda: stack.http.get(job).raise_for_status(),
                *(screen(stack, players) for players in _SIZES),
            )
            report(name, f"{small:.1f} ms of {_SIZES[0]:,} players, {large:.1f} of {_SIZES[1]:,}")
            compare("the larger over the smaller", large / small, at_most=3)
            compare(f"over a read of a job ({read:.1f} ms)", large / read, at_most=10)
    small, large = map(median, zip(*rates, strict=True))
    report("Entries", f"{small:.0f} a second of {_SIZES[0]:,}, {large:.0f} of {_SIZES[1]:,}")
    compare("the larger over the smaller", large / small, at_least=0.9)


def _entries_a_second(stack: Stack, players: int, turn: int) -> float:
    """New players, with scores all over the board."""
    rng = random.Random(turn)
    texts = [f"AAAAA {rng.randrange(1, players)}" for _ in range(_ENTRIES)]
    return _ENTRIES / seconds(enter_one_by_one, stack, f"of-{players}", texts)


def _rank_after_an_entry(stack: Stack, players: int) -> Callable[[], None]:
    """From the request, through a worker, to the reply. The entries are near the bottom."""
    numbers = count(1)

    def enter() -> None:
        bid = next(numbers)
        path = f"/v1/boards/of-{players}/entries?player=late{bid}&wait=60"
        standing = stack.http.post(path, content=f"AAAAA {bid}").json()["standing"]
        assert standing["part1"]["rank"] >= players - bid

    return enter


def _friends(stack: Stack, players: int) -> Callable[[], None]:
    rng = random.Random(7)

    def read() -> None:
        ranks = sorted(rng.sample(range(1, players + 1), _FRIENDS))
        query = "&".join(f"players=p{rank}" for rank in ranks)
        rows = stack.http.get(f"/v1/boards/of-{players}/standings?{query}").json()["items"]
        assert all(row["rank"] >= rank for row, rank in zip(rows, ranks, strict=True))

    return read


def _around_the_last(stack: Stack, players: int) -> Callable[[], None]:
    numbers = count()

    def read() -> None:
        # Another player each time, so that no reply comes from the cache.
        path = f"/v1/boards/of-{players}/standings?around=p{players - next(numbers)}"
        assert stack.http.get(path).json()["items"][-1]["rank"] > players - 1000

    return read


_SCREENS = {
    "A rank after an entry": _rank_after_an_entry,
    f"{_FRIENDS} friends": _friends,
    "A page around the last player": _around_the_last,
}
