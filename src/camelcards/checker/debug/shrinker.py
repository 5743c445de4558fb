"""Shrink a list for as long as a test on it still fails."""

from collections.abc import Callable
from typing import TypeVar

_Item = TypeVar("_Item")


def shrink(items: list[int], fails: Callable[[list[int]], bool]) -> list[int]:
    """Find a smaller list that still fails. `items` are hands' indexes, weakest first.

    A program that misorders any two hands also misorders two that are adjacent in the right order.
    So bisecting into halves that share their middle hand finds a pair among 1,000 hands in about 15
    tests. Dropping chunks is for bugs that need more than a pair, such as an overflow.
    """
    while len(items) > 2:
        middle = len(items) // 2
        half = next(filter(fails, (items[middle:], items[: middle + 1])), None)
        if half is None:
            break
        items = half
    return drop_chunks(items, fails)


def drop_chunks(items: list[_Item], fails: Callable[[list[_Item]], bool]) -> list[_Item]:
    """Drop chunks of decreasing size from anywhere in the list, as delta debugging does."""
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
