"""The flags that choose jobs, and those that label them."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from camelcards.errors import reason_of
from camelcards_cli.terminal import WRONG_CALL, fail

if TYPE_CHECKING:
    from camelcards.schemas.filters import Filters

_FLAGS = {
    "status": ("STATUS", "queued, running, succeeded or failed."),
    "name": ("TEXT", "A part of the name, in any case."),
    "meta": ("NAME=VALUE", "A pair of metadata. May be repeated."),
    "run": ("NAME", "The same as --meta run=NAME."),
    "batch_id": ("ID", "The batch."),
    "board": ("SLUG", "The board."),
    "player": ("NAME", "The player, on a board."),
    "created_after": ("TIME", "With its zone: 2026-12-07T06:00Z."),
    "created_before": ("TIME", "Likewise."),
}


def read_metadata(pairs: Iterable[str], runs: Iterable[str]) -> dict[str, str]:
    metadata: dict[str, str] = {}
    for pair in (*pairs, *(f"run={run}" for run in runs)):
        name, equals, value = pair.partition("=")
        if not (name and equals):
            fail(f"--meta {pair}: should be NAME=VALUE", WRONG_CALL)
        if metadata.setdefault(name, value) != value:
            fail(f"The metadata {name} is given two values.", WRONG_CALL)
    return metadata


def checked_filters(**given: object) -> "Filters":
    from pydantic import ValidationError

    from camelcards.schemas.filters import Filters

    try:
        return Filters.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        message = reason_of(fault)
        field = str(fault["loc"][0])
        fail(f"{field if field == 'metadata' else _flag(field)}: {message}", WRONG_CALL)


def takes_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags, in place of its parameter `filters`."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        flags = {name: given.pop(name) or [] for name in _FLAGS}
        metadata = read_metadata(flags.pop("meta"), flags.pop("run"))
        # Each is a list for this alone: of a repeated flag, the last would silently win.
        if repeated := [name for name, values in flags.items() if len(values) > 1]:
            fail(f"{_flag(repeated[0])}: should be given once", WRONG_CALL)
        plain = {name: values[0] for name, values in flags.items() if values}
        command(**given, filters=checked_filters(**plain, metadata=metadata))

    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "filters"
    ]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                list[str] | None, typer.Option(_flag(name), metavar=word, help=text)
            ],
        )
        for name, (word, text) in _FLAGS.items()
    ]
    with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
    return with_flags


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
