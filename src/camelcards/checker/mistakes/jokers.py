"""Mistakes in what jokers make of a hand."""

from collections.abc import Callable, Iterator

from camelcards.checker.citing import type_in_words
from camelcards.checker.mistakes.types import WRONG_FATES, type_of_groups
from camelcards.checker.simulator import ABOVE_ALL, LEVEL_OF_TYPE, Mistake, Typing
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


def _others(cards: str) -> str:
    return cards.replace("J", "")


def _jokers_copy(choose: Callable[[str], str], most: int = -1) -> Typing:
    def typing(cards: str) -> HandType:
        copied = choose(cards) if _others(cards) else "J"
        return TYPE_OF_SHAPE[shape(cards.replace("J", copied, most))]

    return typing


def _commonest(cards: str) -> str:
    return max(cards, key=cards.count)


def _counted_twice(cards: str) -> HandType:
    largest, *rest = shape(cards)
    return type_of_groups(largest + cards.count("J"), *rest)


def _past_five(cards: str) -> HandType:
    return "high_card" if shape(cards)[0] + cards.count("J") > 5 else _counted_twice(cards)


def _added_to_every_group(cards: str) -> HandType:
    return type_of_groups(*(size + cards.count("J") for size in shape(_others(cards)) or [0]))


def _stepped_up(base: Typing) -> Typing:
    return lambda cards: HAND_TYPES[min(HAND_TYPES.index(base(cards)) + cards.count("J"), 6)]


def _without_jokers(cards: str) -> HandType:
    return type_of_groups(*shape(_others(cards)))


def _rule(name: str, fault: str, typing: Typing, remedy: str = _JOIN_THE_COMMONEST) -> Mistake:
    return Mistake(name, fault, remedy, joker_typing=typing)


def _j_is_picked(name: str, when: str, choose: Callable[[str], str]) -> Mistake:
    return _rule(
        f"joker_picked_as_commonest_{name}",
        f"When J itself is {when}, your jokers copy J, which changes nothing.",
        _jokers_copy(choose),
        "Leave J out when you look for the commonest card.",
    )


_TAKE_THEM_OUT = "Take the jokers out of the hand before you count the other cards."
_ALWAYS_ACE = _jokers_copy(lambda _: "A")
_WRONG_RULES = (
    _j_is_picked(
        "unless_tied",
        "the commonest card",
        lambda cards: _commonest(_others(cards) + "J" * cards.count("J")),
    ),
    _j_is_picked("if_first", "the first of the commonest cards", _commonest),
    _j_is_picked(
        "if_last", "the last of the commonest cards", lambda cards: _commonest(cards[::-1])
    ),
    _j_is_picked(
        "even_if_tied",
        "as common as any other card",
        lambda cards: _commonest("J" * cards.count("J") + _others(cards)),
    ),
    _rule(
        "jokers_counted_twice",
        "Your jokers are added to the largest group while they also count as a group of their own.",
        _counted_twice,
        _TAKE_THEM_OUT,
    ),
    *(
        _rule(
            f"jokers_counted_twice_{name}",
            "Your jokers are added to the largest group even when they are that group, so"
            f" a count can pass five. {fate}",
            typing,
            _TAKE_THEM_OUT,
        )
        for name, fate, typing in (
            ("past_five_as_high_card", "Such a hand falls through to high card.", _past_five),
            (
                "past_five_as_high_card_but_JJJJJ",
                "Such a hand, JJJJJ apart, falls through to high card.",
                lambda cards: _past_five(cards) if _others(cards) else "five_of_a_kind",
            ),
        )
    ),
    _rule(
        "joker_always_ace",
        "Your jokers always become aces, which helps only a hand whose commonest card is an ace.",
        _ALWAYS_ACE,
    ),
    Mistake(
        "joker_always_ace_in_ties_too",
        "Your jokers are replaced by aces, both for the type and in ties.",
        f"{_JOIN_THE_COMMONEST} In ties a J stays a J, the weakest card.",
        joker_typing=_ALWAYS_ACE,
        tied_cards=lambda cards: cards.replace("J", "A"),
    ),
    _rule(
        "jokers_added_to_every_group",
        "Your jokers are added to every group of cards at once.",
        _added_to_every_group,
    ),
    _rule(
        "joker_copies_highest_card",
        "Your jokers copy the highest card in the hand.",
        _jokers_copy(lambda cards: max(_others(cards), key=CARDS.index)),
    ),
    _rule(
        "joker_copies_first_card",
        "Your jokers copy the first card that is not a joker.",
        _jokers_copy(lambda cards: _others(cards)[0]),
    ),
    _rule(
        "joker_copies_rarest_card",
        "Your jokers copy the rarest of the other cards.",
        _jokers_copy(lambda cards: min(_others(cards), key=cards.count)),
    ),
    _rule(
        "only_one_joker_played",
        "Only one joker in a hand is replaced, and the rest stay J.",
        _jokers_copy(lambda cards: _commonest(_others(cards)), most=1),
    ),
    _rule(
        "joker_raises_type_one_step",
        "Each joker raises the other cards' type by one step, but a joker can skip a step: it"
        " turns one pair into three of a kind.",
        _stepped_up(_without_jokers),
    ),
    _rule(
        "joker_raises_part_1_type_one_step",
        "Each joker raises the hand's type from part 1 by one step, but a joker can skip a step,"
        " and jokers are no group of their own.",
        _stepped_up(PARTS[1].hand_type),
    ),
    _rule(
        "jokers_dropped",
        "Your jokers are taken out of the hand and never put back.",
        _without_jokers,
    ),
    _rule(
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
        joker_typing=other.hand_type,
        card_values=tuple(map(other.card_value, CARDS)),
    )
    if part == 1:
        fault, remedy = "Your J stands in for other cards.", "In part 1 it is an ordinary jack."
        yield _rule("jokers_wild_in_part_1", fault, other.hand_type, remedy)
        return
    yield from _WRONG_RULES
    for pattern in (*JOKER_PATTERNS, *PLAIN_PATTERNS):
        yield from _retypings(pattern)


def _retypings(pattern: str) -> Iterator[Mistake]:
    right = PARTS[2].hand_type(pattern.translate(str.maketrans("abcde", "23456")))
    for level, (name, fate) in WRONG_FATES.items():
        if level != LEVEL_OF_TYPE[right]:
            fault = f"Your program {fate.format(_in_words(pattern))}."
            remedy = f"Such a hand is {type_in_words(right)}"
            remedy += ", and in ties each J is the weakest card." if level == ABOVE_ALL else "."
            yield Mistake(f"{pattern}_{name}", fault, remedy, pattern_level=(pattern, level))


def _in_words(pattern: str) -> str:
    count, rest = pattern.count("J"), shape(_others(pattern))
    jokers = f"{_NUMBERS[count]} joker{'s' * (count != 1)}"
    if not rest:
        return jokers
    if count == 0:
        return f"{type_in_words(TYPE_OF_SHAPE[rest])} with {jokers}"
    alike = f"{_NUMBERS[5 - count]} {'equal' if len(rest) == 1 else 'different'} cards"
    return f"{_REST_IN_WORDS.get(rest, alike)} with {jokers}"
