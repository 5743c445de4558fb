"""Split a line into its hand and bid and parse them, or raise `BadLine` with the cause."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Self

from camelcards.scoring.parsed_input import MAX_TOTAL
from camelcards.scoring.parser.errors import BadLine, quoted
from camelcards.scoring.parser.lines import TextLine
from camelcards.scoring.rules import CARDS, HAND_SIZE
from camelcards.text import read_row

CARD_LETTERS = CARDS + CARDS.lower()
HAND_RE = re.compile(f"[{CARD_LETTERS}]{{{HAND_SIZE}}}")
NUMBER_RE = re.compile(r"[-+]?([0-9]++([.,][0-9]*+)?|[.,][0-9]++)([eE][-+]?[0-9]{1,3})?")
GROUPED_DIGITS = re.compile(r"\+?[1-9][0-9]{0,2}([.,'\s][0-9]{3})+([.,][0-9]{1,2})?")

_SHORT_INTEGER = re.compile("[0-9]{1,15}")

MAX_LINE_LENGTH = 10_000

_HAND_HEADINGS = {"hand", "hands", "cards"}
_BID_HEADINGS = {"bid", "bids"}
_PADDING = " \t\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
_WORD = re.compile(r"""[^\s,;"']+""")
_FIRST_AND_REST = re.compile(r'[\s,;]*+("[^"]*+"|[^\s,;]*+)\s*+([,;]?)(.*)', re.DOTALL)
_CARDS_RUN_INTO_BID = re.compile(rf"\W*+[{CARD_LETTERS}]{{4,6}}[\W_]*+[0-9T]++\W*+")
_HAND_AND_BID = re.compile(rf"""{HAND_RE.pattern}[\s,;"']++[0-9]++""")
_SPACED_FIELD = re.compile(r'"[^"]*"|\S+')


def parse_cards(field: str) -> str:
    if HAND_RE.fullmatch(field):
        return field.upper()
    if not field:
        raise BadLine("The hand is missing.")
    if "10" in field and not field.replace("10", "").strip(CARD_LETTERS):
        raise BadLine(f"{quoted(field)} has 10 in it, which is not a card: write ten as T.")
    for character in field:
        if character not in CARD_LETTERS:
            raise BadLine(
                f"{quoted(character)} in {quoted(field)} is not a card. The cards are {CARDS}."
            )
    amount = "few" if len(field) < HAND_SIZE else "many"
    raise BadLine(f"{quoted(field)} has too {amount} cards: {len(field)}, not {HAND_SIZE}.")


def parse_bid(field: str) -> int:
    if _SHORT_INTEGER.fullmatch(field):
        return int(field)
    if not field:
        raise BadLine("The bid is missing. A line is a hand and then its bid, like 32T3K 765.")
    if GROUPED_DIGITS.fullmatch(field):
        raise BadLine(
            f"The bid {quoted(field)} can be read two ways."
            " Write it in digits alone, with no thousands separator or decimal mark."
        )
    number = field.replace("\N{MINUS SIGN}", "-")
    if not NUMBER_RE.fullmatch(number):
        raise BadLine(f"The bid {quoted(field)} is not a number.")
    bid = Decimal(number.replace(",", "."))
    if bid < 0:
        raise BadLine(f"The bid {quoted(field)} is negative. A bid is 0 or more.")
    if bid > MAX_TOTAL:
        raise BadLine(f"The bid {quoted(field)} is too large: totals must stay within 2^53 - 1.")
    if bid != int(bid):
        raise BadLine(f"The bid {quoted(field)} is fractional. A bid is a whole number.")
    return int(bid)


def split_bare_line(line: str) -> tuple[str, str]:
    """Return the hand and the bid of a line that has no header above it."""
    hand, delimiter, rest = _split_in_two(line)
    # In `2345 23456`, a mistyped hand and its bid is likelier than a bid before a hand.
    mistyped = rest.isdigit() and abs(len(hand) - HAND_SIZE) <= 1
    if (
        not HAND_RE.fullmatch(hand)
        and NUMBER_RE.fullmatch(hand)
        and HAND_RE.fullmatch(rest)
        and not mistyped
    ):
        raise BadLine(
            "The bid stands before the hand. Put the hand first, or add the header: bid hand"
        )
    one_number = GROUPED_DIGITS.fullmatch(rest) or (delimiter != "," and NUMBER_RE.fullmatch(rest))
    if HAND_RE.fullmatch(hand) and not one_number and len(_WORD.findall(rest)) > 1:
        _reject_several_hands(line)
        raise BadLine(
            f"There are extra fields in {quoted(rest)}. Keep just the hand and the bid,"
            " or add a header that names the columns."
        )
    return hand, rest


def _reject_several_hands(line: str) -> None:
    if len(_HAND_AND_BID.findall(line)) > 1:
        raise BadLine("There are more hands in the extra fields. Put each hand on its own line.")


def _split_in_two(line: str) -> tuple[str, str, str]:
    match = _FIRST_AND_REST.match(line)
    assert match, "every part of the pattern may be empty"
    first, delimiter, rest = match.groups()
    if NUMBER_RE.fullmatch(number := rest.strip().rstrip(",;").strip(_PADDING)) and '"' in rest:
        # A comma inside quotes is part of the number, not a delimiter.
        return _unquote(first), "", number
    return _unquote(first), delimiter, _unquote(rest.rstrip(_PADDING + ",;"))


def _unquote(field: str) -> str:
    return field.strip().strip(_PADDING)


@dataclass(frozen=True)
class Header:
    """A header row. `delimiter` is None when spaces separate the columns."""

    delimiter: str | None
    column_count: int
    hand_column: int
    bid_column: int

    @classmethod
    def find(cls, line: str) -> Self | None:
        if len(line) > MAX_LINE_LENGTH or "bid" not in line.lower():
            return None
        # A row is no header, even if its note has the words "hand" and "bid".
        if any(map(HAND_RE.fullmatch, _WORD.findall(line))):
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

    def split(self, line: str, following: Iterator[TextLine]) -> tuple[str, str]:
        """Return a row's hand and bid. A quoted field may continue on the following lines."""
        fields = _split(line, self.delimiter, self._continuation_lines(following))
        if len(fields) == 1 or (self.column_count == 2 and self.delimiter is None):
            # The header was typed above rows that use another separator.
            fields = _split(line, next((mark for mark in ";," if _separates(mark, line)), None))
        if any(fields[self.column_count :]):
            _reject_several_hands(line)
            raise BadLine(
                "There are more fields than the header names. If the bid has a thousands"
                " separator, it can be read two ways: write it in digits alone."
            )
        fields += [""] * (self.column_count - len(fields))
        return fields[self.hand_column], fields[self.bid_column]

    def _continuation_lines(self, following: Iterator[TextLine]) -> Iterator[TextLine]:
        """Stop a quoted field from swallowing a row, as two ditto marks (") would in valid CSV."""
        for number, line in following:
            fields = line.split(self.delimiter)
            if len(fields) >= self.column_count and _is_nearly_a_hand(
                _unquote(fields[self.hand_column])
            ):
                raise BadLine(f"A quotation mark is never closed before the hand on line {number}.")
            yield number, line


def _separates(mark: str, line: str) -> bool:
    before, found, _ = line.partition(mark)
    return bool(found) and len(before.split()) == 1


def _split(line: str, delimiter: str | None, following: Iterable[TextLine] = ()) -> list[str]:
    if delimiter is None:
        fields = _SPACED_FIELD.findall(line)
    else:
        try:
            fields, _ = read_row(line, delimiter, (text for _, text in following))
        except csv.Error:
            raise BadLine("A quotation mark is opened and never closed.") from None
    return [_unquote(field) for field in fields]


def could_be_a_hand(line: str, header: Header) -> bool:
    """Say whether a line above the header may be a hand, perhaps mistyped, rather than a title."""
    return (
        len(line) > MAX_LINE_LENGTH
        or any(map(_is_nearly_a_hand, _WORD.findall(line)))
        or _fits_the_columns(line, header)
        or _resembles_a_hand_and_bid(line)
    )


def _is_nearly_a_hand(word: str) -> bool:
    """Say whether it is a hand, or is one slip away from a hand and is no ordinary word."""
    if HAND_RE.fullmatch(word):
        return True
    cards = sum(character in CARD_LETTERS for character in word)
    is_ordinary = word.isalpha() and not word.isupper()
    return abs(cards - HAND_SIZE) <= 1 and len(word) - cards <= 1 and not is_ordinary


def _fits_the_columns(line: str, header: Header) -> bool:
    """Say whether the line reads as a row of a wide table. With two columns, so would `Day 7`."""
    try:
        hand, bid = header.split(line, iter(()))
    except BadLine:
        return False
    has_cards = _resembles_cards(hand) and not hand.isdigit()
    return header.column_count > 2 and (has_cards or bool(NUMBER_RE.fullmatch(bid)))


def _resembles_a_hand_and_bid(line: str) -> bool:
    words = _WORD.findall(line)
    if _CARDS_RUN_INTO_BID.fullmatch(line.replace("10", "T")):
        return True
    if any(
        len(word) >= HAND_SIZE and _resembles_cards(word) and following.isdigit()
        for word, following in pairwise(words)
    ):
        return True
    if len(words) < 2:
        return any(_resembles_cards(word) for word in words)
    first, *_, last = words
    if NUMBER_RE.fullmatch(last):
        if len(words) == 2 and len(first) == HAND_SIZE and not _is_title_word(first):
            return True
        if _resembles_cards("".join(words[:-1])):
            return True
    return (_resembles_cards(first) and (len(words) == 2 or words[1].isdigit())) or (
        first.isdigit() and _resembles_cards(words[1])
    )


def _resembles_cards(word: str) -> bool:
    cards = sum(character in CARD_LETTERS for character in word)
    return 3 <= cards <= HAND_SIZE + 2 and len(word) - cards <= 2 and not _is_title_word(word)


def _is_title_word(word: str) -> bool:
    return word.isalpha() and word.istitle()
