from collections import Counter

import pytest

from camelcards import generate
from tests.support import naive


def hands_of(text):
    return [line.split()[0] for line in text.splitlines()]


def test_a_seed_decides_the_input():
    assert generate(seed=1) == generate(seed=1) != generate(seed=2)
    assert generate() != generate()


@pytest.mark.parametrize("count", [1, 5, 19, 1000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_hands_are_distinct_and_each_bid_comes_once(count):
    text = generate(count, seed=count)
    assert len(set(hands_of(text))) == count
    assert "JJJJJ" in hands_of(text)
    assert sorted(int(line[6:]) for line in text.splitlines()) == list(range(1, count + 1))


@pytest.mark.parametrize("count", [19, 1000])
def test_every_joker_pattern_is_there(count):
    hands = hands_of(generate(count, seed=3))
    assert len({(cards.count("J"), naive.shape(cards.replace("J", ""))) for cards in hands}) == 19


def test_the_mix_of_types_is_the_puzzles():
    shapes = Counter(map(naive.shape, hands_of(generate(seed=4))))
    expected = {"11111": 200, "2111": 250, "221": 170, "311": 180, "32": 100, "41": 100, "5": 2}
    assert shapes == pytest.approx(expected, abs=1)


@pytest.mark.slow
def test_other_types_fill_in_when_one_runs_out():
    shapes = Counter(map(naive.shape, hands_of(generate(100_000, seed=4))))
    assert (shapes["311"], shapes["32"], shapes["41"]) == (17_160, 1560, 780)
    assert shapes["11111"] / shapes["2111"] == pytest.approx(20 / 25, abs=0.001)


@pytest.mark.parametrize("count", [0, 100_001])
def test_a_size_out_of_range_is_refused(count):
    with pytest.raises(ValueError, match="from 1 to 100,000"):
        generate(count)
