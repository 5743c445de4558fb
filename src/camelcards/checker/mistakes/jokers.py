"""Mistakes in how jokers change the type of a hand."""

from collections.abc import Callable, Iterator

from camelcards.checker.evidence import describe_type
from camelcards.checker.mistakes.types import WRONG_LEVELS, type_of_groups
from camelcards.checker.simulator import ABOVE_ALL, LEVEL_OF_TYPE, Classifier, Mistake
from camelcards.scoring.rules import (
    CARDS,
    HAND_TYPES,
    JOKER_PATTERNS,
    PARTS,
    PLAIN_PATTERNS,
    TYPE_OF_SHAPE,
    HandType,
    shape,
)

_REST_IN_WORDS = {
    (2, 2): "two pair",
    (3, 1): "three of a kind and another card",
    (2, 1, 1): "a pair and two other cards",
    (2, 1): "a pair and another card",
    (1,): "one other card",
}
_NUMBERS = ("no", "one", "two", "three", "four", "five")
_JOIN_THE_COMMONEST = "All jokers should join the commonest of the other cards."
_REMOVE_JOKERS_FIRST = "Take the jokers out of the hand before you count the other cards."


def _others(cards: str) -> str:
    return cards.replace("J", "")


def _jokers_copy(choose: Callable[[str], str], most: int = -1) -> Classifier:
    def classify(cards: str) -> HandType:
        copied = choose(cards) if _others(cards) else "J"
        return TYPE_OF_SHAPE[shape(cards.replace("J", copied, most))]

    return classify


def _commonest(cards: str) -> str:
    return max(cards, key=cards.count)


def _counted_twice(cards: str) -> HandType:
    largest, *rest = shape(cards)
    return type_of_groups(largest + cards.count("J"), *rest)


def _past_five(cards: str) -> HandType:
    return "high_card" if shape(cards)[0] + cards.count("J") > 5 else _counted_twice(cards)


def _added_to_every_group(cards: str) -> HandType:
    return type_of_groups(*(size + cards.count("J") for size in shape(_others(cards)) or [0]))


def _stepped_up(base: Classifier) -> Classifier:
    return lambda cards: HAND_TYPES[min(HAND_TYPES.index(base(cards)) + cards.count("J"), 6)]


def _without_jokers(cards: str) -> HandType:
    return type_of_groups(*shape(_others(cards)))


def _mistake(
    name: str, description: str, classify: Classifier, remedy: str = _JOIN_THE_COMMONEST
) -> Mistake:
    return Mistake(name, description, remedy, classify_jokers=classify)


def _copies_joker(name: str, when: str, choose: Callable[[str], str]) -> Mistake:
    return _mistake(
        f"joker_picked_as_commonest_{name}",
        f"When J itself is {when}, your jokers copy J, which changes nothing.",
        _jokers_copy(choose),
        "Leave J out when you look for the commonest card.",
    )


def _count_overflows(name: str, which_hands: str, classify: Classifier) -> Mistake:
    description = (
        "Your jokers are added to the largest group even when they are that group, so"
        f" a count can pass five. {which_hands} falls through to high card."
    )
    return _mistake(f"jokers_counted_twice_{name}", description, classify, _REMOVE_JOKERS_FIRST)


_ALWAYS_ACE = _jokers_copy(lambda _: "A")
_WRONG_JOKER_RULES = (
    _copies_joker(
        "unless_tied",
        "the commonest card",
        lambda cards: _commonest(_others(cards) + "J" * cards.count("J")),
    ),
    _copies_joker("if_first", "the first of the commonest cards", _commonest),
    _copies_joker(
        "if_last", "the last of the commonest cards", lambda cards: _commonest(cards[::-1])
    ),
    _copies_joker(
        "even_if_tied",
        "as common as any other card",
        lambda cards: _commonest("J" * cards.count("J") + _others(cards)),
    ),
    _mistake(
        "jokers_counted_twice",
        "Your jokers are added to the largest group while they also count as a group of their own.",
        _counted_twice,
        _REMOVE_JOKERS_FIRST,
    ),
    _count_overflows("past_five_as_high_card", "Such a hand", _past_five),
    _count_overflows(
        "past_five_as_high_card_but_JJJJJ",
        "Such a hand, JJJJJ apart,",
        lambda cards: _past_five(cards) if _others(cards) else "five_of_a_kind",
    ),
    _mistake(
        "joker_always_ace",
        "Your jokers always become aces, which helps only a hand whose commonest card is an ace.",
        _ALWAYS_ACE,
    ),
    Mistake(
        "joker_always_ace_in_ties_too",
        "Your jokers are replaced by aces, both for the type and in ties.",
        f"{_JOIN_THE_COMMONEST} In ties a J stays a J, the weakest card.",
        classify_jokers=_ALWAYS_ACE,
        rewrite_for_ties=lambda cards: cards.replace("J", "A"),
    ),
    _mistake(
        "jokers_added_to_every_group",
        "Your jokers are added to every group of cards at once.",
        _added_to_every_group,
    ),
    _mistake(
        "joker_copies_highest_card",
        "Your jokers copy the highest card in the hand.",
        _jokers_copy(lambda cards: max(_others(cards), key=CARDS.index)),
    ),
    _mistake(
        "joker_copies_first_card",
        "Your jokers copy the first card that is not a joker.",
        _jokers_copy(lambda cards: _others(cards)[0]),
    ),
    _mistake(
        "joker_copies_rarest_card",
        "Your jokers copy the rarest of the other cards.",
        _jokers_copy(lambda cards: min(_others(cards), key=cards.count)),
    ),
    _mistake(
        "only_one_joker_played",
        "Only one joker in a hand is replaced, and the rest stay J.",
        _jokers_copy(lambda cards: _commonest(_others(cards)), most=1),
    ),
    _mistake(
        "joker_raises_type_one_step",
        "Each joker raises the other cards' type by one step, but a joker can skip a step: it"
        " turns one pair into three of a kind.",
        _stepped_up(_without_jokers),
    ),
    _mistake(
        "joker_raises_part_1_type_one_step",
        "Each joker raises the hand's type from part 1 by one step, but a joker can skip a step,"
        " and jokers are no group of their own.",
        _stepped_up(PARTS[1].hand_type),
    ),
    _mistake(
        "jokers_dropped",
        "Your jokers are taken out of the hand and never put back.",
        _without_jokers,
    ),
    _mistake(
        "jokers_not_wild",
        "J is weakest in your ties, but never stands in for another card.",
        PARTS[1].hand_type,
    ),
)


def mistakes(part: int) -> Iterator[Mistake]:
    other = PARTS[3 - part]
    yield Mistake(
        "other_parts_total",
        f"This is the total under the rules of part {3 - part}.",
        "J is a joker in part 2 only.",
        classify_jokers=other.hand_type,
        card_values=tuple(map(other.card_value, CARDS)),
    )
    if part == 1:
        description = "Your J stands in for other cards."
        remedy = "In part 1 it is an ordinary jack."
        yield _mistake("jokers_wild_in_part_1", description, other.hand_type, remedy)
        return
    yield from _WRONG_JOKER_RULES
    for pattern in (*JOKER_PATTERNS, *PLAIN_PATTERNS):
        yield from _pattern_mistakes(pattern)


def _pattern_mistakes(pattern: str) -> Iterator[Mistake]:
    right = PARTS[2].hand_type(pattern.translate(str.maketrans("abcde", "23456")))
    for level, (name, outcome) in WRONG_LEVELS.items():
        if level != LEVEL_OF_TYPE[right]:
            description = f"Your program {outcome.format(_describe_pattern(pattern))}."
            remedy = f"Such a hand is {describe_type(right)}"
            remedy += ", and in ties each J is the weakest card." if level == ABOVE_ALL else "."
            yield Mistake(f"{pattern}_{name}", description, remedy, pattern_level=(pattern, level))


def _describe_pattern(pattern: str) -> str:
    count, rest = pattern.count("J"), shape(_others(pattern))
    jokers = f"{_NUMBERS[count]} joker{'s' * (count != 1)}"
    if not rest:
        return jokers
    if count == 0:
        return f"{describe_type(TYPE_OF_SHAPE[rest])} with {jokers}"
    alike = f"{_NUMBERS[5 - count]} {'equal' if len(rest) == 1 else 'different'} cards"
    return f"{_REST_IN_WORDS.get(rest, alike)} with {jokers}"
