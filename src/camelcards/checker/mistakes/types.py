"""Mistakes in classifying hands by type, and in ordering the types."""

from collections.abc import Callable, Iterator
from itertools import combinations, groupby

from camelcards.checker.evidence import describe_type
from camelcards.checker.simulator import (
    ABOVE_ALL,
    BELOW_ALL,
    LEFT_OUT,
    LEVEL_OF_TYPE,
    Classifier,
    Mistake,
)
from camelcards.scoring.rules import CARDS, HAND_TYPES, TYPE_OF_SHAPE, HandType, shape

# For each level that a program may wrongly give a hand: the id's suffix and the message's text.
WRONG_LEVELS = {
    **{
        level: (f"as_{hand_type}", f"counts {{}} as {describe_type(hand_type)}")
        for hand_type, level in LEVEL_OF_TYPE.items()
    },
    BELOW_ALL: ("below_all", "finds no type for {}, and ranks it below every other hand"),
    ABOVE_ALL: ("above_all", "ranks {} above every other hand"),
    LEFT_OUT: ("left_out", "leaves {} out of the ranking"),
}
_HIGH, _PAIR, _TWO_PAIR, _THREE, _FULL_HOUSE, _FOUR, _FIVE = LEVEL_OF_TYPE.values()
_COUNT_FIRST = "Count every card first, and then look at the two largest counts."
_TYPES_IN_ORDER = (
    f"From weakest to strongest, the types are {', '.join(HAND_TYPES).replace('_', ' ')}."
)


def type_of_groups(largest: int = 0, second: int = 0, *_: int) -> HandType:
    """Return the type that a solver gives to these group sizes, which need not add up to five."""
    if largest >= 4:
        return "five_of_a_kind" if largest >= 5 else "four_of_a_kind"
    if largest == 3:
        return "full_house" if second >= 2 else "three_of_a_kind"
    return "high_card" if largest < 2 else "two_pair" if second == 2 else "one_pair"


def _full_house_missed(is_missed: Callable[[str, str, str], bool]) -> Classifier:
    def classify(cards: str) -> HandType:
        hand_type = TYPE_OF_SHAPE[shape(cards)]
        if hand_type != "full_house":
            return hand_type
        pair, three = sorted(set(cards), key=cards.count)
        return "three_of_a_kind" if is_missed(cards, pair, three) else hand_type

    return classify


def _type_from_adjacent_cards(cards: str) -> HandType:
    return type_of_groups(*sorted((len([*run]) for _, run in groupby(cards)), reverse=True))


def _counting_only(counted: Callable[[str], str]) -> Classifier:
    return lambda cards: type_of_groups(*shape(counted(cards)))


_FULL_HOUSE_MISSED_WHEN: dict[str, Callable[[str, str, str], bool]] = {
    "is lower": lambda _, pair, three: CARDS.index(pair) < CARDS.index(three),
    "is higher": lambda _, pair, three: CARDS.index(pair) > CARDS.index(three),
    "comes first": lambda cards, pair, _: cards[0] == pair,
    "comes second": lambda cards, _, three: cards[0] == three,
}
_WRONG_ALGORITHMS = (
    Mistake(
        "type_from_largest_group",
        "Only the largest group decides your type, so two pair is taken for one pair, and a full"
        " house for three of a kind.",
        _COUNT_FIRST,
        levels={_TWO_PAIR: _PAIR, _FULL_HOUSE: _THREE},
    ),
    Mistake(
        "type_from_distinct_cards",
        "Only the number of different cards decides your type, which cannot tell two pair from"
        " three of a kind, or a full house from four of a kind.",
        _COUNT_FIRST,
        levels={_TWO_PAIR: _THREE, _FULL_HOUSE: _FOUR},
    ),
    Mistake(
        "only_neighbours_match",
        "Equal cards count only when they lie side by side.",
        _COUNT_FIRST,
        classify=_type_from_adjacent_cards,
    ),
    Mistake(
        "last_card_not_counted",
        "The loop that counts a hand's cards stops before the fifth.",
        "Count all five cards.",
        classify=_counting_only(lambda cards: cards[:-1]),
    ),
    Mistake(
        "first_card_not_counted",
        "The loop that counts a hand's cards starts at the second.",
        "Count all five cards.",
        classify=_counting_only(lambda cards: cards[1:]),
    ),
    Mistake(
        "last_group_not_counted",
        "Your program sorts a hand's letters and counts runs, but never records the last run.",
        "Record the run in hand once more after the loop.",
        classify=_counting_only(lambda cards: cards.replace(max(cards), "")),
    ),
    Mistake(
        "types_reversed",
        "Your types are sorted strongest first, while ties within a type go weakest first.",
        _TYPES_IN_ORDER,
        levels={level: _FIVE + _HIGH - level for level in LEVEL_OF_TYPE.values()},
    ),
    Mistake(
        "types_ignored",
        "Your hands are sorted by their cards alone.",
        "Compare the types first.",
        levels=dict.fromkeys(LEVEL_OF_TYPE.values(), _HIGH),
    ),
)


def mistakes() -> Iterator[Mistake]:
    for hand_type, right in LEVEL_OF_TYPE.items():
        for level, (name, outcome) in WRONG_LEVELS.items():
            if level != right:
                description = f"Your program {outcome.format(describe_type(hand_type))}."
                remedy = f"{_COUNT_FIRST} {_TYPES_IN_ORDER}"
                yield Mistake(f"{hand_type}_{name}", description, remedy, levels={right: level})
    for (weak, low), (strong, high) in combinations(LEVEL_OF_TYPE.items(), 2):
        yield Mistake(
            f"{weak}_and_{strong}_swapped",
            f"Your program has {describe_type(weak)} and {describe_type(strong)} in each other's"
            " places.",
            _TYPES_IN_ORDER,
            levels={low: high, high: low},
        )
    for when, is_missed in _FULL_HOUSE_MISSED_WHEN.items():
        yield Mistake(
            f"full_house_missed_when_pair_{when.replace(' ', '_')}",
            f"Your program takes a full house for three of a kind when its pair {when}.",
            _COUNT_FIRST,
            classify=_full_house_missed(is_missed),
        )
    yield from _WRONG_ALGORITHMS
