"""The `board` commands for a race's players and their claims."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from camelcards_cli.commands.board import Player, Slug
from camelcards_cli.output.records import print_records
from camelcards_cli.output.terminal import (
    WRONG_CALL,
    CsvFlag,
    JsonFlag,
    YesFlag,
    chosen_format,
    fail,
    note,
)
from camelcards_cli.remote.api_client import connected

if TYPE_CHECKING:
    from camelcards.client import Client

roster = typer.Typer()

ClaimId = Annotated[UUID, typer.Argument(metavar="ID", help="From `claims`.")]

_LINK_FIELDS = ("player", "token", "link")
_CLAIM_FIELDS = ("id", "player", "part", "answer", "correct", "received_at", "mistakes", "pardoned")


@roster.command()
def add(
    slug: Slug,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    file: Annotated[
        Path | None, typer.Option(help="A class list, as text or CSV; - for standard input.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="COLUMN",
            help="The file's column of names, by heading or number. Repeat it to join several.",
        ),
    ] = None,
    heading: Annotated[
        bool | None, typer.Option(help="Whether the file's first row is a heading.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The file's encoding, such as windows-1250.")
    ] = None,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Race: enter players, even before the start, and print their links."""
    from camelcards_cli.arguments.class_list_file import names_in

    output = chosen_format(as_json, as_csv)
    if not file and (columns or encoding or heading is not None):
        fail("--column, --heading and --encoding need a --file.", WRONG_CALL)
    listed = names_in(file, columns or [], heading, encoding, yes) if file else []
    if not (wanted := [*(names or []), *listed]):
        fail("There are no names. Give some, or a --file that has some.", WRONG_CALL)
    with connected() as client:
        links = client.add_players(slug, _as_players(client, slug, wanted))
    print_records(links, _LINK_FIELDS, output)


def _as_players(client: "Client", slug: str, names: Sequence[str]) -> Iterator[str]:
    """Replace each name that could pass for a racer's, or for an earlier one, by that player."""
    from camelcards.schemas.names import normalized_name

    racers = [each.player for each in client.players(slug)]
    shown = {row.display_name: row.player for row in client.standings(slug) if row.display_name}
    player_called = {normalized_name(name): player for name, player in shown.items()}
    player_called |= {normalized_name(player): player for player in racers}
    for name in names:
        if player := player_called.get(normalized_name(name)):
            note(f"{name} is entered only once" + f", as {player}" * (player != name))
        yield name if name in racers else player_called.setdefault(normalized_name(name), name)


@roster.command()
def players(slug: Slug, as_json: JsonFlag = False, as_csv: CsvFlag = False) -> None:
    """Race: print every player's link."""
    with connected() as client:
        print_records(client.players(slug), _LINK_FIELDS, chosen_format(as_json, as_csv))


@roster.command()
def reset(slug: Slug, player: Player) -> None:
    """Race: replace a player's link, and print the new one."""
    with connected() as client:
        print(client.reset_player(slug, player).link)


@roster.command()
def claims(
    slug: Slug,
    player: Annotated[str | None, typer.Option(help="Only this player's.")] = None,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Race: list the claims, newest first."""
    output = chosen_format(as_json, as_csv)
    with connected() as client:
        print_records(client.claims(slug, player=player), _CLAIM_FIELDS, output)


@roster.command()
def pardon(slug: Slug, claim_id: ClaimId) -> None:
    """Race: stop a wrong claim from counting."""
    with connected() as client:
        client.pardon(slug, claim_id)


@roster.command()
def unpardon(slug: Slug, claim_id: ClaimId) -> None:
    """Race: undo a pardon, so that the claim counts again."""
    with connected() as client:
        client.unpardon(slug, claim_id)
