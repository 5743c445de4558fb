"""Solvers with each bug of the catalogue. They share no code with it, so they can test it."""

import re
from collections import Counter
from functools import cache
from itertools import groupby

from camelcards.checker.debug.trials import ProgramRun
from tests.support import naive

TYPES = list(naive.TYPES.values())
ORDERS = {1: "23456789TJQKA", 2: "J23456789TQKA"}
LEVELS = {f"as_{name}": level for level, name in enumerate(TYPES)}
LEVELS |= {"below_all": -1, "above_all": 7, "left_out": None}


def counts(cards):
    return sorted(map(cards.count, set(cards)), reverse=True)


def level(groups):
    first, second, *_ = [*groups, 0, 0]
    if first > 3:
        return 6 if first > 4 else 5
    return {3: 3, 2: 1}.get(first, 0) + (first > 1 and second > 1)


def replace_jokers(cards, key=None):
    key = key or (lambda card: (cards.count(card), ORDERS[1].index(card)))
    return cards.replace("J", max(cards.replace("J", "") or "A", key=key))


@cache
def played_hand_and_level(cards, part):
    played = replace_jokers(cards) if part == 2 else cards
    return played, level(counts(played))


def level_if_jokers_become(card, cards, most=5):
    return level(counts(cards.replace("J", card, most)))


def without_jokers(cards):
    return cards.replace("J", "")


@cache
def pattern_of(cards):
    groups = zip("abcde", counts(without_jokers(cards)), strict=False)
    return "".join(letter * size for letter, size in groups) + "J" * cards.count("J")


def most_common(cards):
    return Counter(cards).most_common(1)[0][0]


def counted_twice(cards):
    groups = counts(cards)
    groups[0] += cards.count("J")
    return level(groups)


JOKER_BUGS = {
    "joker_picked_as_commonest_unless_tied": lambda c: level_if_jokers_become(
        max(c, key=lambda card: (c.count(card), card != "J")), c
    ),
    "joker_picked_as_commonest_even_if_tied": lambda c: level_if_jokers_become(
        max(c, key=lambda card: (c.count(card), card == "J")), c
    ),
    "joker_picked_as_commonest_if_first": lambda c: level_if_jokers_become(most_common(c), c),
    "joker_picked_as_commonest_if_last": lambda c: level_if_jokers_become(
        sorted(c, key=c.count)[-1], c
    ),
    "jokers_counted_twice": counted_twice,
    "jokers_counted_twice_past_five_as_high_card": lambda c: (
        0 if c.count("J") > 2 else counted_twice(c)
    ),
    "jokers_counted_twice_past_five_as_high_card_but_JJJJJ": lambda c: (
        0 if c.count("J") in (3, 4) else counted_twice(c)
    ),
    "joker_always_ace": lambda c: level_if_jokers_become("A", c),
    "joker_always_ace_in_ties_too": lambda c: level_if_jokers_become("A", c),
    "jokers_added_to_every_group": lambda c: level(
        [size + c.count("J") for size in counts(without_jokers(c)) or [0]]
    ),
    "joker_copies_highest_card": lambda c: level(counts(replace_jokers(c, ORDERS[1].index))),
    "joker_copies_first_card": lambda c: level_if_jokers_become((without_jokers(c) + "A")[0], c),
    "joker_copies_rarest_card": lambda c: level(counts(replace_jokers(c, lambda x: -c.count(x)))),
    "only_one_joker_played": lambda c: level_if_jokers_become(
        most_common(without_jokers(c) or "J"), c, 1
    ),
    "joker_raises_type_one_step": lambda c: min(level(counts(without_jokers(c))) + c.count("J"), 6),
    "joker_raises_part_1_type_one_step": lambda c: min(level(counts(c)) + c.count("J"), 6),
    "jokers_dropped": lambda c: level(counts(without_jokers(c))),
    "jokers_not_wild": lambda c: level(counts(c)),
    "jokers_wild_in_part_1": lambda c: level(counts(replace_jokers(c))),
}


def misses_full_house(when):
    def classify(cards):
        if counts(cards) != [3, 2]:
            return level(counts(cards))
        (three, _), (pair, _) = Counter(cards).most_common()
        order = ORDERS[1] if when.startswith("is") else cards
        return (
            3
            if (order.index(pair) < order.index(three)) == when.endswith(("lower", "first"))
            else 4
        )

    return classify


TYPE_BUGS = {
    "type_from_largest_group": lambda c: counts(c)[0],
    "type_from_distinct_cards": lambda c: -len(set(c)),
    "only_neighbours_match": lambda c: level(sorted(len(list(g)) for _, g in groupby(c))[::-1]),
    "last_card_not_counted": lambda c: level(counts(c[:4])),
    "first_card_not_counted": lambda c: level(counts(c[1:])),
    "last_group_not_counted": lambda c: level(
        sorted([len(list(group)) for _, group in groupby(sorted(c))][:-1], reverse=True)
    ),
    "types_reversed": lambda c: -level(counts(c)),
    "types_ignored": lambda c: 0,
    **{
        f"full_house_missed_when_pair_{when}": misses_full_house(when)
        for when in ("is_lower", "is_higher", "comes_first", "comes_second")
    },
}
TIE_BUGS = {
    "ties_as_poker": lambda v: sorted(v, key=lambda x: (v.count(x), x), reverse=True),
    "ties_by_sorted_cards": lambda v: sorted(v, reverse=True),
    "ties_by_cards_sorted_upwards": sorted,
    "ties_by_highest_card": max,
    "ties_by_sum_of_cards": sum,
    "ties_from_the_right": lambda v: v[::-1],
    "ties_reversed": lambda v: [-x for x in v],
    "ties_not_broken": lambda v: 0,
    **{f"ties_stop_after_card_{n}": lambda v, n=n: v[:n] for n in range(1, 5)},
}
PLAYS = {
    "": replace_jokers,
    "_JJJJJ_kept": lambda c: replace_jokers(c) if without_jokers(c) else c,
    "_first_commonest": lambda c: c.replace("J", most_common(without_jokers(c) or "J")),
    "_first_commonest_JJJJJ_aces": lambda c: c.replace("J", most_common(without_jokers(c) or "A")),
    "_last_commonest": lambda c: c.replace("J", sorted(without_jokers(c) or "J", key=c.count)[-1]),
    "_lowest_commonest": lambda c: (
        replace_jokers(c, lambda x: (c.count(x), -ORDERS[1].index(x)))
        if without_jokers(c)
        else "22222"
    ),
}
ARRANGEMENTS = {
    "": list,
    "_sorted": TIE_BUGS["ties_by_sorted_cards"],
    "_sorted_upwards": sorted,
    "_as_poker": TIE_BUGS["ties_as_poker"],
}
VALUE_BUGS = {
    "joker_ties_as_jack": lambda card, order: ORDERS[1].index(card),
    "joker_ties_highest": lambda card, order: 99 if card == "J" else order.index(card),
    "ties_in_ascii_order": lambda card, order: ord(card),
    "ties_in_ascii_order_but_J": lambda card, order: ord(card.replace("J", "1")),
    "digits_above_letters": lambda card, order: ord(card) if card.isdigit() else order.index(card),
    "digits_all_equal": lambda card, order: order.index("5" if card.isdigit() else card),
    "digits_reversed": lambda card, order: order.index(
        str(11 - int(card)) if card.isdigit() else card
    ),
    "T_ties_as_A": lambda card, order: order.index(card.replace("T", "A")),
}
SWAPPED_TYPES = f"({'|'.join(TYPES)})_and_(.*)_swapped"
WRONG_LEVEL = re.compile(f"(.*?)_({'|'.join(LEVELS)})")
TIES_ON_PLAYED_HAND = f"ties_on_played_hand(.*?)({'|'.join(ARRANGEMENTS)})"


class Solver:
    """A solver that is right except for the given bugs. An unknown bug is an error."""

    def __init__(self, part, *bugs):
        self.part, self.bugs, self.used = part, bugs, set()
        # Cached, because `debug` scores the same hands up to 200 times.
        self.has, self.level, self.tie_key = map(cache, (self.has, self.level, self.tie_key))

    def has(self, pattern):
        for bug in self.bugs:
            if found := re.fullmatch(pattern, bug):
                self.used.add(bug)
                return found
        return None

    def one_of(self, table):
        for bug in self.bugs:
            if bug in table:
                self.used.add(bug)
                return table[bug]
        return None

    def level(self, cards, part):
        played, right = played_hand_and_level(cards, part)
        result = right
        if bug := self.one_of(TYPE_BUGS):
            result = bug(played)
        if bug := self.one_of(JOKER_BUGS):
            result = bug(cards)
        if found := self.has(SWAPPED_TYPES):
            one, other = map(TYPES.index, found.groups())
            result = {one: other, other: one}.get(result, result)
        for bug in self.bugs:
            if found := WRONG_LEVEL.fullmatch(bug):
                self.used.add(bug)
                if found[1] in (pattern_of(cards), TYPES[right]):
                    result = LEVELS[found[2]]
        return result

    def tie_key(self, cards, part):
        order = ORDERS[part]
        if self.has("joker_ties_as_played_card"):
            cards = replace_jokers(cards)
        if self.has("joker_ties_as_first_commonest_card"):
            cards = cards.replace("J", most_common(without_jokers(cards) or "J"))
        if self.has("joker_always_ace_in_ties_too"):
            cards = cards.replace("J", "A")
        if found := self.has(TIES_ON_PLAYED_HAND):
            return ARRANGEMENTS[found[2]]([order.index(card) for card in PLAYS[found[1]](cards)])
        if found := self.has("(.)_above_(.)"):
            order = order.replace(found[1] + found[2], found[2] + found[1])
        if found := self.has("(.)_equals_(.)"):
            cards = cards.replace(found[1], found[2])
        if found := self.has("(.)_ties_lowest"):
            order = order.replace(found[1], "")
        values = [order.find(card) + (2 if part == 1 else 1) for card in cards]
        if bug := self.one_of(VALUE_BUGS):
            values = [bug(card, order) for card in cards]
        if found := self.has(".*_with_joker_(.)"):
            values = [int(found[1]) if card == "J" else ORDERS[1].index(card) + 2 for card in cards]
        if found := self.has(r"cards_packed_in_base_(\d+).*"):
            return sum(value * int(found[1]) ** (4 - n) for n, value in enumerate(values))
        if found := self.has("values_joined_as_(text|number).*"):
            joined = "".join(map(str, values))
            return joined if found[1] == "text" else int(joined)
        return (self.one_of(TIE_BUGS) or list)(values)

    def ranking(self, text):
        part = 3 - self.part if self.has("other_parts_total") else self.part
        lines = text.splitlines()[bool(self.has("first_line_lost")) :]
        hands = [line.split() for line in (lines[:-1] if self.has("last_line_lost") else lines)]
        hands = [hand for hand in hands if self.level(hand[0], part) is not None]
        if not self.has("hands_not_sorted"):
            hands.sort(key=lambda hand: (self.level(hand[0], part), self.tie_key(hand[0], part)))
        return hands[::-1] if self.has("ranks_reversed") else hands

    def total(self, text):
        hands = self.ranking(text)[bool(self.has("weakest_hand_not_paid")) :]
        if self.has("strongest_hand_not_paid"):
            hands = hands[:-1]
        first = 0 if self.has("ranks_from_zero") else 2 if self.has("ranks_from_two") else 1
        if self.has("weakest_bid_not_added") and hands:
            hands[0][1] = 0
        assert not hands or self.used == set(self.bugs), (
            f"No solver has the bug {set(self.bugs) - self.used}"
        )
        return sum(rank * int(bid) for rank, (_, bid) in enumerate(hands, first))


def program_of(solver):
    return lambda content: ProgramRun(f"{solver.total(content.decode())}\n")


def fewest_hands_to_fail(solver, text):
    """The size of the smallest failing input: one if a hand fails alone, otherwise two."""
    return 1 if any(solver.total(line) != int(line[6:]) for line in text.splitlines()) else 2
