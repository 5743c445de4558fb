import sys
from typing import Annotated

import typer

from camelcards_cli.arguments.options import answer_option
from camelcards_cli.output.terminal import FAILURE, WRONG_CALL, JsonFlag, fail, print_json

_SECONDS_FOR_A_HINT = 10


def play(
    link: Annotated[str, typer.Argument(metavar="LINK", help="Your own link to the race.")],
    wants_input: Annotated[bool, typer.Option("--input", help="Print your input.")] = False,
    part: Annotated[int | None, typer.Option(min=1, max=2, help="The part to answer.")] = None,
    answer: Annotated[int | None, answer_option("Your total for that part.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Take part in a race: see how you stand, fetch your input, or send an answer.

    \b
    Examples:
      camelcards play LINK
      camelcards play LINK --input > input.txt
      camelcards play LINK --part 1 --answer 250964151
    """
    from camelcards.client import ClientError, PlayerClient, ServiceError
    from camelcards.schemas.players import DEAD_LINK
    from camelcards_cli.output.race import print_play, print_verdict

    if (part is None) != (answer is None):
        fail("To send an answer, give both --part and --answer.", WRONG_CALL)
    if wants_input and (part or as_json):
        fail("--input prints only your input. Give it alone.", WRONG_CALL)
    try:
        with PlayerClient(link) as client:
            if wants_input:
                sys.stdout.buffer.write(client.input().encode())
            elif part is None or answer is None:
                state = client.play(wait=_SECONDS_FOR_A_HINT)
                print_json(state) if as_json else print_play(state)
            else:
                verdict = client.claim(part=part, answer=answer, wait=_SECONDS_FOR_A_HINT)
                print_json(verdict) if as_json else print_verdict(verdict, part)
                raise typer.Exit(0 if verdict.correct else FAILURE)
    except ClientError as error:
        if isinstance(error, ServiceError) and error.status == 401:
            fail(DEAD_LINK)
        fail(str(error).replace("CAMELCARDS_URL says", "The link says"))
