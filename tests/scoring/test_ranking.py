import random
import subprocess
import sys
from dataclasses import asdict
from itertools import product

import pytest

import camelcards
from tests.support import naive
from tests.support.samples import EXAMPLE


def test_the_example_gives_its_published_answers():
    scores = camelcards.score(EXAMPLE)
    assert (scores.part1, scores.part2, scores.warnings) == (6440, 5905, [])
    assert asdict(scores.hands[3]) == {
        "line": 4,
        "cards": "KTJJT",
        "bid": 220,
        "part1": {"type": "two_pair", "rank": 2, "winnings": 440},
        "part2": {"type": "four_of_a_kind", "rank": 5, "winnings": 1100, "played_as": "KTTTT"},
    }


@pytest.mark.parametrize("count", [5000, pytest.param(371_293, marks=pytest.mark.slow)])
def test_every_possible_hand_has_the_type_and_rank_that_a_naive_scorer_gives(count):
    possible = list(product("AKQJT98765432", repeat=5))
    every_hand = ["".join(cards) for cards in random.Random(7).sample(possible, count)]
    scores = camelcards.score("".join(f"{cards} {n % 97}\n" for n, cards in enumerate(every_hand)))
    hands = list(scores.hands)
    assert [hand.cards for hand in hands] == every_hand
    assert (len(possible), len(hands)) == (371_293, count)

    for part, total in ((1, scores.part1), (2, scores.part2)):
        expected = sorted((naive.strength(cards, part), n) for n, cards in enumerate(every_hand))
        placings = [getattr(hands[n], f"part{part}") for _, n in expected]
        assert [placing.rank for placing in placings] == list(range(1, len(hands) + 1))
        assert [placing.type for placing in placings] == [
            naive.TYPES[shape] for (shape, _), _ in expected
        ]
        assert total == sum(rank * (n % 97) for rank, (_, n) in enumerate(expected, 1))


@pytest.mark.parametrize(
    ("cards", "played_as"),
    [("22J47", "22247"), ("224J4", "22444"), ("2345J", "23455"), ("JJJJJ", "AAAAA")],
)
def test_jokers_play_as_the_commonest_card_and_the_higher_of_equals(cards, played_as):
    assert camelcards.score(f"{cards} 1").hands[0].part2.played_as == played_as


def test_the_earlier_of_equal_hands_takes_the_lower_rank_with_one_warning():
    scores = camelcards.score("".join(f"K9K92 {bid}\n" for bid in range(8, 0, -1)))
    assert [hand.part2.rank for hand in scores.hands] == list(range(1, 9))
    [warning] = scores.warnings
    assert "7 lines (lines 2, 3, 4, 5, 6, ...)" in warning


def test_hands_behave_as_a_sequence():
    hands = camelcards.score(EXAMPLE).hands
    assert hands[-1].cards == "QQQJA"
    assert [hand.line for hand in hands[::-2]] == [5, 3, 1]
    with pytest.raises(IndexError):
        hands[5]


def test_the_library_loads_no_web_queue_or_database_package():
    script = "import sys, camelcards; camelcards.score('22222 1'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"celery", "fastapi", "httpx", "psycopg", "pydantic", "sqlalchemy"}
