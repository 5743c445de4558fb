"""Metadata: key-value pairs that a caller attaches to jobs, and can filter by."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from camelcards.schemas.names import without_control_characters

MAX_PAIRS = 16
_PREFIX = "metadata."

_NO_CONTROL_CHARACTERS = AfterValidator(without_control_characters)
Metadata = Annotated[
    dict[
        Annotated[str, StringConstraints(min_length=1, max_length=64), _NO_CONTROL_CHARACTERS],
        Annotated[str, StringConstraints(max_length=512), _NO_CONTROL_CHARACTERS],
    ],
    Field(max_length=MAX_PAIRS),
]


def as_parameters(metadata: Mapping[str, str]) -> dict[str, str]:
    return {_PREFIX + name: value for name, value in metadata.items()}


def is_metadata(parameter: str) -> bool:
    return parameter.startswith(_PREFIX)


def from_parameters(parameters: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.removeprefix(_PREFIX): value for name, value in parameters if is_metadata(name)}
