"""Print hands. There may be a million, so they are never all held at once."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from camelcards import Hand

_ROW = "{:>7}  {:5}  {:>8}  {:15}  {:>7}  {:15}  {:>7}  {}"


def print_hands(hands: Iterable[Hand]) -> None:
    print(_ROW.format("Line", "Cards", "Bid", "Part 1", "Rank", "Part 2", "Rank", "Played as"))
    for hand in hands:
        first, second = hand.part1, hand.part2
        print(
            _ROW.format(
                *(hand.line, hand.cards, hand.bid),
                *(first.type.replace("_", " "), first.rank),
                *(second.type.replace("_", " "), second.rank),
                second.played_as if second.played_as != hand.cards else "",
            ).rstrip()
        )


def print_json_with_hands(document: Mapping[str, object], hands: Iterable[Hand]) -> None:
    """Print the document with a last member `hands`, one hand to a line."""
    print(json.dumps(document, indent=2).removesuffix("\n}"), end=',\n  "hands": [')
    encoder = json.JSONEncoder(default=_members)
    for index, hand in enumerate(hands):
        print("," * bool(index), encoder.encode(hand), sep="\n    ", end="")
    print("\n  ]\n}")


def _members(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in fields(value)}
