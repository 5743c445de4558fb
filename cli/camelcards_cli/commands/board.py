from datetime import datetime
from typing import Annotated, Any, Literal

import typer

from camelcards_cli.output.terminal import JsonFlag, YesFlag, confirm_destruction, print_json
from camelcards_cli.remote.api_client import connected

board = typer.Typer(
    name="board",
    no_args_is_help=True,
    help="""Create, list, show and enter leaderboards.

    \b
    Examples:
      camelcards board create class-7b --kind race --hints
      camelcards board add class-7b --file class.csv
      camelcards board claims class-7b
      camelcards board show class-7b
    """,
)


def _time_with_zone(text: str) -> datetime | None:
    from camelcards.schemas.times import as_time

    try:
        return None if text == "none" else as_time(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


Slug = Annotated[str, typer.Argument(metavar="SLUG", help="The board's name: a-z, 0-9 and -.")]
Player = Annotated[str, typer.Option(help="The player's name.")]
Title = Annotated[str | None, typer.Option(help="Shown above the standings.")]
Public = Annotated[
    bool | None, typer.Option("--public/--private", help="Show the standings without a key.")
]
Time = Annotated[
    datetime | None,
    typer.Option(
        parser=_time_with_zone, metavar="TIME", help="Like 2027-12-07T09:00+01:00, or none."
    ),
]
MaxWrong = Annotated[int | None, typer.Option(min=1, help="Race: wrong claims allowed a part.")]
Penalty = Annotated[int | None, typer.Option(min=0, help="Race: the cost of a wrong claim.")]
Hints = Annotated[
    bool | None, typer.Option("--hints/--no-hints", help="Race: explain wrong claims.")
]
FreezesAt = Annotated[
    datetime | None,
    typer.Option(
        parser=_time_with_zone, metavar="TIME", help="Race: freeze the standings then; none thaws."
    ),
]
Joining = Annotated[
    bool | None, typer.Option("--joining/--no-joining", help="Race: let players join by a code.")
]


@board.command()
def create(
    context: typer.Context,
    slug: Slug,
    kind: Annotated[Literal["winnings", "race"], typer.Option(help="What players compete on.")],
    keep: Annotated[
        Literal["best", "latest", "sum"] | None,
        typer.Option(help="Winnings: which entry counts, or the sum of all."),
    ] = None,
    reset: Annotated[
        Literal["daily", "weekly", "monthly"] | None,
        typer.Option(help="Winnings: start afresh each period."),
    ] = None,
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Winnings: whose midnight, like Europe/Berlin."),
    ] = None,
    title: Title = None,
    public: Public = None,
    opens_at: Time = None,
    closes_at: Time = None,
    max_wrong: MaxWrong = None,
    penalty_seconds: Penalty = None,
    hints: Hints = None,
    freezes_at: FreezesAt = None,
    joining: Joining = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a board.

    It is private and always open. Winnings keep a player's best entry. A race allows 10 wrong
    claims a part, at 60 seconds each, with no hints.
    """
    from camelcards_cli.output.boards import print_board

    with connected() as client:
        print_board(client.create_board(**_given_settings(context)), as_json)


@board.command()
def update(
    context: typer.Context,
    slug: Slug,
    title: Title = None,
    public: Public = None,
    opens_at: Time = None,
    closes_at: Time = None,
    max_wrong: MaxWrong = None,
    penalty_seconds: Penalty = None,
    hints: Hints = None,
    freezes_at: FreezesAt = None,
    joining: Joining = None,
    as_json: JsonFlag = False,
) -> None:
    """Change the settings that are given."""
    from camelcards_cli.output.boards import print_board

    with connected() as client:
        print_board(client.update_board(**_given_settings(context)), as_json)


def _given_settings(context: typer.Context) -> dict[str, Any]:
    """Return the slug and the options that were typed, which have the client's names for them."""
    return {
        name: value
        for name, value in context.params.items()
        if name != "as_json"
        and getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }


@board.command("list")
def list_boards(as_json: JsonFlag = False) -> None:
    """List the boards, newest first."""
    from camelcards_cli.output.boards import print_boards

    with connected() as client:
        boards = list(client.boards())
    if as_json:
        print_json(boards)
    else:
        print_boards(boards)


@board.command()
def delete(slug: Slug, yes: YesFlag = False) -> None:
    """Delete a board, with its standings, claims and links. Its jobs stay. It asks first."""
    from camelcards.client import Filters
    from camelcards_cli.output.boards import what_is_lost

    with connected() as client:
        kind = client.board(slug).kind
        entries = client.count_jobs(Filters(board=slug)).jobs
        lost = what_is_lost(kind, "board", entries)
        confirm_destruction(f"This deletes the board {slug}, with {lost}. Its jobs stay.", yes=yes)
        client.delete_board(slug)
