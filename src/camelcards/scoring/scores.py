"""The library's front door."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from camelcards.scoring.hands import Hand, RankedHands
from camelcards.scoring.reading import read_deal


@dataclass(frozen=True, eq=False)
class Scores:
    """Both answers, and every hand's results in the order of the file."""

    part1: int
    part2: int
    warnings: list[str]
    hands: Sequence[Hand] = field(repr=False)


def score(text_or_bytes: str | bytes) -> Scores:
    """Score the contents of an input file. Raises `InvalidInput` if it cannot be read."""
    hands = RankedHands(read_deal(text_or_bytes))
    return Scores(hands.part1.total, hands.part2.total, hands.warnings(), hands)
