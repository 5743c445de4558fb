"""The result of a check. The API's reply has the same fields and descriptions."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["too_low", "too_high"]
Confidence = Literal["likely", "possible"]


@dataclass(frozen=True)
class CitedHand:
    """A hand, and its line in the input: null for a hand that the input does not have."""

    line: int | None
    cards: str

    def __str__(self) -> str:
        return self.cards if self.line is None else f"{self.cards} (line {self.line})"


@dataclass(frozen=True)
class Advice:
    """One mistake in three steps: what goes wrong, where the input shows it, and what to do."""

    mistake: str
    example: str
    remedy: str
    hands: list[CitedHand]

    def __str__(self) -> str:
        return f"{self.mistake} {self.example} {self.remedy}"


@dataclass(frozen=True)
class Explanation:
    """Mistakes that give exactly the user's total: any one of them, or if `together`, both.

    `advice` is about the first few of them, and `message` is the same as one paragraph.
    """

    mistakes: list[str]
    together: bool
    confidence: Confidence
    message: str
    hands: list[CitedHand]
    advice: list[Advice]

    def __str__(self) -> str:
        return f"{self.confidence.title()}: {self.message}"


@dataclass(frozen=True)
class Misordering:
    """The first fault in the user's ranking."""

    hands: list[CitedHand]
    message: str


@dataclass(frozen=True)
class Check:
    """`correct` is about the answer, or about the ranking if no answer was given.

    `unreadable` is why the ranking could not be read with certainty. Then `misordered` repeats
    that reason, and cites no hand.
    """

    correct: bool
    direction: Direction | None
    explanations: list[Explanation]
    misordered: Misordering | None
    message: str
    unreadable: str | None
