import random
import re
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camelcards import check, generate
from camelcards.checker.explanations import MAX_EXPLAINED_HANDS
from camelcards.checker.mistakes import candidate_pairs, catalogue
from camelcards.checker.simulator import Simulator
from camelcards.scoring.parser import parse_input
from camelcards.scoring.rules import PARTS
from tests.support import naive
from tests.support.buggy import Solver
from tests.support.samples import EXAMPLE, random_input

INPUT = generate(seed=7)
RIGHT = {part: Solver(part).total(INPUT) for part in (1, 2)}


def check_solver(part, *bugs, text=INPUT):
    return check(text, part=part, answer=Solver(part, *bugs).total(text))


def test_a_solver_with_no_bug_is_right():
    assert naive.totals(INPUT) == {"part1": RIGHT[1], "part2": RIGHT[2]}
    result = check_solver(2)
    assert (result.correct, result.direction, result.explanations) == (True, None, [])


@pytest.mark.parametrize("part", [1, 2])
@pytest.mark.parametrize("hands", [40, pytest.param(300, marks=pytest.mark.slow)])
def test_each_mistake_gives_the_total_of_a_solver_that_has_that_bug(part, hands):
    text = generate(hands, seed=1)
    simulator = Simulator(parse_input(text), PARTS[part])
    simulated = {mistake.id: simulator.total([mistake]) for mistake in catalogue(part)}
    assert len(simulated) == len(catalogue(part))
    assert simulated == {bug: Solver(part, bug).total(text) for bug in simulated}


def test_a_joker_tied_as_a_jack_is_shown_on_two_hands_of_the_input():
    result = check_solver(2, "joker_ties_as_jack")
    [explanation] = result.explanations
    assert (explanation.mistakes, explanation.confidence) == (["joker_ties_as_jack"], "likely")
    winner, loser = explanation.hands
    assert naive.strength(winner.cards, 2) > naive.strength(loser.cards, 2)
    for hand in explanation.hands:
        assert INPUT.splitlines()[hand.line - 1].startswith(hand.cards)
        assert f"{hand.cards} (line {hand.line})" in explanation.message


@pytest.mark.parametrize("part", [1, 2])
def test_each_explanation_cites_a_hand_and_hides_the_right_total(part):
    for mistake in catalogue(part)[::29]:
        result = check_solver(part, mistake.id)
        assert result.correct == (Solver(part, mistake.id).total(INPUT) == RIGHT[part])
        if not result.correct:
            assert any(mistake.id in each.mistakes for each in result.explanations), mistake.id
            assert all(each.hands for each in result.explanations)
            assert str(RIGHT[part]) not in str(asdict(result))


@pytest.mark.parametrize(
    "bugs",
    [
        ("aabbJ_as_four_of_a_kind", "abcJJ_as_two_pair"),
        ("aabJJ_as_full_house", "JJJJJ_below_all"),
        ("joker_ties_as_jack", "jokers_counted_twice"),
        ("joker_ties_as_jack", "ranks_from_zero"),
    ],
)
def test_two_mistakes_together_are_only_possible(bugs):
    first, *_ = check_solver(2, *bugs).explanations
    assert (first.together, first.confidence) == (True, "possible")
    assert bugs[0] in first.mistakes


def test_no_pair_is_wrongly_ruled_out_before_it_is_tried():
    simulator = Simulator(parse_input(INPUT), PARTS[2])
    alone = {mistake: simulator.total([mistake]) for mistake in catalogue(2)}
    for first, second in candidate_pairs(2):
        interaction = simulator.total((first, second)) - (alone[first] + alone[second] - RIGHT[2])
        assert abs(interaction) <= simulator.max_interaction(first, second)


def test_totals_picked_at_random_get_a_verdict_and_no_explanation():
    for miss in random.Random(7).sample(range(-1_000_000, 1_000_000), 3):
        result = check(INPUT, part=2, answer=RIGHT[2] + miss)
        assert result.direction == ("too_high" if miss > 0 else "too_low")
        assert result.explanations == []
        assert "sorted hands" in result.message


def test_mistakes_that_collide_on_a_short_input_are_grouped():
    [explanation] = check(EXAMPLE, part=2, answer=6440).explanations
    [also] = check_solver(1, "ranks_reversed", text="AAAAA 1\n23456 2\n").explanations
    assert "other_parts_total" in explanation.mistakes
    assert len(also.mistakes) > 3
    assert (also.confidence, also.together) == ("possible", False)


def test_mistakes_that_give_the_same_ranks_are_one_explanation():
    [explanation] = check_solver(1, "ranks_from_zero").explanations
    assert explanation.mistakes == ["ranks_from_zero", "weakest_hand_not_paid"]
    assert explanation.confidence == "likely"


def test_past_the_size_limit_there_is_still_a_verdict():
    text = generate(MAX_EXPLAINED_HANDS + 1, seed=1)
    result = check_solver(1, "ranks_from_zero", text=text)
    assert (result.direction, result.explanations) == ("too_low", [])
    assert re.search(f"up to {MAX_EXPLAINED_HANDS:,} hands", result.message)


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([1, 2]), st.integers(0, 9999))
def test_any_total_of_a_tiny_input_with_repeats_can_be_checked(seed, hands, part, pick):
    text = random_input(seed, hands) + random_input(seed, seed % 2).replace(" ", " 1")
    simulator = Simulator(parse_input(text), PARTS[part])
    answer = simulator.total(candidate_pairs(part)[pick % len(candidate_pairs(part))])
    result = check(text, part=part, answer=answer)
    assert result.correct == (answer == Solver(part).total(text))
    assert result.correct or result.explanations


@pytest.mark.parametrize(
    "bug", ["joker_always_ace", "ties_on_played_hand_sorted", "ties_on_played_hand_last_commonest"]
)
def test_an_explanation_comes_as_a_mistake_an_example_and_a_remedy(bug):
    [explanation] = check_solver(2, bug).explanations
    advice = explanation.advice[0]
    assert bug in explanation.mistakes
    assert explanation.message.startswith(f"{advice.mistake} {advice.example} {advice.remedy}")
    assert all(str(hand) in advice.example for hand in advice.hands)


def test_jokers_counted_past_five_fall_through_to_high_card():
    [explanation] = check(generate(200, seed=41), part=2, answer=1977759).explanations
    assert explanation.mistakes == ["jokers_counted_twice_past_five_as_high_card"]
