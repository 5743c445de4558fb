"""Generate a program's printed ranking in a random format, from commonly used pieces."""

import heapq
import json
import pprint
import random
import textwrap
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise

from camelcards import generate
from tests.support import naive
from tests.support.buggy import TYPES, Solver, replace_jokers

BUGS = {
    1: ["full_house_as_three_of_a_kind", "ties_as_poker", "ties_in_ascii_order", "T_above_J"],
    2: ["aabbJ_as_three_of_a_kind", "joker_ties_as_jack", "JJJJJ_below_all", "jokers_not_wild"],
}
ORDER_BUGS = ["types_reversed", "high_card_above_all", "three_of_a_kind_and_full_house_swapped"]
ANY_PART_BUGS = [
    *ORDER_BUGS,
    *("ties_reversed", "ties_not_broken", "ties_from_the_right", "only_neighbours_match"),
]
WORDS = "Two Three Four Five Six Seven Eight Nine Ten Jack Queen King Ace"
NAME = dict(zip(naive.CARDS, WORDS.split(), strict=True))
SPELLINGS = [
    *[str] * 8,
    str.lower,
    lambda cards: f"\x1b[1;33m{cards}\x1b[0m",
    lambda cards: "".join(f"\x1b[3{ord(card) % 8}m{card}" for card in cards) + "\x1b[m",
    lambda cards: f"b'{cards}'",
    lambda cards: f"{len(set(cards))}{cards}",
    " ".join,
    lambda cards: str(list(cards)),
    lambda cards: f"[{', '.join(cards)}]",
    lambda cards: f"[{', '.join(NAME[card] for card in cards)}]",
    lambda cards: f"[{', '.join(f'Card({card!r})' for card in cards)}]",
    lambda cards: str([naive.CARDS.index(card) + 2 for card in cards]),
    lambda cards: ", ".join(f"Num({c})" if c.isdigit() else NAME[c] for c in cards),
    lambda cards: ", ".join(f"<Card.{NAME[c].upper()}: {naive.CARDS.index(c)}>" for c in cards),
]
RECORDS = [
    lambda row: " ".join(map(str, row.values())),
    lambda row: "\t".join(map(str, row.values())),
    lambda row: ",".join(map(str, row.values())),
    lambda row: "| " + " | ".join(f"{value!s:>8}" for value in row.values()) + " |",
    lambda row: " -> ".join(map(str, row.values())),
    lambda row: str(tuple(row.values())),
    lambda row: " ".join(f"{name}={value}" for name, value in row.items()),
    lambda row: "Hand { " + ", ".join(f"{n}: {json.dumps(v)}" for n, v in row.items()) + " }",
    lambda row: "Hand[" + ", ".join(f"{name}={value}" for name, value in row.items()) + "]",
    lambda row: "{" + " ".join(map(str, row.values())) + "}",
    lambda row: "- " + "\n  ".join(f"{name}: {value}" for name, value in row.items()),
    lambda row: "\n".join(map(str, row.values())),
    lambda row: "<hand " + " ".join(f'{name}="{value}"' for name, value in row.items()) + "/>",
    lambda row: json.dumps(row, ensure_ascii=False).replace("\\u001b", "\x1b"),
    lambda row: json.dumps(row, indent=2).replace("\\u001b", "\x1b"),
    lambda row: pprint.pformat(row, width=60).replace("\\x1b", "\x1b"),
]
LISTS = [
    *["\n".join] * 4,
    "\r\n".join,
    "\n\n".join,
    " ".join,
    lambda items: f"[{', '.join(items)}]",
    lambda items: "[\n" + textwrap.indent(",\n".join(items), "    ") + "\n]",
    lambda items: textwrap.fill("; ".join(items), 120, break_long_words=False),
    lambda items: "\n".join(
        f"12:00:{n % 60:02}.{n * 7919 % 10**5:05} INFO {item}" for n, item in enumerate(items)
    ),
]
FIELDS = ["bid", "rank", "winnings", "sum", "type", "level", "played", "key", "sorted", "line"]
FIELDS += ["counts"]


@dataclass
class GeneratedPrintout:
    """`ranking` is the solver's, weakest first. `printed` holds all of it if `is_complete`."""

    text: str
    part: int
    bugs: tuple
    ranking: list
    total: int
    printed: str | bytes
    is_complete: bool
    layout: str


class Printer:
    def __init__(self, rng, text):
        self.rng, self.hands = rng, [line.split() for line in text.splitlines()]
        self.line_of = {cards: number for number, (cards, _) in enumerate(self.hands, 1)}
        # Printed as winnings, to look like the input's all-digit hands.
        self.digit_hands = [int(cards) for cards in self.line_of if cards.isdigit()] or [23456]
        self.restyle()

    def restyle(self):
        rng = self.rng
        self.spell, self.record, self.join = map(rng.choice, (SPELLINGS, RECORDS, LISTS))
        self.fields = ["cards", *rng.sample(FIELDS, rng.randint(0, 4))]
        rng.shuffle(self.fields)

    def items(self, ranking, solver):
        items, total = [], 0
        for rank, (cards, bid) in enumerate(ranking, 1):
            total += rank * int(bid)
            level = min(max(solver.level(cards, solver.part), 0), 6)
            row = {
                "cards": self.spell(cards),
                "bid": int(bid),
                "rank": rank,
                "winnings": self.rng.choice(self.digit_hands) if rank % 9 == 4 else rank * int(bid),
                "sum": total,
                "type": TYPES[level].replace("_", " "),
                "level": level,
                "played": replace_jokers(cards) if solver.part == 2 else cards,
                "key": cards.translate(str.maketrans("TJQKA", "A1CDE")),
                "sorted": "".join(sorted(cards)),
                "counts": dict(Counter(cards)),
                "line": self.line_of[cards],
            }
            items.append(self.record({name: row[name] for name in self.fields}))
        return items

    def listing(self, ranking, solver, step=1):
        return self.join(self.items(ranking, solver)[::step])

    def echo(self):
        return "\n".join(map(" ".join, self.hands))

    def comparisons(self):
        pairs = (self.rng.sample(self.hands, 2) for _ in range(4 * len(self.hands)))
        form = self.rng.choice(["compare {} with {}", "{} < {}", "{} {}", "cmp('{}', '{}') = -1"])
        return "\n".join(form.format(one[0], other[0]) for one, other in pairs)

    def groups(self, ranking, solver, step):
        rows = zip(ranking, self.items(ranking, solver), strict=True)
        heading = self.rng.choice(["== {name} ==\n", "{name}:\n", "\nType {level}: ", "\n\n"])
        groups = [
            heading.format(name=TYPES[level % 7], level=level)
            + self.join([item for _, item in each][::step])
            for level, each in groupby(rows, lambda row: solver.level(row[0][0], solver.part))
        ]
        arrange = self.rng.choice([list, reversed, lambda each: self.rng.sample(each, len(each))])
        # Reordered groups would hide a bug in the direction or in the order of types.
        if solver.bugs in (("types_reversed",), ("ties_reversed",)):
            return self.listing(ranking, solver)
        return "\n".join(groups[::step] if set(solver.bugs) & {*ORDER_BUGS} else arrange(groups))


def generate_printout(seed, sizes=(5, 40, 200)):
    rng = random.Random(seed)
    part, size = rng.choice([1, 2, 2]), rng.choice(sizes)
    text = generate(max(size, 40), seed=seed)
    text = "".join(text.splitlines(keepends=True)[:size])
    bugs = rng.choice([(), (rng.choice(BUGS[part] * 3 + ANY_PART_BUGS),)])
    solver = Solver(part, *bugs)
    other = Solver(3 - part, *(bug for bug in bugs if bug in BUGS[1] + ANY_PART_BUGS))
    ranking, printer, step = solver.ranking(text), Printer(rng, text), rng.choice([1, 1, -1])
    # Reversed ties printed backwards look exactly like reversed types printed forwards.
    step = 1 if bugs in (("types_reversed",), ("ties_reversed",)) else step
    this_part, other_part = (
        printer.listing(ranking, solver, step),
        printer.listing(other.ranking(text), other, step),
    )
    first, second = (this_part, other_part)[:: 3 - 2 * part]

    def restyled(hands):
        printer.restyle()
        return printer.listing(hands, solver)

    def ranks_in_file_order():
        printer.fields = list(dict.fromkeys([*printer.fields, "rank"]))
        item_of = dict(zip(map(tuple, ranking), printer.items(ranking, solver), strict=True))
        return printer.join([item_of[tuple(hand)] for hand in printer.hands])

    def side_by_side():
        pairs = zip(Solver(1, *other.bugs).ranking(text), ranking, strict=True)
        return "\n".join(f"{one[0]} {two[0]}" if part == 2 else two[0] for one, two in pairs)

    def down_columns():
        cells, rows = [cards for cards, _ in ranking], -(-size // 4) if size > 20 else size
        return "\n".join("  ".join(cells[row::rows]) for row in range(rows))

    def groups():
        for level, each in groupby(ranking, lambda hand: solver.level(hand[0], part)):
            yield f"type {level}", [cards for cards, _ in each]

    def heap():
        places = [ranking.index(hand) * step for hand in printer.hands]
        heapq.heapify(places)
        return str([ranking[abs(place)][0] for place in places] * (size > 20))

    def only(field):
        printer.fields = [field, "bid"]
        return printer.listing(ranking, solver, step)

    complete = {
        "alone": lambda: this_part,
        "with totals": lambda: (
            f"Day 7, {size} hands\n{this_part}\nTotal: {solver.total(text)}\n23456"
        ),
        "after an echo": lambda: f"{printer.echo()}\n{rng.choice(['', 'sorted:'])}\n{this_part}",
        "before and after": lambda: f"{printer.listing(printer.hands, solver)}\n{this_part}",
        "after a hash map": lambda: f"{restyled(rng.sample(ranking, size))}\n{this_part}",
        "after a tree map": lambda: f"{restyled(sorted(ranking))}\n{this_part}",
        "both parts": lambda: f"Part 1\n{first}\nPart 2\n{second}",
        "both parts, totals last": lambda: f"{first}\nPart 1: 7\n{second}\nPart 2: 8",
        "both parts, unmarked": lambda: f"{second}\n{first}",
        "twice": lambda: f"{this_part}\n{this_part}",
        "in two styles": lambda: f"{this_part}\n{restyled(ranking)}",
        "after comparisons": lambda: f"{printer.comparisons()}\n{this_part}",
        "with the best": lambda: f"best: {ranking[-1][0]}\n{this_part}\nworst: {ranking[0][0]}",
        "with the top three": lambda: (
            f"{this_part}\nTop:\n{printer.listing(ranking[-3:], solver, -1)}"
        ),
        "as a chain": lambda: "\n".join(f"{a[0]} < {b[0]}" for a, b in pairwise(ranking)),
        "group by group": lambda: "\n".join(
            f"{name} before: {sorted(group, key=printer.line_of.get)}\n{name} after: {group}"
            for name, group in groups()
        ),
        "in groups": lambda: printer.groups(ranking, solver, step),
        "ranks in the file's order": ranks_in_file_order,
        "side by side": side_by_side,
        "down columns": down_columns,
    }
    partial = {
        "the start": lambda: printer.listing(ranking[: size // 2], solver),
        "the ends": lambda: (
            f"{printer.listing(ranking[:2], solver)}\n...\n{restyled(ranking[-2:])}"
        ),
        "an echo": lambda: f"{printer.echo()}\n{only('winnings')}",
        "an echo and the end": lambda: f"{printer.echo()}\n{printer.listing(ranking[-3:], solver)}",
        "a hash map": lambda: (
            printer.listing(rng.sample(ranking, size), solver)
            if size > 20 and "rank" not in printer.fields
            else ""
        ),
        "a first pass": lambda: str(
            sorted(printer.line_of, key=lambda cards: naive.strength(cards, part)[1]) * (size > 20)
        ),
        "a heap": heap,
        "comparisons": printer.comparisons,
        "played hands": lambda: only("played"),
        "sort keys": lambda: only("key"),
        "sorted cards": lambda: only("sorted"),
        "the other part": lambda: f"Part {3 - part}\n{other_part}" if size > 20 else "",
    }
    layout = rng.choice([*complete, *complete, *partial])
    printed = (complete | partial)[layout]()
    printed = printed.encode(rng.choice(["utf-16", "utf-8"])) if rng.random() < 0.1 else printed
    cards = [cards for cards, _ in ranking]
    return GeneratedPrintout(
        text, part, bugs, cards, solver.total(text), printed, layout in complete, layout
    )


def outcome(case, result):
    """Classify a check's result as "read", "declined" or "misjudged"."""
    cited = [hand.cards for hand in result.misordered.hands] if result.misordered else []
    if result.unreadable:
        return "misjudged" if cited else "declined"
    strengths = [naive.strength(cards, case.part) for cards in case.ranking]
    if strengths == sorted(strengths):
        return "misjudged" if result.misordered else "read"
    if strengths == sorted(strengths, reverse=True) and not cited:
        return "read"
    if len(cited) != 2:
        return "misjudged"
    low, high = map(case.ranking.index, cited)
    return "read" if low < high and strengths[low] > strengths[high] else "misjudged"
