import sys
from typing import Annotated

import typer

from camelcards.scoring import generator


def generate(
    hands: Annotated[
        int, typer.Option(min=1, max=generator.MAX_GENERATED_HANDS, help="How many hands.")
    ] = generator.DEFAULT_HANDS,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same input.")
    ] = None,
) -> None:
    """Write an input that is shaped like the puzzle's, with every kind of joker hand.

    \b
    Example:
      camelcards generate --seed 7 > input.txt
    """
    sys.stdout.buffer.write(generator.generate(hands, seed).encode())
