"""Whether reading slows down as jobs and players pile up."""

import random
from collections.abc import Callable

from benchmarks import inputs
from benchmarks.common import MODES, compare, report, taking_turns
from benchmarks.ranks import fill_board
from benchmarks.throughput import score_in_batches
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
