"""The `board` commands about one player, on all boards."""

from collections import Counter
from typing import Annotated

import typer

from camelcards_cli.arguments.options import read_metadata
from camelcards_cli.commands.board import Player
from camelcards_cli.commands.standings import Part
from camelcards_cli.output.terminal import (
    JsonFlag,
    YesFlag,
    confirm_destruction,
    counted,
    fail,
    note,
    print_json,
    print_table,
    printable,
)
from camelcards_cli.remote.api_client import connected

profiles = typer.Typer()


@profiles.command()
def ranks(player: Player, part: Part = 1, as_json: JsonFlag = False) -> None:
    """Print a player's profile, and their rank on each board."""
    with connected() as client:
        found = client.player(player, part=part)
    if as_json:
        print_json(found)
        return
    print(printable(found.display_name or found.player) + " (banned)" * found.banned)
    for name, value in found.metadata.items():
        print(printable(f"{name}: {value}"))
    print_table(["Board", "Rank"], [(each.board, each.rank) for each in found.standings])


@profiles.command()
def profile(
    player: Player,
    display_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="Shown on the boards. '' removes it.")
    ] = None,
    meta: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Replaces all their metadata. May be repeated."),
    ] = None,
) -> None:
    """Set a player's display name or metadata."""
    if display_name is None and not meta:
        raise typer.BadParameter("Give --display-name or --meta.")
    metadata = read_metadata(meta)
    with connected() as client:
        if display_name is not None:
            client.update_player(player, display_name=display_name or None)
        if metadata:
            client.update_player(player, metadata=metadata)


@profiles.command()
def ban(player: Player) -> None:
    """Take a player off all standings, and refuse their entries. Their jobs and claims stay."""
    from camelcards.client import Filters

    with connected() as client:
        client.update_player(player, banned=True)
        is_known = any(client.jobs(Filters(player=player)))
    if not is_known:
        note(f"{player!r} is banned, but has no entries. Case and accents count.")


@profiles.command()
def unban(player: Player) -> None:
    """Lift a player's ban. Their results come back."""
    with connected() as client:
        if not client.player(player).banned:
            note(f"{player!r} was not banned. Case and accents count.")
        client.update_player(player, banned=False)


@profiles.command()
def banned(as_json: JsonFlag = False) -> None:
    """List the banned players."""
    with connected() as client:
        found = list(client.banned_players())
    if as_json:
        print_json(found)
    else:
        print_table(["Player", "Display name"], [(p.player, p.display_name) for p in found])


@profiles.command()
def export(player: Player) -> None:
    """Print as JSON all that erasing a player would delete, with their inputs."""
    with connected() as client:
        found = client.export_player(player)
    if not found.jobs:
        note(f"{player!r} has no jobs. Case and accents count.")
    print_json(found)


@profiles.command()
def erase(player: Player, yes: YesFlag = False) -> None:
    """Erase a player from every board, with their profile, jobs, claims, links and events.

    It names their boards, and asks first.
    """
    from camelcards.client import Filters

    with connected() as client:
        found = client.player(player)
        shown = f", shown as {found.display_name!r}" if found.display_name else ""
        # Their jobs name every board. The standings leave out earlier periods and banned players.
        boards = Counter(job.board for job in client.jobs(Filters(player=player)) if job.board)
        confirm_destruction(
            f"This erases {player!r}{shown}, with their profile, jobs, claims, links and events.",
            "They are on these boards:" if boards else "They are on no board.",
            *(f"  {slug}: {counted(count, 'job')}" for slug, count in sorted(boards.items())),
            yes=yes,
        )
        if not client.erase_player(player):
            fail(
                f"Nobody has the name {player!r}. Either an earlier attempt erased them,"
                " or it is mistyped: case and accents count. If it is a display name, give their"
                " id, which `camelcards board show SLUG --json` has as `player`."
            )
