"""Generate inputs with the puzzle's mix of hand types.

Uniformly random cards seldom give the rare hands that expose joker bugs.
"""

from functools import cache

import numpy as np

from camelcards.scoring import rules
from camelcards.scoring.parsed_input import POSSIBLE_HANDS, IntArray, decode_hands, encode_hands
from camelcards.scoring.ranking import strength_table, types_of
from camelcards.scoring.rules import CARDS, HAND_TYPES, HandType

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
_PATTERNS = (*reversed(rules.JOKER_PATTERNS), *rules.PLAIN_PATTERNS)


def generate(hands: int = DEFAULT_HANDS, seed: int | None = None) -> str:
    """Return an input with no repeated hand, and each bid from 1 to `hands` once.

    It has `JJJJJ`, and from 19 hands on, every pattern of jokers and other cards.
    """
    if not 1 <= hands <= MAX_GENERATED_HANDS:
        raise ValueError(f"hands should be from 1 to {MAX_GENERATED_HANDS:,}")
    rng = np.random.default_rng(seed)
    required = encode_hands(
        "".join(_random_hand(pattern, rng) for pattern in _PATTERNS[:hands]).encode()
    )
    codes = np.concatenate([required, _remaining_hands(required, hands, rng)])
    cards, bids = decode_hands(rng.permutation(codes)), rng.permutation(hands) + 1
    return "".join(map("{} {}\n".format, map(bytes.decode, cards.tolist()), bids.tolist()))


def _random_hand(pattern: str, rng: np.random.Generator) -> str:
    card_of = dict(zip("abcde", rng.permutation(list(CARDS.replace("J", ""))), strict=False))
    return "".join(rng.permutation([card_of.get(letter, "J") for letter in pattern]))


def _remaining_hands(taken: IntArray, hands: int, rng: np.random.Generator) -> IntArray:
    """Draw the remaining hands so that each type gets its share.

    A type's nth hand has priority n / share, and the lowest priorities are taken. This keeps the
    proportions, and the other types fill in when one type has no hands left.
    """
    candidates, priorities = [], []
    for hand_type, share in _SHARE_OF_TYPE.items():
        pool = _codes_of_type(hand_type)
        drawn = rng.choice(pool, min(hands, len(pool)), replace=False)
        candidates.append(drawn[~np.isin(drawn, taken)])
        already = np.count_nonzero(types_of(taken, 1) == HAND_TYPES.index(hand_type))
        priorities.append((np.arange(len(candidates[-1])) + already + 0.5) / share)
    chosen = np.argsort(np.concatenate(priorities), kind="stable")[: hands - len(taken)]
    return np.concatenate(candidates)[chosen]


@cache
def _codes_of_type(hand_type: HandType) -> IntArray:
    return np.flatnonzero(strength_table(1) // POSSIBLE_HANDS == HAND_TYPES.index(hand_type))
