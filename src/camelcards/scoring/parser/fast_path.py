"""Parse a file of plain `32T3K 765` lines with NumPy, with no Python loop over its lines.

Two 8-byte words are read from each line: the first starts with the cards and the space, and the
last ends with the bid. Look-up tables indexed by pairs of bytes turn both into numbers. An invalid
pair gives a large negative number, so one `min` validates the whole file.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from camelcards.scoring.parsed_input import IntArray, ParsedInput
from camelcards.scoring.rules import CARDS, HAND_SIZE

_WORD = 8
_BID_OFFSET = HAND_SIZE + 1
_INVALID = -(2**40)
_DIGITS = "0123456789"


def _pair_table(first: str, second: str) -> IntArray:
    table = np.full(2**16, _INVALID)
    for value, (left, right) in enumerate(product(first, second)):
        table[ord(left) | ord(right) << 8] = value
    return table


_TWO_CARDS = _pair_table(CARDS, CARDS)
_CARD_AND_SPACE = _pair_table(CARDS, " ")
_TWO_DIGITS = _pair_table(_DIGITS, _DIGITS)


def _words(patterns: Iterable[bytes]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(patterns), "<u8")


# Indexed by a bid's length: the mask of its bytes in the last word, and the "0"s to pad it with.
_BID_MASKS = _words((b"\xff" * length).rjust(_WORD, b"\0") for length in range(_WORD + 1))
_LEADING_ZEROS = _words((b"\0" * length).rjust(_WORD, b"0") for length in range(_WORD + 1))


def parse_fast(data: bytes) -> ParsedInput | None:
    """Return None unless every line is five upper-case cards, a space and up to eight digits."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    # With a leading newline every line follows one, and even a 7-byte first line has a last word.
    data = b"".join((b"\n", data, b"" if data.endswith(b"\n") else b"\n"))
    if data[1 + HAND_SIZE : 1 + _BID_OFFSET] != b" ":
        return None
    is_newline = np.frombuffer(data, np.uint8) == ord("\n")
    if np.count_nonzero(is_newline) > len(data) // _WORD + 1:
        return None
    newlines = is_newline.nonzero()[0]
    starts, ends = newlines[:-1] + 1, newlines[1:]
    bid_lengths = ends - starts - _BID_OFFSET
    longest_bid = int(bid_lengths.max())
    if bid_lengths.min() < 1 or longest_bid > _WORD:
        return None

    word_at = np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))
    codes = _read_cards(word_at[starts])
    bids = _read_bids(word_at[ends - _WORD], bid_lengths, longest_bid)
    if codes.min() < 0 or bids.min() < 0:
        return None
    return ParsedInput(np.arange(1, len(codes) + 1), codes, bids)


def _read_cards(first_words: NDArray[np.uint64]) -> IntArray:
    pairs = first_words.view("<u2")
    codes = _TWO_CARDS.take(pairs[0::4])
    codes *= len(CARDS) ** 2
    codes += _TWO_CARDS.take(pairs[1::4])
    codes *= len(CARDS)
    codes += _CARD_AND_SPACE.take(pairs[2::4])
    return codes


def _read_bids(last_words: NDArray[np.uint64], lengths: IntArray, longest: int) -> IntArray:
    last_words &= _BID_MASKS.take(lengths)
    last_words |= _LEADING_ZEROS.take(lengths)
    pairs = last_words.view("<u2")
    first_pair = (_WORD - longest) // 2
    bids = _TWO_DIGITS.take(pairs[first_pair::4])
    for pair in range(first_pair + 1, 4):
        bids *= 100
        bids += _TWO_DIGITS.take(pairs[pair::4])
    return bids
