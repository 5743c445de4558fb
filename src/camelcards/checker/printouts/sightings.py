"""Every place where a printout may name one of the input's hands. Some will be chance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from camelcards.checker.printouts.words import Printout
from camelcards.scoring.parsed_input import Deal, Integers, decode_hands
from camelcards.scoring.rules import CARDS, HAND_SIZE

_NAMES = "TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING ACE"
_CARD_OF_WORD = {
    spelling: digit
    for digit, (card, name) in enumerate(zip(CARDS, _NAMES.split(), strict=True))
    for spelling in (card, name, str(digit + 2), str(ord(card)), f"C{card}", f"N{card}")
} | dict.fromkeys(("JOKER", "WILD", "0", "1"), CARDS.index("J"))
_WHOLE = slice(None)
# As in `KK677`, `KK677bid` and `2KK677`.
_PIECES_OF_A_WORD = (_WHOLE, slice(HAND_SIZE), slice(-HAND_SIZE, None))
# As in `Card { label: 'K', value: 13 }`.
_MOST_WORDS_FOR_A_CARD = 5


@dataclass(frozen=True)
class Sightings:
    """For each: the hand's code, and the first and last of the words that decode_hands it."""

    codes: Integers
    first: Integers
    last: Integers

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, chosen: Integers) -> "Sightings":
        return Sightings(self.codes[chosen], self.first[chosen], self.last[chosen])


def sightings_by_spelling(printout: Printout, deal: Deal) -> Iterator[Sightings]:
    """First the hands that are a word, or an end of one, then those whose cards are apart."""
    code_of = dict(
        zip(decode_hands(deal.codes).astype(str).tolist(), deal.codes.tolist(), strict=True)
    )
    for piece in _PIECES_OF_A_WORD:
        yield _in_words(printout, code_of, piece)

    cards = cards_in(printout)
    places = np.flatnonzero(cards >= 0)
    for step in range(1, _MOST_WORDS_FOR_A_CARD + 1):
        starts = places[places + step * (HAND_SIZE - 1) < len(cards)]
        yield _spelled(deal, cards, [starts + step * n for n in range(HAND_SIZE)])
    # Any number of other words between the cards, as in `[Number(2), King, ...]`.
    count = max(len(places) - HAND_SIZE + 1, 0)
    yield _spelled(deal, cards, [places[n : n + count] for n in range(HAND_SIZE)])


def cards_in(printout: Printout) -> Integers:
    """For each word, the place in `CARDS` of the card that it may name, or -1."""
    return printout.words.each(lambda word: _CARD_OF_WORD.get(word, -1))


def _in_words(printout: Printout, code_of: dict[str, int], piece: slice) -> Sightings:
    def code_in(word: str) -> int:
        is_cut = len(word) > HAND_SIZE or piece == _WHOLE
        return code_of.get(word[piece], -1) if is_cut else -1

    codes = printout.words.each(code_in)
    places = np.flatnonzero(codes >= 0)
    return Sightings(codes[places], places, places)


def _spelled(deal: Deal, cards: Integers, places: list[Integers]) -> Sightings:
    codes, all_cards = np.zeros_like(places[0]), np.ones(len(places[0]), bool)
    for place in places:
        codes = codes * len(CARDS) + cards[place]
        all_cards &= cards[place] >= 0
    dealt = np.flatnonzero(all_cards & np.isin(codes, deal.codes))
    return Sightings(codes, places[0], places[-1])[dealt]
