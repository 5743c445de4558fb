"""Pick the hands out of whatever a program printed.

Winnings can look like hands, and so can what a hand was played as. So the text is read in a few
ways, and the reading that best covers the input wins.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from camelcards.scoring.reading import as_bytes
from camelcards.scoring.reading.text import content_lines, decode
from camelcards.scoring.reading.values import CARD_LETTERS, HAND

_WORD = re.compile(rf"(?<![^\W_]){HAND.pattern}(?![^\W_])")
_QUOTED_WORD = re.compile(rf"""['"]({HAND.pattern})['"]""")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,20}m")
_LIST_OF_CARDS = re.compile(", ?".join([rf"""['"]([{CARD_LETTERS}])['"]"""] * 5))


def hands_in(printout: str | bytes, dealt: Counter[str]) -> list[str]:
    text = _COLOUR_CODE.sub("", decode(as_bytes(printout))).upper()
    text = _LIST_OF_CARDS.sub(r"'\1\2\3\4\5'", text)

    def fit(reading: list[str]) -> int:
        matched = sum(min(count, dealt[cards]) for cards, count in Counter(reading).items())
        return matched - (len(reading) - matched)

    readings = (reading for reading in _readings(text, dealt) if reading)
    return max(readings, key=fit, default=[])


def hand_in(entry: str, dealt: Container[str]) -> str | None:
    return _likeliest(_words(entry.upper(), dealt), dealt)


def _readings(text: str, dealt: Container[str]) -> Iterator[list[str]]:
    for step in (1, -1):
        lines = (_words(line, dealt)[::step] for _, line in content_lines(text))
        yield [hand for words in lines if (hand := _likeliest(words, dealt))]
    in_quotes = _QUOTED_WORD.findall(text)
    yield in_quotes
    yield in_quotes[::2]
    yield _words(text, dealt)


def _words(text: str, dealt: Container[str]) -> list[str]:
    """What could be hands. Digits that were not dealt are a number, unless they come first."""
    words = _WORD.findall(text)
    return [w for w in words if w in dealt or not w.isdigit() or text.startswith(w)]


def _likeliest(words: Sequence[str], dealt: Container[str]) -> str | None:
    return max(words, key=lambda word: (not word.isdigit(), word in dealt), default=None)
