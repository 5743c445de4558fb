"""Options that several commands share: `--answer`, a job's metadata, and the job filters."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer.models import OptionInfo

from camelcards.checker.number_parser import InvalidNumber, read_number
from camelcards.errors import reason_of
from camelcards_cli.output.terminal import WRONG_CALL, fail

if TYPE_CHECKING:
    from pydantic import BaseModel

_Model = TypeVar("_Model", bound="BaseModel")

_FILTER_OPTIONS = {
    "status": ("STATUS", "queued, running, succeeded or failed."),
    "name": ("TEXT", "A part of the name, in any case."),
    "search": ("WORDS", "Words of the name, in any order, with or without accents."),
    "meta": ("NAME=VALUE", "A pair of metadata. May be repeated."),
    "run": ("NAME", "The same as --meta run=NAME."),
    "batch_id": ("ID", "The batch."),
    "board": ("SLUG", "The board."),
    "player": ("NAME", "The player, on a board."),
    "created_after": ("TIME", "With its zone: 2026-12-07T06:00Z."),
    "created_before": ("TIME", "Likewise."),
}


def answer_option(description: str) -> OptionInfo:
    """`--answer` takes a number as people type it."""
    option: OptionInfo = typer.Option(parser=_read_answer, metavar="NUMBER", help=description)
    return option


def _read_answer(text: str) -> int:
    try:
        return read_number(text)
    except InvalidNumber as refusal:
        raise typer.BadParameter(str(refusal)) from None


def read_metadata(pairs: Iterable[str] | None, run: str | None = None) -> dict[str, str]:
    metadata: dict[str, str] = {} if run is None else {"run": run}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            fail(f"--meta {pair}: should be NAME=VALUE", WRONG_CALL)
        if metadata.setdefault(name, value) != value:
            fail(f"The metadata {name} is given two values.", WRONG_CALL)
    return metadata


def validated(model: type[_Model], given: Mapping[str, object], advice: str = "") -> _Model:
    """Check options against a model, and end the command by naming the first one at fault."""
    from pydantic import ValidationError

    try:
        return model.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        field = str(fault["loc"][0])
        option = field if field == "metadata" else _flag(field)
        fail(f"{option}: {reason_of(fault)}{advice}", WRONG_CALL)


def takes_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `filters` with an option for each filter."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        from camelcards.schemas.filters import Filters

        flags = {name: given.pop(name) for name in _FILTER_OPTIONS}
        metadata = read_metadata(flags.pop("meta"), flags.pop("run"))
        command(**given, filters=validated(Filters, flags | {"metadata": metadata}))

    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "filters"
    ]
    kinds = {"meta": list[str] | None}
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kinds.get(name, str | None), typer.Option(_flag(name), metavar=word, help=text)
            ],
        )
        for name, (word, text) in _FILTER_OPTIONS.items()
    ]
    with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
    return with_flags


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
