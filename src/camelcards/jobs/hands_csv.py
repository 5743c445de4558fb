"""Write hands as CSV a column at a time, which is several times as fast as row by row."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.rules import HAND_SIZE, HAND_TYPES, PARTS
from camelcards.scoring.scores import HandColumns

_TYPE_NAMES = np.array(HAND_TYPES, "S")
_CARDS = f"S{HAND_SIZE}"
_JOKER = ord("J")


def hand_lines(hands: HandColumns) -> bytes:
    """Write the columns of `HAND_FIELDS`, with a bare newline after each hand."""
    cells = [_digits(hands.line), _letters(hands.cards), _digits(hands.bid)]
    for types, ranks in (
        (hands.part1_type, hands.part1_rank),
        (hands.part2_type, hands.part2_rank),
    ):
        cells += [_letters(_TYPE_NAMES[types]), _digits(ranks), _digits(ranks * hands.bid)]
    cells.append(_played_as(_letters(hands.cards)))
    # A cell is a row of bytes as wide as its column's widest, padded with zeros.
    comma = np.full((len(hands.line), 1), ord(","), np.uint8)
    table = np.hstack([part for cell in cells for part in (cell, comma)])
    table[:, -1] = ord("\n")
    return table.tobytes().translate(None, b"\0")


def _letters(words: NDArray[Any]) -> NDArray[np.uint8]:
    return words.view(np.uint8).reshape(len(words), -1)


def _digits(numbers: NDArray[Any]) -> NDArray[np.uint8]:
    digits = np.empty((len(str(numbers.max())), len(numbers)), np.uint8)
    for place, row in enumerate(digits[::-1]):
        tens = numbers // 10
        row[:] = numbers - 10 * tens + ord("0")
        if place:
            row *= numbers > 0
        numbers = tens
    return digits.T


def _played_as(cards: NDArray[np.uint8]) -> NDArray[np.uint8]:
    is_joker = cards == _JOKER
    has_joker = is_joker.any(axis=1)
    in_order = np.sort(cards[has_joker]).view(_CARDS).ravel().tolist()
    best = np.zeros(len(cards), np.uint8)
    best[has_joker] = list(map(_best_card, in_order))
    return np.where(is_joker, best[:, None], cards)


@cache
def _best_card(sorted_cards: bytes) -> int:
    """Return the card that the jokers play as. The cache holds at most 1,820 sorted hands."""
    return ord(PARTS[2].played_as(sorted_cards.decode())[sorted_cards.index(_JOKER)])
