"""`score` and its results: `Hand` objects for callers, and columns for bulk storage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, overload

from numpy.typing import NDArray

from camelcards.scoring.parsed_input import ParsedInput, decode_hands
from camelcards.scoring.parser import parse_input
from camelcards.scoring.parser.errors import describe_lines
from camelcards.scoring.ranking import rank
from camelcards.scoring.rules import HAND_TYPES, PARTS, HandType

_CHUNK_SIZE = 4096


@dataclass(frozen=True, slots=True)
class Placing:
    """How a hand did in one part. The weakest hand has rank 1."""

    type: HandType
    rank: int
    winnings: int


@dataclass(frozen=True, slots=True)
class JokerPlacing(Placing):
    """How a hand did in part 2, and its cards once the jokers are replaced."""

    played_as: str


@dataclass(frozen=True, slots=True)
class Hand:
    """A line of the input, with its results."""

    line: int
    cards: str
    bid: int
    part1: Placing
    part2: JokerPlacing


class HandColumns(NamedTuple):
    """The stored fields of the hands, in the order of `build_hand`'s arguments."""

    line: NDArray[Any]
    cards: NDArray[Any]
    bid: NDArray[Any]
    part1_type: NDArray[Any]
    part1_rank: NDArray[Any]
    part2_type: NDArray[Any]
    part2_rank: NDArray[Any]

    def rows(self, span: slice) -> Iterator[tuple[Any, ...]]:
        """Return some of the hands, as plain Python values."""
        lines, cards, *numbers = (column[span].tolist() for column in self)
        return zip(lines, map(bytes.decode, cards), *numbers, strict=True)


def build_hand(
    line: int, cards: str, bid: int, type1: int, rank1: int, type2: int, rank2: int
) -> Hand:
    part1 = Placing(HAND_TYPES[type1], rank1, rank1 * bid)
    part2 = JokerPlacing(HAND_TYPES[type2], rank2, rank2 * bid, PARTS[2].played_as(cards))
    return Hand(line, cards, bid, part1, part2)


class RankedHands(Sequence[Hand]):
    """An input ranked in both parts. `Hand` objects are built lazily, since they are slow."""

    def __init__(self, parsed: ParsedInput) -> None:
        self._parsed = parsed
        self.part1 = rank(parsed, 1)
        self.part2 = rank(parsed, 2)

    def warnings(self) -> list[str]:
        warnings = list(self._parsed.warnings)
        repeats = self.part1.strengths[1:] == self.part1.strengths[:-1]
        if repeats.any():
            lines = self._parsed.lines[self.part1.order[1:][repeats]]
            lines.sort()
            warnings.append(
                f"An earlier hand is repeated on {describe_lines(lines[:5].tolist(), len(lines))}."
                " The earlier line takes the lower rank."
            )
        return warnings

    @cached_property
    def columns(self) -> HandColumns:
        return HandColumns(
            line=self._parsed.lines,
            cards=decode_hands(self._parsed.codes),
            bid=self._parsed.bids,
            part1_type=self.part1.types(),
            part1_rank=self.part1.ranks(),
            part2_type=self.part2.types(),
            part2_rank=self.part2.ranks(),
        )

    def __len__(self) -> int:
        return len(self._parsed)

    @overload
    def __getitem__(self, index: int) -> Hand: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hand]: ...
    def __getitem__(self, index: int | slice) -> Hand | list[Hand]:
        if isinstance(index, slice):
            return [build_hand(*row) for row in self.columns.rows(index)]
        position = range(len(self))[index]
        return self[position : position + 1][0]

    def __iter__(self) -> Iterator[Hand]:
        for start in range(0, len(self), _CHUNK_SIZE):
            yield from self[start : start + _CHUNK_SIZE]


@dataclass(frozen=True, eq=False)
class Scores:
    """Both answers, and every hand's results in the order of the file."""

    part1: int
    part2: int
    warnings: list[str]
    hands: Sequence[Hand] = field(repr=False)


def score(text_or_bytes: str | bytes) -> Scores:
    """Score the contents of an input file. Raises `InvalidInput` if it cannot be read."""
    hands = RankedHands(parse_input(text_or_bytes))
    return Scores(hands.part1.total, hands.part2.total, hands.warnings(), hands)
