"""A parsed input as NumPy arrays, and the limits on its size.

A hand's *code* is its cards read as a number in base 13: `22222` is 0 and `AAAAA` is 371,292.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.rules import CARDS, HAND_SIZE

IntArray = NDArray[np.int64]

MAX_BYTES = 16 * 1024 * 1024
MAX_HANDS = 1_000_000
# The largest integer that JavaScript holds exactly.
MAX_TOTAL = 2**53 - 1

POSSIBLE_HANDS: int = len(CARDS) ** HAND_SIZE

_PLACE_VALUES = len(CARDS) ** np.arange(HAND_SIZE - 1, -1, -1)
# Every run of two and of three cards, as the bytes of an integer: two lookups spell a hand.
_TWO_CARDS, _THREE_CARDS = (
    np.array(list(map("".join, product(CARDS, repeat=n))), "S8").view("<u8") for n in (2, 3)
)
_LETTERS_TO_DIGITS = bytes.maketrans(CARDS.encode(), bytes(range(len(CARDS))))


@dataclass(frozen=True)
class ParsedInput:
    """Parallel arrays with one element for each hand, in file order."""

    lines: IntArray
    codes: IntArray
    bids: IntArray
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def subset(self, indexes: IntArray) -> "ParsedInput":
        return ParsedInput(self.lines[indexes], self.codes[indexes], self.bids[indexes])

    def total(self, order: IntArray) -> int:
        """Return the winnings if the hands at these indexes have ranks 1, 2, 3 and so on."""
        return int(self.bids[order] @ np.arange(1, len(order) + 1))

    def cards(self) -> list[str]:
        return [cards.decode() for cards in decode_hands(self.codes).tolist()]


def encode_hands(cards: bytes | bytearray) -> IntArray:
    """Return the codes of valid hands that are concatenated with no separator."""
    digits = np.frombuffer(cards.translate(_LETTERS_TO_DIGITS), np.uint8)
    return digits.reshape(-1, HAND_SIZE) @ _PLACE_VALUES


def card_digits(codes: IntArray) -> IntArray:
    """Return one row for each hand, holding its cards' indexes in `CARDS`."""
    return codes[:, None] // _PLACE_VALUES % len(CARDS)


def decode_hands(codes: IntArray) -> NDArray[np.bytes_]:
    """Return each hand's cards, as five ASCII bytes."""
    first_two, last_three = np.divmod(codes, len(_THREE_CARDS))
    words: NDArray[np.uint64] = _TWO_CARDS.take(first_two) | _THREE_CARDS.take(last_three) << 16
    return words.view("S8").astype(f"S{HAND_SIZE}")
