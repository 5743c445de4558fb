"""Make inputs that are shaped like the puzzle's.

Uniformly random cards seldom give the rare hands on which joker bugs show.
"""

from functools import cache

import numpy as np

from camelcards.scoring.parsed_input import POSSIBLE_HANDS, Integers, decode_hands, encode
from camelcards.scoring.ranking import strength_table
from camelcards.scoring.rules import (
    CARDS,
    HAND_TYPES,
    JOKER_PATTERNS,
    PARTS,
    PLAIN_PATTERNS,
    HandType,
)

DEFAULT_HANDS = 1000
MAX_GENERATED_HANDS = 100_000

_SHARE_OF_TYPE: dict[HandType, float] = {
    "high_card": 0.20,
    "one_pair": 0.25,
    "two_pair": 0.17,
    "three_of_a_kind": 0.18,
    "full_house": 0.10,
    "four_of_a_kind": 0.10,
}
_PATTERNS = (*reversed(JOKER_PATTERNS), *PLAIN_PATTERNS)


def generate(hands: int = DEFAULT_HANDS, seed: int | None = None) -> str:
    """An input with no repeated hand, and each bid from 1 to `hands` once.

    It has `JJJJJ`, and from 19 hands on, every pattern of jokers and other cards.
    """
    if not 1 <= hands <= MAX_GENERATED_HANDS:
        raise ValueError(f"hands should be from 1 to {MAX_GENERATED_HANDS:,}")
    rng = np.random.default_rng(seed)
    required = encode("".join(_hand_like(pattern, rng) for pattern in _PATTERNS[:hands]).encode())
    codes = np.concatenate([required, _in_proportion(required, hands, rng)])
    cards, bids = decode_hands(rng.permutation(codes)), rng.permutation(hands) + 1
    return "".join(map("{} {}\n".format, map(bytes.decode, cards.tolist()), bids.tolist()))


def _hand_like(pattern: str, rng: np.random.Generator) -> str:
    card_of = dict(zip("abcde", rng.permutation(list(CARDS.replace("J", ""))), strict=False))
    return "".join(rng.permutation([card_of.get(letter, "J") for letter in pattern]))


def _in_proportion(taken: Integers, hands: int, rng: np.random.Generator) -> Integers:
    """The rest of the hands.

    A type's nth hand is due at n / share. Taking the hands that are due first keeps the mix, and
    when a type runs out, the others make up for it.
    """
    candidates, due = [], []
    for hand_type, share in _SHARE_OF_TYPE.items():
        pool = _hands_of(hand_type)
        drawn = rng.choice(pool, min(hands, len(pool)), replace=False)
        candidates.append(drawn[~np.isin(drawn, taken)])
        already = np.count_nonzero(_types()[taken] == HAND_TYPES.index(hand_type))
        due.append((np.arange(len(candidates[-1])) + already + 0.5) / share)
    soonest = np.argsort(np.concatenate(due), kind="stable")[: hands - len(taken)]
    return np.concatenate(candidates)[soonest]


@cache
def _types() -> Integers:
    return strength_table(PARTS[1]).astype(np.int64) // POSSIBLE_HANDS


@cache
def _hands_of(hand_type: HandType) -> Integers:
    return np.flatnonzero(_types() == HAND_TYPES.index(hand_type))
