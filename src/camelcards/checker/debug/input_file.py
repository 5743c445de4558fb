"""The user's file, from which other inputs are made in the same form."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, pairwise
from typing import Self

import numpy as np

from camelcards.scoring.parsed_input import ParsedInput
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.errors import BadLine
from camelcards.scoring.parser.fields import HAND_RE, parse_bid

Hands = Iterable[tuple[str, int]]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_CLOSING_FENCE = re.compile(r"(?:\r\n?|\n)(?:```++|~~~++)(?=\s*+\Z)")
_FIELD = re.compile(r"([\w.+]+)")


@dataclass(frozen=True)
class InputFile:
    """A file in pieces. A row is one hand's line as it is written, and any blank lines below it."""

    parsed: ParsedInput
    encoding: str
    byte_order_mark: str
    heading: str
    rows: list[str]
    ending: str

    @classmethod
    def read(cls, content: bytes) -> Self:
        """Split a file so that the pieces join to the same bytes. Raises `InvalidInput`."""
        parsed = parse_input(content)
        encoding = json.detect_encoding(content).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if content.startswith(codecs.BOM_LE) else "-be"
        text = content.decode(encoding, "surrogateescape")
        mark = "\ufeff" * text.startswith("\ufeff")
        body = _CLOSING_FENCE.sub("", text).rstrip()
        # The last row gets a line break too, so that it can stand above another.
        newline = found[0] if (found := _LINE_BREAK.search(text)) else "\n"
        lines = _LINE.findall(body.removeprefix(mark) + newline)
        starts = [0, *(parsed.lines - 1).tolist(), len(lines)]
        heading, *rows = ("".join(lines[start:end]) for start, end in pairwise(starts))
        return cls(parsed, encoding, mark, heading, rows, text[len(body) :])

    @cached_property
    def content(self) -> bytes:
        text = self.byte_order_mark + self.heading + "".join(self.rows).rstrip() + self.ending
        return text.encode(self.encoding, "surrogateescape")

    @property
    def hands(self) -> Hands:
        return list(zip(self.parsed.cards(), self.parsed.bids.tolist(), strict=True))

    def subset(self, indexes: list[int]) -> Self:
        rows = [self.rows[index] for index in indexes]
        return replace(self, parsed=self.parsed.subset(np.array(indexes)), rows=rows)

    def with_hands(self, hands: Hands) -> Self:
        """Return a file of other hands, which are written over those of the first rows."""
        templates = cycle(zip(self.rows, self.hands, strict=True))
        rows = [_overwrite(*next(templates), hand) for hand in hands]
        return self.read(replace(self, rows=rows).content)

    def quirks(self) -> list[str]:
        """Name each way in which the file differs from bare lines such as `32T3K 765`."""
        return [name for name in _QUIRKS if self.without([name]).content != self.content]

    def without(self, quirks: Sequence[str]) -> "InputFile":
        file: InputFile = self
        for name in quirks:
            file = _QUIRKS[name](file)
        return file


def _overwrite(row: str, old: tuple[str, int], new: tuple[str, int]) -> str:
    pieces = _FIELD.split(row)
    hand_at = [piece.upper() for piece in pieces].index(old[0])
    pieces[hand_at] = new[0].lower() if pieces[hand_at].islower() else new[0]
    # The bid is looked for after the hand first, since a row's number may equal it.
    for index in (*range(hand_at + 1, len(pieces)), *range(hand_at)):
        with suppress(BadLine):
            if parse_bid(pieces[index]) == old[1]:
                pieces[index] = str(new[1])
                break
    return "".join(pieces)


def _replacing(
    pattern: str | re.Pattern[str], new: str | Callable[[re.Match[str]], str]
) -> Callable[[InputFile], InputFile]:
    def tidy(file: InputFile) -> InputFile:
        pieces = (file.heading, *file.rows, file.ending)
        heading, *rows, ending = (re.sub(pattern, new, piece) for piece in pieces)
        return replace(file, heading=heading, rows=rows, ending=ending)

    return tidy


def _with_one_space(file: InputFile) -> InputFile:
    rows = []
    for row, (cards, bid) in zip(file.rows, file.hands, strict=True):
        written = next(field for field in _FIELD.findall(row) if field.upper() == cards)
        rows.append(f"{written} {bid}{''.join(_LINE_BREAK.findall(row))}")
    line_breaks = _LINE_BREAK.findall(_CLOSING_FENCE.sub("", file.ending))
    return replace(file, rows=rows, ending="".join(line_breaks))


FINAL_LINE_BREAK = "the line break that ends it"
# Each quirk is named in words that follow "Your program trips over this in your file:".
_QUIRKS: dict[str, Callable[[InputFile], InputFile]] = {
    "the byte order mark, an invisible character at its start": lambda file: replace(
        file, byte_order_mark=""
    ),
    "its encoding, which is not UTF-8": lambda file: replace(file, encoding="utf-8"),
    "a blank line": _replacing(r"(\r\n?+|\n)\s*[\r\n]", r"\1"),
    "the carriage return (\\r) that ends each line": _replacing(r"\r\n?", "\n"),
    "cards in lower case": _replacing(rf"\b{HAND_RE.pattern}\b", lambda hand: hand[0].upper()),
    "the heading or blank line above the first hand": lambda file: replace(file, heading=""),
    "lines that are not just a hand, one space and a bid": _with_one_space,
    "a last line with no line break": lambda file: replace(file, ending=file.ending or "\n"),
    FINAL_LINE_BREAK: lambda file: replace(file, ending=file.ending.rstrip("\r\n")),
}
