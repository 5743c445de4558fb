"""Mistakes in ordering two hands of one type."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np

from camelcards.checker.simulator import Mistake, TieBreak, pack_values
from camelcards.scoring.parsed_input import IntArray
from camelcards.scoring.rules import CARDS, PARTS

_AS_DEALT = "Compare the cards one by one as dealt, from the left."
_JOKER_IS_WEAKEST = "In part 2 a J is always the weakest card in a tie, below 2."


def _values(weakest_first: str, **replaced: int) -> tuple[int, ...]:
    return tuple(replaced.get(card, weakest_first.index(card)) for card in CARDS)


def _high_to_low(values: IntArray) -> IntArray:
    return pack_values(np.sort(values)[:, ::-1])


def _low_to_high(values: IntArray) -> IntArray:
    return pack_values(np.sort(values))


def _as_poker(values: IntArray) -> IntArray:
    group_sizes = (values[:, :, None] == values[:, None, :]).sum(axis=2)
    return pack_values(np.sort(group_sizes * 16 + values)[:, ::-1] % 16)


def _first_cards(count: int, values: IntArray) -> IntArray:
    return pack_values(values[:, :count])


def _joined_as_number(values: IntArray) -> IntArray:
    joined = np.zeros(len(values), np.int64)
    for column in values.T:
        joined = joined * np.where(column < 10, 10, 100) + column
    return joined


def _joined_as_text(values: IntArray) -> IntArray:
    # Text compares as numbers do once they are padded on the right to one length.
    padding: IntArray = 10 ** (values < 10).sum(axis=1)
    return _joined_as_number(values) * padding


def _played_as_first_commonest(cards: str) -> str:
    return cards.replace("J", max(cards.replace("J", "") or "J", key=cards.count))


def _played_as_last_commonest(cards: str) -> str:
    return _played_as_first_commonest(cards[::-1])[::-1]


def _played_as_lowest_commonest(cards: str) -> str:
    others = sorted(cards.replace("J", "") or "2", key=CARDS.index)
    return cards.replace("J", max(others, key=cards.count))


def _ties(name: str, description: str, tie_break: TieBreak) -> Mistake:
    return Mistake(f"ties_{name}", description, _AS_DEALT, tie_break=tie_break)


_WRONG_TIE_BREAKS = (
    _ties("as_poker", "Your ties go as in poker, largest group first.", _as_poker),
    _ties("by_sorted_cards", "Your cards are sorted high to low before ties.", _high_to_low),
    _ties(
        "by_cards_sorted_upwards", "Your cards are sorted low to high before ties.", _low_to_high
    ),
    _ties("by_highest_card", "Your ties go by the highest card.", lambda v: v.max(axis=1)),
    _ties("by_sum_of_cards", "Your ties go by the sum of the cards.", lambda v: v.sum(axis=1)),
    _ties("from_the_right", "Your ties start at the last card.", lambda v: pack_values(v[:, ::-1])),
    _ties("reversed", "Within a type, your weaker hand wins.", lambda v: -pack_values(v)),
    _ties("not_broken", "Hands of one type stay in the file's order.", partial(_first_cards, 0)),
    *(
        _ties(f"stop_after_card_{n}", f"Your ties stop after card {n}.", partial(_first_cards, n))
        for n in range(1, 5)
    ),
)
_JOKER_VALUES = (
    Mistake(
        "joker_ties_as_jack",
        "Your J still ranks as a jack in ties, between T and Q.",
        _JOKER_IS_WEAKEST,
        card_values=_values(CARDS),
    ),
    Mistake(
        "joker_ties_as_played_card",
        "In ties, your J takes the value of the card that it stands for.",
        _JOKER_IS_WEAKEST,
        rewrite_for_ties=PARTS[2].played_as,
    ),
    Mistake(
        "joker_ties_as_first_commonest_card",
        "In ties, your J takes the value of the first commonest card.",
        _JOKER_IS_WEAKEST,
        rewrite_for_ties=_played_as_first_commonest,
    ),
    Mistake(
        "joker_ties_highest",
        "Your J is the strongest card in ties.",
        _JOKER_IS_WEAKEST,
        card_values=_values("23456789TQKAJ"),
    ),
)


def mistakes(part: int) -> Iterator[Mistake]:
    if part == 2:
        yield from _JOKER_VALUES
        yield from _ties_on_the_played_hand()
    yield from _WRONG_TIE_BREAKS
    yield from _wrong_card_orders(PARTS[part].cards_weakest_first)
    yield from _packed_values(part)


def _ties_on_the_played_hand() -> Iterator[Mistake]:
    """Programs differ in which of the commonest cards a joker copies, and in what JJJJJ becomes."""
    plays: dict[str, Callable[[str], str]] = {
        "": PARTS[2].played_as,
        "_JJJJJ_kept": lambda cards: cards if cards == "JJJJJ" else PARTS[2].played_as(cards),
        "_first_commonest": _played_as_first_commonest,
        "_first_commonest_JJJJJ_aces": lambda cards: _played_as_first_commonest(cards).replace(
            "J", "A"
        ),
        "_last_commonest": _played_as_last_commonest,
        "_lowest_commonest": _played_as_lowest_commonest,
    }
    arrangements: dict[str, tuple[str, TieBreak]] = {
        "": ("", pack_values),
        "_sorted": (" and its cards sorted high to low", _high_to_low),
        "_sorted_upwards": (" and its cards sorted low to high", _low_to_high),
        "_as_poker": (" and its largest group first", _as_poker),
    }
    for (choice, play), (suffix, (how, tie_break)) in product(plays.items(), arrangements.items()):
        # Without sorting, these two would duplicate entries of `_JOKER_VALUES`.
        if suffix or choice not in ("", "_first_commonest"):
            yield Mistake(
                f"ties_on_played_hand{choice}{suffix}",
                f"Your ties are decided on the hand with its jokers replaced{how}.",
                "Replace jokers only to find the type, and keep the hand as dealt for ties."
                f" {_JOKER_IS_WEAKEST}",
                rewrite_for_ties=play,
                tie_break=tie_break,
            )


def _wrong_card_orders(right: str) -> Iterator[Mistake]:
    def wrong_order(name: str, description: str, values: tuple[int, ...]) -> Mistake:
        remedy = f"From weakest to strongest, the cards are {' '.join(right)}."
        return Mistake(name, description, remedy, card_values=values)

    in_ascii = "".join(sorted(right))
    description = "Your cards are compared as text, so the letters rank in alphabetical order."
    yield wrong_order("ties_in_ascii_order", description, _values(in_ascii))
    if right.startswith("J"):
        yield wrong_order("ties_in_ascii_order_but_J", description, _values("J23456789AKQT"))
    digits_last = right.replace("23456789", "") + "23456789"
    description = (
        "Your digits beat your letters, as when a character's code is taken for its value."
    )
    yield wrong_order("digits_above_letters", description, _values(digits_last))
    all_alike = _values(right, **dict.fromkeys("23456789", right.index("2")))
    yield wrong_order("digits_all_equal", "Your 2 to 9 all have the same value.", all_alike)
    backwards = right.replace("23456789", "98765432")
    yield wrong_order("digits_reversed", "Your 2 to 9 run backwards.", _values(backwards))
    description = "Your T is as strong as an A, as when T is renamed to A before A is renamed."
    yield wrong_order("T_ties_as_A", description, _values(right, T=right.index("A")))
    for low, high in pairwise(right):
        swapped = _values(right.replace(low + high, high + low))
        yield wrong_order(f"{low}_above_{high}", f"Your {low} beats your {high}.", swapped)
        equal = _values(right, **{low: right.index(high)})
        yield wrong_order(f"{low}_equals_{high}", f"Your {low} and {high} are equal.", equal)
    for card in right[2:]:
        description = (
            f"Your {card} is the weakest card, as when it is missing from a list of values."
        )
        yield wrong_order(
            f"{card}_ties_lowest", description, _values(card + right.replace(card, ""))
        )


def _packed_values(part: int) -> Iterator[Mistake]:
    """Build the mistakes that pack a hand into a number, where a high card carries over."""
    face_values = {"": tuple(PARTS[part].card_value(card) + 3 - part for card in CARDS)}
    if part == 2:
        # Programs that keep Q, K and A at 12, 13 and 14.
        for joker in (0, 1):
            face_values[f"_with_joker_{joker}"] = _values(f"..{CARDS}", J=joker)
    remedy = "Compare the five values as a list, or pack them in base 15 or more."
    for suffix, values in face_values.items():
        for base in (10, 11, 12, 13, 14):
            if base <= max(values) - min(values):
                yield Mistake(
                    f"cards_packed_in_base_{base}{suffix}",
                    f"Your cards are packed into one number in base {base}, so a high card"
                    " outweighs the one before it.",
                    remedy,
                    card_values=values,
                    tie_break=partial(pack_values, base=base),
                )
        for form, join in (("text", _joined_as_text), ("number", _joined_as_number)):
            yield Mistake(
                f"values_joined_as_{form}{suffix}",
                f"Your card values are joined and compared as {'a ' * (form == 'number')}{form},"
                " though some have one digit and some two.",
                remedy,
                card_values=values,
                tie_break=join,
            )
