"""Inputs to measure with, and their answers by the plain solver."""

from functools import cache

import numpy as np

import camelcards
from benchmarks import plain
from camelcards.scoring.parsed_input import POSSIBLE_HANDS, decode_hands

answers = cache(plain.score)


@cache
def _realistic(seed: int) -> str:
    return camelcards.generate(seed=seed)


def realistic(count: int) -> list[str]:
    """Distinct inputs of 1,000 hands."""
    return [_realistic(seed) for seed in range(count)]


@cache
def large(hands: int) -> str:
    """Hands have to repeat. Equal ones bid the same, so any order of them gives one total."""
    codes = np.random.default_rng(7).integers(POSSIBLE_HANDS, size=hands)
    rows = zip(decode_hands(codes).tolist(), (codes % 997 + 1).tolist(), strict=True)
    return "".join(f"{cards.decode()} {bid}\n" for cards, bid in rows)
