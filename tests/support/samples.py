"""Inputs for tests."""

import json
import random
from pathlib import Path

ROOT = Path(__file__).parents[2]
INPUTS = ROOT / "tests" / "inputs"
CASES = json.loads((INPUTS / "cases.json").read_text())
GOOD_CASES = [case for case in CASES if "part1" in case]
BAD_CASES = [case for case in CASES if "cause" in case]

EXAMPLE = "32T3K 765\nT55J5 684\nKK677 28\nKTJJT 220\nQQQJA 483\n"
EXAMPLE_ANSWERS = {"part1": 6440, "part2": 5905}


def random_input(seed, hands=20):
    rng = random.Random(seed)
    return "".join(
        f"{''.join(rng.choices('23456789TJQKA', k=5))} {rng.randint(1, 1000)}\n"
        for _ in range(hands)
    )
