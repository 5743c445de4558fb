"""The entry point, which registers every command."""

from importlib.metadata import version
from typing import Annotated

import typer

from camelcards_cli.arguments.command_group import CommandGroup
from camelcards_cli.commands import (
    board,
    check,
    copy,
    debug,
    generate,
    key,
    play,
    profiles,
    project,
    roster,
    score,
    service,
    show,
    standings,
    stored_jobs,
    submit,
    webhook,
)

app = typer.Typer(
    cls=CommandGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    score.score,
    check.check,
    generate.generate,
    submit.submit,
    show.show,
    stored_jobs.export,
    stored_jobs.delete,
    play.play,
    service.serve,
    service.worker,
    service.migrate,
    copy.copy,
    service.status,
):
    app.command()(command)
app.command("list")(stored_jobs.list_jobs)
app.command(cls=debug.CommandAfterDashes)(debug.debug)
board.board.add_typer(standings.standings)
board.board.add_typer(roster.roster)
board.board.add_typer(profiles.profiles)
for group in (board.board, webhook.webhook, key.key, project.project):
    app.add_typer(group, cls=CommandGroup)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"camelcards {version('camelcards')}")
        raise typer.Exit


@app.callback()
def camelcards(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Score Camel Cards inputs, here or on a service.

    \b
    Examples:
      camelcards score input.txt
      camelcards check input.txt --part 2 --answer 250964151
      camelcards debug input.txt --part 2 -- python day7.py
      camelcards serve
      camelcards submit inputs/ --csv > answers.csv
    """
