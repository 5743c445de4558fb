"""The `board` commands that show the standings or change them."""

import sys
from collections.abc import Iterable
from datetime import date
from typing import Annotated

import typer

from camelcards_cli.arguments.input_files import InputFile, read_or_fail
from camelcards_cli.arguments.options import answer_option, validated
from camelcards_cli.commands.board import Player, Slug
from camelcards_cli.output.records import print_records
from camelcards_cli.output.terminal import (
    FAILURE,
    CsvFlag,
    JsonFlag,
    YesFlag,
    chosen_format,
    confirm_destruction,
    fail,
    print_json,
    print_paragraphs,
    print_table,
)
from camelcards_cli.remote.api_client import connected

standings = typer.Typer()

Part = Annotated[int, typer.Option(min=1, max=2, help="Which part of the puzzle.")]


def _date_or_time(text: str) -> date:
    from camelcards.schemas.times import as_date_or_time

    try:
        return as_date_or_time(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


@standings.command()
def show(
    slug: Slug,
    part: Part = 1,
    around: Annotated[
        str | None, typer.Option(metavar="PLAYER", help="Only this player and their neighbours.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only names with all these words.")
    ] = None,
    at: Annotated[
        date | None,
        typer.Option(
            parser=_date_or_time,
            metavar="DATE",
            help="The period that holds this date in the board's zone, or this time with a zone.",
        ),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most rows.")] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
    players: Annotated[
        list[str] | None, typer.Option("--player", help="Only this player. May be repeated.")
    ] = None,
) -> None:
    """Print the standings."""
    from camelcards.schemas.boards import ROW_TYPES, RaceRow, WinningsRow

    output = chosen_format(as_json, as_csv)
    if around and search:
        raise typer.BadParameter("cannot go together with --around", param_hint="--search")
    if players and (around or search):
        raise typer.BadParameter("cannot go with --around or --search", param_hint="--player")
    with connected() as client:
        page = client.standings_page(slug, players=players, part=part, at=at)
        rows: Iterable[WinningsRow | RaceRow]
        if players:
            rows = page.items[:limit]
        elif around is None:
            rows = client.standings(slug, part=part, search=search, at=at, limit=limit)
        else:
            rows = client.standings_around(slug, around, part=part, limit=limit or 11, at=at)
        print_records(rows, [*ROW_TYPES[page.kind].model_fields, "name"], output)


@standings.command()
def periods(slug: Slug, as_json: JsonFlag = False) -> None:
    """List the periods that have players, newest first."""
    with connected() as client:
        found = [each.model_dump(mode="json") for each in client.periods(slug)]
    if as_json:
        print_json(found)
    else:
        print_table(["Starts at", "Ends at", "Players", "Final"], ([*p.values()] for p in found))


@standings.command()
def enter(slug: Slug, file: InputFile, player: Player, as_json: JsonFlag = False) -> None:
    """Winnings: score a file as a player's entry."""
    from camelcards_cli.output.jobs import print_jobs, report_faults
    from camelcards_cli.remote.upload import job_name

    content = read_or_fail(file)
    with connected() as client:
        job = client.enter(slug, player, content, name=job_name(file), wait=60)
    if as_json:
        print_json(job)
    else:
        print_jobs([job], "text")
    report_faults([job])


@standings.command("input")
def race_input(slug: Slug, player: Player) -> None:
    """Race: print a player's own input. The first call enters them."""
    with connected() as client:
        sys.stdout.buffer.write(client.race_input(slug, player).encode())


@standings.command()
def claim(
    slug: Slug,
    player: Player,
    part: Part,
    answer: Annotated[int, answer_option("The player's total.")],
    as_json: JsonFlag = False,
) -> None:
    """Race: claim a player's answer to one part."""
    with connected() as client:
        verdict = client.claim(slug, player, part=part, answer=answer)
    if as_json:
        print_json(verdict)
    elif verdict.correct:
        print(f"Right. Stars: {verdict.stars} of 2.")
    else:
        print_paragraphs(
            f"Wrong. Wrong claims left in part {part}: {verdict.wrong_left}.",
            *verdict.explanations or [],
            *["The mistakes will follow in `camelcards board claims`."] * verdict.pending,
        )
    if not verdict.correct:
        raise typer.Exit(FAILURE)


@standings.command()
def remove(slug: Slug, player: Player, yes: YesFlag = False) -> None:
    """Take a player off a board. Their jobs stay. It asks first."""
    from camelcards.client import Filters
    from camelcards_cli.output.boards import what_is_lost

    with connected() as client:
        kind = client.board(slug).kind
        filters = validated(Filters, {"board": slug, "player": player})
        if not (entries := client.count_jobs(filters).jobs):
            fail(f"Nobody on the board {slug} has the name {player!r}. Case and accents count.")
        lost = what_is_lost(kind, "player", entries)
        confirm_destruction(f"This takes {player!r} off the board {slug}, with {lost}.", yes=yes)
        client.remove_player(slug, player)
