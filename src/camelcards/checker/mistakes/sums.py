"""Mistakes in adding up the winnings of hands that were compared correctly."""

import numpy as np

from camelcards.checker.simulator import Mistake

_SUM_EVERY_HAND = "Loop over every hand, from the first to the last."

MISTAKES = (
    Mistake(
        "ranks_reversed",
        "Your strongest hand has rank 1.",
        "Sort the other way: rank 1 is the weakest.",
        summed=lambda order: order[::-1],
    ),
    Mistake(
        "ranks_from_zero",
        "Your ranks start at 0, as list indexes do.",
        "Add 1 before you multiply.",
        first_rank=0,
    ),
    Mistake(
        "ranks_from_two",
        "Every rank is one more than it should be.",
        "Start at 1, and check that no blank line is counted as a hand.",
        first_rank=2,
    ),
    Mistake(
        "hands_not_sorted",
        "Your bids are paid in the file's order.",
        "Check that the sorted list is the one you add up.",
        summed=np.sort,
    ),
    Mistake(
        "last_line_lost",
        "The last line of the input is not read.",
        "Read to the end, whether or not the file ends in a line break.",
        summed=lambda order: order[order != order.max(initial=0)],
    ),
    Mistake(
        "first_line_lost",
        "The first line of the input is not read.",
        "The input has no heading, so skip nothing.",
        summed=lambda order: order[order != 0],
    ),
    Mistake(
        "strongest_hand_not_paid",
        "The loop that adds up the winnings stops one hand early.",
        _SUM_EVERY_HAND,
        summed=lambda order: order[:-1],
    ),
    Mistake(
        "weakest_hand_not_paid",
        "The loop that adds up the winnings starts one hand late.",
        _SUM_EVERY_HAND,
        summed=lambda order: order[1:],
    ),
    Mistake(
        "weakest_bid_not_added",
        "Your ranks are right, but the sum starts at the second hand.",
        _SUM_EVERY_HAND,
        summed=lambda order: order[1:],
        first_rank=2,
    ),
)
