import sys
from datetime import datetime
from itertools import islice
from typing import Annotated, Literal

import typer

from camelcards.spreadsheet import records_csv
from camelcards_cli.answers import answer_option
from camelcards_cli.files import InputFile, read_or_fail
from camelcards_cli.terminal import (
    FAILURE,
    CsvFlag,
    JsonFlag,
    chosen_format,
    print_csv,
    print_json,
    print_paragraphs,
    print_table,
)

board = typer.Typer(
    name="board",
    no_args_is_help=True,
    help="""Create, list, show and enter leaderboards.

    \b
    Examples:
      camelcards board create class-7b --kind race --hints
      camelcards board input class-7b --player blue > blue.txt
      camelcards board claim class-7b --player blue --part 1 --answer 250964151
      camelcards board show class-7b
    """,
)


def _time_with_zone(text: str) -> datetime | None:
    if text == "none":
        return None
    try:
        if (time := datetime.fromisoformat(text)).tzinfo:
            return time
    except ValueError:
        pass
    raise typer.BadParameter("should be a time with a zone, like 2027-12-07T09:00+01:00")


Slug = Annotated[str, typer.Argument(metavar="SLUG", help="The board's name: a-z, 0-9 and -.")]
Player = Annotated[str, typer.Option(help="The player's name.")]
Part = Annotated[int, typer.Option(min=1, max=2, help="Which part of the puzzle.")]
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
    slug: Slug,
    kind: Annotated[Literal["winnings", "race"], typer.Option(help="What players compete on.")],
    keep: Annotated[
        Literal["best", "latest"] | None, typer.Option(help="Winnings: which entry counts.")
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
    from camelcards_cli.boards import print_board
    from camelcards_cli.remote import connected

    with connected() as client:
        created = client.create_board(
            slug,
            kind=kind,
            keep=keep,
            title=title,
            public=public,
            opens_at=opens_at,
            closes_at=closes_at,
            max_wrong=max_wrong,
            penalty_seconds=penalty_seconds,
            hints=hints,
            reset=reset,
            time_zone=time_zone,
            freezes_at=freezes_at,
            joining=joining,
        )
    print_board(created, as_json)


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
    from camelcards_cli.boards import print_board
    from camelcards_cli.remote import connected

    given = {
        name: value
        for name, value in context.params.items()
        if name != "as_json"
        and getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    }
    with connected() as client:
        print_board(client.update_board(**given), as_json)


@board.command("list")
def list_boards(as_json: JsonFlag = False) -> None:
    """List the boards, newest first."""
    from camelcards_cli.boards import print_boards
    from camelcards_cli.remote import connected

    with connected() as client:
        boards = list(client.boards())
    if as_json:
        print_json([each.model_dump(mode="json") for each in boards])
    else:
        print_boards(boards)


@board.command()
def show(
    slug: Slug,
    part: Part = 1,
    around: Annotated[
        str | None, typer.Option(metavar="PLAYER", help="Only this player and their neighbours.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only players whose name holds this.")
    ] = None,
    at: Annotated[
        datetime | None,
        typer.Option(parser=_time_with_zone, metavar="TIME", help="The period that holds this."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most rows.")] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Print the standings."""
    from camelcards.client import RaceRow, WinningsRow
    from camelcards_cli.remote import connected

    output = chosen_format(as_json, as_csv)
    if around and search:
        raise typer.BadParameter("cannot go together with --around", param_hint="--search")
    with connected() as client:
        if around is None:
            rows = list(islice(client.standings(slug, part=part, search=search, at=at), limit))
        else:
            rows = client.standings_around(slug, around, part=part, limit=limit or 11, at=at)
        is_race = isinstance(rows[0], RaceRow) if rows else client.board(slug).kind == "race"
    fields = list((RaceRow if is_race else WinningsRow).model_fields)
    documents = [row.model_dump(mode="json") for row in rows]
    if output == "json":
        print_json(documents)
    elif output == "csv":
        print_csv(records_csv(rows, fields))
    else:
        headings = [field.replace("_", " ").capitalize() for field in fields]
        print_table(headings, [list(document.values()) for document in documents])


@board.command()
def enter(slug: Slug, file: InputFile, player: Player, as_json: JsonFlag = False) -> None:
    """Winnings: score a file as a player's entry."""
    from camelcards_cli.jobs import print_jobs, report_faults
    from camelcards_cli.remote import connected
    from camelcards_cli.uploading import job_name

    content = read_or_fail(file)
    with connected() as client:
        job = client.enter(slug, player, content, name=job_name(file), wait=60)
    if as_json:
        print_json(job.model_dump(mode="json"))
    else:
        print_jobs([job], "text")
    report_faults([job])


@board.command("input")
def race_input(slug: Slug, player: Player) -> None:
    """Race: print a player's own input. The first call enters them."""
    from camelcards_cli.remote import connected

    with connected() as client:
        sys.stdout.buffer.write(client.race_input(slug, player).encode())


@board.command()
def claim(
    slug: Slug,
    player: Player,
    part: Part,
    answer: Annotated[int, answer_option("The player's total.")],
    as_json: JsonFlag = False,
) -> None:
    """Race: claim a player's answer to one part."""
    from camelcards_cli.remote import connected

    with connected() as client:
        verdict = client.claim(slug, player, part=part, answer=answer)
    if as_json:
        print_json(verdict.model_dump(mode="json"))
    elif verdict.correct:
        print(f"Right. Stars: {verdict.stars} of 2.")
    else:
        print_paragraphs(
            f"Wrong. Wrong claims left in part {part}: {verdict.wrong_left}.",
            *verdict.explanations or [],
        )
    if not verdict.correct:
        raise typer.Exit(FAILURE)


@board.command()
def remove(slug: Slug, player: Player) -> None:
    """Take a player off a board."""
    from camelcards_cli.remote import connected

    with connected() as client:
        client.remove_player(slug, player)


@board.command()
def delete(slug: Slug) -> None:
    """Delete a board. Its jobs stay."""
    from camelcards_cli.remote import connected

    with connected() as client:
        client.delete_board(slug)
