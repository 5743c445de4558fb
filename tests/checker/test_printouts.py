import heapq
from collections import Counter
from itertools import groupby

import pytest

from camelcards import check, generate
from camelcards.checker.printouts.list_finder import MAX_LISTS
from tests.support import printout_generator
from tests.support.buggy import Solver
from tests.support.samples import EXAMPLE

INPUT = generate(200, seed=41)
RIGHT, BUGGY = Solver(2), Solver(2, "aabbJ_as_three_of_a_kind")


def listing(solver, step=1):
    return "".join(f"{cards} {bid}\n" for cards, bid in solver.ranking(INPUT)[::step])


def cited(result):
    return [hand.cards for hand in result.misordered.hands]


@pytest.mark.parametrize(("with_total", "seeds"), [(False, range(60)), (True, range(200, 220))])
def test_no_generated_format_is_misjudged_and_most_are_read(with_total, seeds):
    # The benchmark `checking` measures the share on many more.
    outcomes = Counter()
    for seed in seeds:
        case = printout_generator.generate_printout(seed, sizes=[40, 100])
        answer = case.total if with_total else None
        result = check(case.text, part=case.part, answer=answer, ranking=case.printed)
        outcome = printout_generator.outcome(case, result)
        assert outcome != "misjudged", (seed, case.layout, result)
        outcomes[outcome] += case.is_complete
    assert outcomes["read"] >= 0.85 * outcomes.total()


@pytest.mark.parametrize(
    ("printed", "how"),
    [
        (listing(BUGGY, -1), "read strongest first"),
        (f"{INPUT}sorted:\n{listing(BUGGY)}", "from list 2 of 2, weakest first"),
        (f"{listing(BUGGY)}{listing(Solver(1))}", "from list 1 of 2, weakest first"),
    ],
    ids=["backwards", "after an echo", "both parts"],
)
def test_a_check_says_how_it_read_the_ranking(printed, how):
    for ranking in (printed, printed.splitlines()):
        result = check(INPUT, part=2, ranking=ranking)
        assert (cited(result), result.unreadable) == (["J22QQ", "J2Q92"], None)
        assert how in result.message


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (INPUT, "the input's own order"),
        (listing(RIGHT)[:400], "shows only"),
        (listing(RIGHT).split("\n", 1)[1], "loses or rewrites 258QK (line 10)"),
        (listing(RIGHT).replace("J", "A"), "with a J"),
        (f"Part 1\n{listing(Solver(1))}", "seems to be for part 1"),
        (listing(Solver(2, "types_reversed")), "either end"),
        (listing(RIGHT) * (MAX_LISTS + 1), f"more than {MAX_LISTS} times"),
    ],
    ids=["echo", "start", "all but one", "played", "other part", "conflicting", "endless"],
)
def test_what_is_not_certain_is_unreadable_and_never_called_wrong(printed, cause):
    result = check(INPUT, part=2, ranking=printed)
    assert cause in result.unreadable
    assert "one to a line" in result.unreadable
    assert (result.correct, cited(result)) == (False, [])
    assert "wrong" not in result.message


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("size", [19, 1000])
def test_a_priority_queue_printed_as_it_is_stored_is_not_judged(size, direction):
    text, queue = generate(size, seed=2), []
    ranks = {cards: direction * rank for rank, (cards, _) in enumerate(RIGHT.ranking(text))}
    for line in text.splitlines():
        heapq.heappush(queue, (ranks[line[:5]], line))
    assert "no order" in check(text, part=2, ranking=str([line for _, line in queue])).unreadable


@pytest.mark.parametrize("step", [1, -1])
def test_groups_whose_ties_are_broken_wrongly_are_judged(step):
    ranking = Solver(2, "ties_as_poker").ranking(INPUT)
    groups = groupby(ranking[::step], lambda hand: RIGHT.level(hand[0], 2))
    printed = "\n".join(f"type {level}: {[cards for cards, _ in each]}" for level, each in groups)
    assert cited(check(INPUT, part=2, ranking=printed)) == cited(
        check(INPUT, part=2, ranking=[cards for cards, _ in ranking])
    )


def test_every_other_hand_of_a_list_printed_twice_is_not_taken_for_a_list():
    cards = [cards for cards, _ in RIGHT.ranking(INPUT)]
    rows = [" ".join(cards[start : start + 2]) for start in range(0, len(cards), 2)]
    shifted = [" ".join(cards[start : start + 2]) for start in range(1, len(cards), 2)]
    printed = "\n".join([*rows, f"again {cards[0]}", *shifted])
    assert check(INPUT, part=2, ranking=printed).correct


def test_a_short_list_among_comparisons_is_not_judged():
    log = "KK677 32T3K\nT55J5 QQQJA\nKTJJT KK677\nQQQJA T55J5\n"
    assert check(EXAMPLE, part=2, ranking=log).unreadable


def test_a_shuffle_before_a_short_list_that_ignores_jokers_is_not_judged():
    log = "32T3K T55J5 KK677 QQQJA KTJJT\n32T3K KTJJT KK677 T55J5 QQQJA\n"
    assert check(EXAMPLE, part=2, ranking=log).unreadable
    assert cited(check(EXAMPLE, part=2, ranking=f"{log}Part 1: 6440")) == ["T55J5", "KK677"]


def test_groups_from_five_of_a_kind_down_need_a_total_to_be_called_right():
    reversing = Solver(2, "types_reversed")
    groups = groupby(reversing.ranking(INPUT), lambda hand: RIGHT.level(hand[0], 2))
    printed = "\n".join(f"type {level}: {[cards for cards, _ in each]}" for level, each in groups)
    assert check(INPUT, part=2, ranking=printed).unreadable
    assert check(INPUT, part=2, ranking=printed, answer=RIGHT.total(INPUT)).misordered is None
    assert cited(check(INPUT, part=2, ranking=printed, answer=reversing.total(INPUT)))


def test_a_total_settles_which_end_is_rank_one():
    solver = Solver(2, "types_reversed")
    result = check(INPUT, part=2, answer=solver.total(INPUT), ranking=listing(solver))
    assert (result.unreadable, len(cited(result))) == (None, 2)


@pytest.mark.parametrize(
    ("summing", "printing", "message", "mistakes"),
    [
        (BUGGY, BUGGY, "the fault is in the ranking", ["aabbJ_as_three_of_a_kind"]),
        (BUGGY, RIGHT, "the fault is in the sum", []),
        (Solver(2, "ranks_reversed"), RIGHT, "the fault is in the sum", ["ranks_reversed"]),
        (Solver(2, "joker_ties_as_jack"), BUGGY, "different runs", []),
        (Solver(1), RIGHT, "does not come from it", ["other_parts_total"]),
        (RIGHT, BUGGY, "could not be read", []),
    ],
)
def test_a_total_and_a_ranking_are_explained_together(summing, printing, message, mistakes):
    result = check(INPUT, part=2, answer=summing.total(INPUT), ranking=listing(printing))
    assert message in result.message
    assert [each.mistakes[0] for each in result.explanations] == mistakes


ONE_OF_EACH = "AAAAA 1\n23456 2\nKKK22 3\n22345 4\nQQQ23 5\n"


@pytest.mark.parametrize(
    ("text", "printed", "pair"),
    [
        (EXAMPLE, "32T3K KK677 KTJJT QQQJA T55J5", ["KTJJT", "QQQJA"]),
        (EXAMPLE, "QQQJA KTJJT T55J5 KK677 32T3K", ["KTJJT", "QQQJA"]),
        (ONE_OF_EACH, "23456 22345 KKK22 QQQ23 AAAAA", ["KKK22", "QQQ23"]),
    ],
    ids=["also alphabetical", "strongest first", "one of each type"],
)
def test_a_plain_list_of_a_few_hands_is_judged(text, printed, pair):
    for ranking in (printed.split(), printed.replace(" ", "\n")):
        assert cited(check(text, part=2, ranking=ranking)) == pair


def test_a_short_list_of_bare_hands_is_not_reversed_on_a_weak_trend():
    ranking = ["KTJJT", "QQQJA", "32T3K", "T55J5", "KK677"]
    assert cited(check(EXAMPLE, part=2, ranking=ranking)) == ["KTJJT", "QQQJA"]


def test_two_hands_the_wrong_way_round_are_never_called_right():
    text, printed = "J2955 5\nJ2828 3\n", "J2828 3\nJ2955 5\n"
    assert "total too" in check(text, part=2, ranking=printed).unreadable
    assert cited(check(text, part=2, ranking=printed, answer=13)) == ["J2828", "J2955"]
    assert cited(check(text, part=2, ranking=["J2828", "J2955"])) == ["J2828", "J2955"]
