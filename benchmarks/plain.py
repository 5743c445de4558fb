"""The puzzle solved in ordinary Python: the speed baseline, and the reference for answers."""

from collections import Counter

Hand = tuple[str, int]

CARD_ORDERS = {1: "23456789TJQKA", 2: "J23456789TQKA"}


def parse(text: str) -> list[Hand]:
    return [(cards, int(bid)) for cards, bid in map(str.split, text.splitlines())]


def groups(cards: str, part: int) -> list[int]:
    counts = Counter(cards)
    jokers = counts.pop("J", 0) if part == 2 else 0
    sizes = sorted(counts.values(), reverse=True) or [0]
    sizes[0] += jokers
    return sizes


def ranks(hands: list[Hand], part: int) -> list[int]:
    keys = [(groups(cards, part), [*map(CARD_ORDERS[part].index, cards)]) for cards, _ in hands]
    result = [0] * len(hands)
    for rank, index in enumerate(sorted(range(len(hands)), key=keys.__getitem__), 1):
        result[index] = rank
    return result


def total(hands: list[Hand], their_ranks: list[int]) -> int:
    return sum(rank * bid for rank, (_, bid) in zip(their_ranks, hands, strict=True))


def score(text: str) -> tuple[int, int]:
    hands = parse(text)
    return total(hands, ranks(hands, 1)), total(hands, ranks(hands, 2))
