"""Find the hand and the bid on a line, with or without a header to go by."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

from camelcards.scoring.parser.decoding import Line
from camelcards.scoring.parser.errors import BadLine, quoted
from camelcards.scoring.parser.values import CARD_LETTERS, GROUPED_DIGITS, HAND, NUMBER
from camelcards.scoring.rules import HAND_SIZE

MAX_LINE_LENGTH = 10_000

_HAND_HEADINGS = {"hand", "hands", "cards"}
_BID_HEADINGS = {"bid", "bids"}
_PADDING = " \t\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
_WORD = re.compile(r"""[^\s,;"']+""")
_FIRST_AND_REST = re.compile(r'[\s,;]*+("[^"]*+"|[^\s,;]*+)\s*+([,;]?)(.*)', re.DOTALL)
_CARDS_RUN_INTO_BID = re.compile(rf"\W*+[{CARD_LETTERS}]{{4,6}}[\W_]*+[0-9T]++\W*+")
_HAND_AND_BID = re.compile(rf"""{HAND.pattern}[\s,;"']++[0-9]++""")
_SPACED_FIELD = re.compile(r'"[^"]*"|\S+')


def split_bare_line(line: str) -> tuple[str, str]:
    """The hand and the bid of a line that has no header above it."""
    hand, delimiter, rest = _split_in_two(line)
    # Two numbers, the first about as long as a hand, are more likely a mistyped hand and its bid.
    mistyped = rest.isdigit() and abs(len(hand) - HAND_SIZE) <= 1
    if (
        not HAND.fullmatch(hand)
        and NUMBER.fullmatch(hand)
        and HAND.fullmatch(rest)
        and not mistyped
    ):
        raise BadLine(
            "The bid stands before the hand. Put the hand first, or add the header: bid hand"
        )
    one_number = GROUPED_DIGITS.fullmatch(rest) or (delimiter != "," and NUMBER.fullmatch(rest))
    if HAND.fullmatch(hand) and not one_number and len(_WORD.findall(rest)) > 1:
        _refuse_several_hands(line)
        raise BadLine(
            f"There are extra fields in {quoted(rest)}. Keep just the hand and the bid,"
            " or add a header that names the columns."
        )
    return hand, rest


def _refuse_several_hands(line: str) -> None:
    if len(_HAND_AND_BID.findall(line)) > 1:
        raise BadLine("There are more hands in the extra fields. Put each hand on its own line.")


def _split_in_two(line: str) -> tuple[str, str, str]:
    match = _FIRST_AND_REST.match(line)
    assert match, "every part of the pattern may be empty"
    first, delimiter, rest = match.groups()
    if NUMBER.fullmatch(number := rest.strip().rstrip(",;").strip(_PADDING)) and '"' in rest:
        # A comma inside quotes separates nothing.
        return _unquote(first), "", number
    return _unquote(first), delimiter, _unquote(rest.rstrip(_PADDING + ",;"))


def _unquote(field: str) -> str:
    return field.strip().strip(_PADDING)


@dataclass(frozen=True)
class Header:
    """A line that names the columns. No delimiter means that spaces separate them."""

    delimiter: str | None
    column_count: int
    hand_column: int
    bid_column: int

    @classmethod
    def find(cls, line: str) -> Self | None:
        if len(line) > MAX_LINE_LENGTH or "bid" not in line.lower():
            return None
        for delimiter in ("\t", ";", ",", None):
            try:
                names = [name.lower() for name in _split(line, delimiter)]
            except BadLine:
                continue
            hands = [column for column, name in enumerate(names) if name in _HAND_HEADINGS]
            bids = [column for column, name in enumerate(names) if name in _BID_HEADINGS]
            if len(hands) == len(bids) == 1:
                while not names[-1]:
                    names.pop()
                return cls(delimiter, len(names), hands[0], bids[0])
        return None

    def split(self, line: str, following: Iterator[Line]) -> tuple[str, str]:
        """The hand and the bid of a row. A quoted note may run on into the following lines."""
        fields = _split(line, self.delimiter, self._unless_hands(following))
        if len(fields) == 1 or (self.column_count == 2 and self.delimiter is None):
            # The header was typed above rows that use another separator.
            fields = _split(line, next((mark for mark in ";," if _separates(mark, line)), None))
        if any(fields[self.column_count :]):
            _refuse_several_hands(line)
            raise BadLine(
                "There are more fields than the header names. If the bid has a thousands"
                " separator, it can be read two ways: write it in digits alone."
            )
        fields += [""] * (self.column_count - len(fields))
        return fields[self.hand_column], fields[self.bid_column]

    def _unless_hands(self, following: Iterator[Line]) -> Iterator[Line]:
        """Two ditto marks are valid CSV for one long note, which would swallow a row."""
        for number, line in following:
            fields = line.split(self.delimiter)
            if len(fields) >= self.column_count and HAND.fullmatch(
                _unquote(fields[self.hand_column])
            ):
                raise BadLine(f"A quotation mark is never closed before the hand on line {number}.")
            yield number, line


def _separates(mark: str, line: str) -> bool:
    before, found, _ = line.partition(mark)
    return bool(found) and len(before.split()) == 1


def _split(line: str, delimiter: str | None, following: Iterable[Line] = ()) -> list[str]:
    if delimiter is None:
        fields = _SPACED_FIELD.findall(line)
    else:
        # Strict about a quote left open, or it would swallow the hands below it.
        is_open = line.count('"') % 2 == 1
        source = chain([line], (text for _, text in following) if is_open else ())
        try:
            fields = next(
                csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=is_open)
            )
        except csv.Error:
            raise BadLine("A quotation mark is opened and never closed.") from None
    return [_unquote(field) for field in fields]


def could_be_a_hand(line: str) -> bool:
    """Whether a line above a header may be a hand, perhaps mistyped, rather than a title."""
    words = _WORD.findall(line[:MAX_LINE_LENGTH])
    if _CARDS_RUN_INTO_BID.fullmatch(line[:MAX_LINE_LENGTH].replace("10", "T")):
        return True
    if any(HAND.fullmatch(word) for word in words):
        return True
    if len(words) < 2:
        return any(_resembles_cards(word) for word in words)
    first, *_, last = words
    if NUMBER.fullmatch(last):
        if len(words) == 2 and len(first) == HAND_SIZE and not _is_a_word(first):
            return True
        if _resembles_cards("".join(words[:-1])):
            return True
    return (_resembles_cards(first) and (len(words) == 2 or words[1].isdigit())) or (
        first.isdigit() and _resembles_cards(words[1])
    )


def _resembles_cards(word: str) -> bool:
    cards = sum(character in CARD_LETTERS for character in word)
    return 3 <= cards <= HAND_SIZE + 2 and len(word) - cards <= 2 and not _is_a_word(word)


def _is_a_word(word: str) -> bool:
    return word.isalpha() and word.istitle()
