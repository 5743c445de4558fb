"""Score Camel Cards inputs, and explain wrong answers.

>>> import camelcards
>>> camelcards.score("32T3K 765\\nT55J5 684").part1
2133

What `__all__` names here and in `camelcards.client` is public. The other modules are the inside
of the service and may change in any release.
"""

from camelcards.checker import check
from camelcards.checker.findings import Check
from camelcards.scoring.generator import generate
from camelcards.scoring.parser.errors import InvalidInput
from camelcards.scoring.scores import Hand, Scores, score

__all__ = ["Check", "Hand", "InvalidInput", "Scores", "check", "generate", "score"]
