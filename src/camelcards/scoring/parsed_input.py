"""An input held as arrays.

A hand's *code* is its cards read as a number in base 13: `22222` is 0 and `AAAAA` is 371,292.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.rules import CARDS, HAND_SIZE

Integers = NDArray[np.int64]

MAX_BYTES = 16 * 1024 * 1024
MAX_HANDS = 1_000_000
# The largest integer that JavaScript holds exactly.
MAX_TOTAL = 2**53 - 1

POSSIBLE_HANDS: int = len(CARDS) ** HAND_SIZE

_PLACE_VALUES = len(CARDS) ** np.arange(HAND_SIZE - 1, -1, -1)
_LETTERS = np.frombuffer(CARDS.encode(), np.uint8)
_LETTERS_TO_DIGITS = bytes.maketrans(CARDS.encode(), bytes(range(len(CARDS))))


@dataclass(frozen=True)
class Deal:
    """One element a hand, in the order of the file."""

    lines: Integers
    codes: Integers
    bids: Integers
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)


def encode(cards: bytes | bytearray) -> Integers:
    """The codes of valid hands written end to end."""
    digits = np.frombuffer(cards.translate(_LETTERS_TO_DIGITS), np.uint8)
    return digits.reshape(-1, HAND_SIZE) @ _PLACE_VALUES


def card_digits(codes: Integers) -> Integers:
    """A row for each hand, holding its cards' places in `CARDS`."""
    return codes[:, None] // _PLACE_VALUES % len(CARDS)


def decode_hands(codes: Integers) -> NDArray[np.bytes_]:
    """Each hand's cards, as five ASCII bytes."""
    return _LETTERS[card_digits(codes)].view(f"S{HAND_SIZE}").ravel()
