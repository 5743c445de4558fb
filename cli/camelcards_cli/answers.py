"""The `--answer` option, which takes a number as people type it."""

import typer
from typer.models import OptionInfo

from camelcards.checker.number_parser import InvalidNumber, read_number


def answer_option(description: str) -> OptionInfo:
    option: OptionInfo = typer.Option(parser=_read, metavar="NUMBER", help=description)
    return option


def _read(text: str) -> int:
    try:
        return read_number(text)
    except InvalidNumber as refusal:
        raise typer.BadParameter(str(refusal)) from None
