"""Whether a game's screens and its entries slow down as one board gains players."""

import random
from collections.abc import Callable
from itertools import count
from statistics import median

from benchmarks import load
from benchmarks.common import compare, distributed, report, taking_turns, warmed_up
from benchmarks.filling import fill, insert_jobs, numbers
from tests.support.stack import Stack

_FRIENDS = 200
_ENTRIES, _ROUNDS = 400, 3
# The average size of a bucket that grew by splitting.
_BUCKET_ROWS = 360

# These follow the jobs.
_FILL = (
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
    """Create the board `of-N` with N players. The player pR has the rank R."""
    slug = stack.client.create_board(f"of-{players}", kind="winnings").slug
    [[board]] = stack.sql("SELECT key FROM boards WHERE slug = :slug", slug=slug)
    last_key = load.newest_key(stack)
    # The factor is a prime, which shuffles the order of the players' jobs.
    score = f"CAST(n AS bigint) * 7919 % {players}"
    jobs = insert_jobs(
        stack,
        "numbers",
        key=f"{last_key} + n",
        part1=score,
        board=f"'{slug}'",
        player=f"'p' || ({players} - {score})",
    )
    names = {"players": players, "board": board, "last_key": last_key, "bucket_rows": _BUCKET_ROWS}
    fill(stack, numbers(players) + jobs, *(statement.format(**names) for statement in _FILL))


def measure(size: int = 300_000) -> None:
    """Enter and read a board of SIZE players, and one of a tenth as many."""
    sizes = size // 10, size
    with distributed() as stack:
        warmed_up(stack)
        for players in sizes:
            fill_board(stack, players)
        rates = [[_entries_a_second(stack, n, turn) for n in sizes] for turn in range(_ROUNDS)]
        job = f"/v1/jobs/{stack.client.submit('AAAAA 1', wait=60).id}"
        for name, screen in _SCREENS.items():
            read, small, large = taking_turns(
                lambda: stack.http.get(job).raise_for_status(),
                *(screen(stack, players) for players in sizes),
                rounds=100,
            )
            report(name, f"{small:.1f} ms of {sizes[0]:,} players, {large:.1f} of {sizes[1]:,}")
            compare("the larger over the smaller", large / small, at_most=3)
            compare(f"over a read of a job ({read:.1f} ms)", large / read, at_most=10)
    small, large = map(median, zip(*rates, strict=True))
    report("Entries", f"{small:.0f} a second of {sizes[0]:,}, {large:.0f} of {sizes[1]:,}")
    compare("the larger over the smaller", large / small, at_least=0.9)


def _entries_a_second(stack: Stack, players: int, turn: int) -> float:
    """New players, with scores all over the board."""
    rng = random.Random(turn)
    texts = [f"AAAAA {rng.randrange(1, players)}" for _ in range(_ENTRIES)]
    entries = [load.entry(stack.key, f"of-{players}", text) for text in texts]
    return _ENTRIES / load.seconds_to_score(stack, entries)


def _rank_after_an_entry(stack: Stack, players: int) -> Callable[[], None]:
    """From the request, through a worker, to the reply. The entries are near the bottom."""
    counter = count(1)

    def enter() -> None:
        bid = next(counter)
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
    counter = count()

    def read() -> None:
        # Another player each time, so that no reply comes from the cache.
        path = f"/v1/boards/of-{players}/standings?around=p{players - next(counter)}"
        assert stack.http.get(path).json()["items"][-1]["rank"] > players - 1000

    return read


_SCREENS = {
    "A rank after an entry": _rank_after_an_entry,
    f"{_FRIENDS} friends": _friends,
    "A page around the last player": _around_the_last,
}
