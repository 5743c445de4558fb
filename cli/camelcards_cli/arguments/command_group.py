"""The rule for every command's options: one that takes a single value is given only once."""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperGroup

from camelcards_cli.output.terminal import WRONG_CALL, fail


class CommandGroup(TyperGroup):
    """Refuses a repeated option. Typer would keep its last value, and silently drop the others."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        assert command
        # This trial ignores every other mistake, because the real parse comes next and reports it.
        trial = typer.Context(command, resilient_parsing=True)
        *_, given = command.make_parser(trial).parse_args(list(words))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple:
                flags = "/".join([*option.opts, *option.secondary_opts])
                fail(f"{flags}: should be given once", WRONG_CALL)
        return name, command, words
