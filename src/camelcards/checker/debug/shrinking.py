"""Shrink a list for as long as a test on it still fails."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def shrink(items: list[T], fails: Callable[[list[T]], bool]) -> list[T]:
    """`items` fail, and are hands in their right order.

    A program that misorders any two hands also misorders two that are neighbours in the right
    order. So halves that share their middle hand find a pair in about 15 tests of 1,000 hands.
    The later steps are for bugs that need more than a pair, such as an overflow.
    """
    items = _halve(items, fails)
    items = _trim(items, fails)
    return _thin(items, fails)


def _halve(items: list[T], fails: Callable[[list[T]], bool]) -> list[T]:
    while len(items) > 2:
        middle = len(items) // 2
        half = next(filter(fails, (items[middle:], items[: middle + 1])), None)
        if half is None:
            break
        items = half
    return items


def _trim(items: list[T], fails: Callable[[list[T]], bool]) -> list[T]:
    """A binary search from each end."""
    for from_the_start in (True, False):
        step = 1 << len(items).bit_length()
        while step := step // 2:
            rest = items[step:] if from_the_start else items[:-step]
            if rest and fails(rest):
                items = rest
    return items


def _thin(items: list[T], fails: Callable[[list[T]], bool]) -> list[T]:
    """Drop ever shorter stretches from anywhere."""
    length = len(items)
    while length > 1:
        length, start = (length + 1) // 2, 0
        while start < len(items):
            rest = items[:start] + items[start + length :]
            if rest and fails(rest):
                items = rest
            else:
                start += length
    return items
