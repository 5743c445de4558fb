import json
import pprint

import pytest

from camelcards import check, generate, score
from tests.support.buggy import Solver
from tests.support.samples import EXAMPLE

IN_ORDER = ["32T3K", "KK677", "T55J5", "QQQJA", "KTJJT"]


def misordering(ranking, text=EXAMPLE):
    misordered = check(text, part=2, ranking=ranking).misordered
    return [(hand.line, hand.cards) for hand in misordered.hands], misordered.message


@pytest.mark.parametrize(
    "ranking",
    [
        IN_ORDER,
        "\r\n".join(IN_ORDER).lower().encode("utf-16"),
        json.dumps(IN_ORDER),
        json.dumps(IN_ORDER, indent=2),
        str([(cards, 23456) for cards in IN_ORDER]),
        "rank,winnings,hand\n" + "".join(f"1,23456,{cards},AAAAA\n" for cards in IN_ORDER),
        "".join(f'Hand {{ cards: "{cards}", bid: 7 }}\n' for cards in IN_ORDER) + "Total: 5905",
    ],
)
def test_a_ranking_is_read_as_programs_print_it(ranking):
    result = check(EXAMPLE, part=2, ranking=ranking)
    assert (result.correct, result.misordered) == (True, None)


LONG_INPUT = generate(seed=7)
RANKED = sorted(score(LONG_INPUT).hands, key=lambda hand: hand.part2.rank)
CARDS = [hand.cards for hand in RANKED]
PRINTOUTS = {
    "list_and_total": f"{CARDS}\nPart 2: 254394879",
    "wrapped_list": pprint.pformat(CARDS, compact=True),
    "bare_list": " ".join(f"{{{hand.cards} {hand.bid}}}" for hand in RANKED),
    "time_taken": "\n".join([*CARDS, "Elapsed: 0.23456 s"]),
    "winnings_first": "\n".join(f"{h.part2.winnings} {h.cards}" for h in RANKED),
    "json_winnings": json.dumps([[h.cards, h.part2.winnings] for h in RANKED], indent=2),
    "played_as_first": "\n".join(f"{h.part2.played_as} (was {h.cards})" for h in RANKED),
    "played_as_in_tuples": str([(h.cards, h.part2.played_as) for h in RANKED]),
    "lists_of_cards": "\n".join(str(list(cards)) for cards in CARDS),
    "colours": "\n".join(f"\x1b[32m{cards}\x1b[0m" for cards in CARDS),
}


@pytest.mark.parametrize("form", PRINTOUTS)
def test_nothing_else_in_a_long_printout_is_taken_for_a_hand(form):
    assert check(LONG_INPUT, part=2, ranking=PRINTOUTS[form]).misordered is None


def test_renamed_cards_bring_advice_on_printing():
    assert "as the input has them" in misordering("\n".join(CARDS).replace("J", "*"), LONG_INPUT)[1]


def test_a_right_order_with_a_wrong_total_points_at_the_sum():
    result = check(EXAMPLE, part=2, answer=1, ranking=IN_ORDER)
    assert (result.correct, result.misordered) == (False, None)
    assert "the fault is in the sum" in result.message


def test_the_first_pair_out_of_order_is_named_with_the_rule():
    hands, message = misordering(["32T3K", "T55J5", "KK677", "KTJJT", "QQQJA"])
    assert hands == [(2, "T55J5"), (3, "KK677")]
    assert "played as T5555, is four of a kind and KK677 is two pair" in message
    hands, message = misordering(["32T3K", "KK677", "T55J5", "KTJJT", "QQQJA"])
    assert hands == [(4, "KTJJT"), (5, "QQQJA")]
    assert "at the first card K beats Q" in message


def test_a_reversed_list_and_the_other_parts_order_are_noticed():
    assert "reversed" in misordering(IN_ORDER[::-1])[1]
    text = generate(seed=1)
    assert "right order for part 1" in misordering([c for c, _ in Solver(1).ranking(text)], text)[1]


def test_missing_and_extra_hands_are_named():
    hands, message = misordering(["32T3K", "32T3K", "KK677", "QQQJA", "KTJJT", "AAAAA", "\x1b"])
    assert hands == [(2, "T55J5"), (None, "32T3K"), (None, "AAAAA"), (None, r"'\x1b'")]
    assert message.startswith("Missing from your ranking: T55J5 (line 2).")


def test_repeated_hands_are_in_order_either_way():
    assert check("AAAAA 1\n23456 2\nAAAAA 3", part=1, ranking=["23456", "AAAAA", "AAAAA"]).correct


@pytest.mark.parametrize(("ranking", "cause"), [("", "no hands"), (b"PK\3\4", "workbook")])
def test_a_file_with_no_ranking_is_explained(ranking, cause):
    assert cause in misordering(ranking)[1]
