"""The parser's errors, and helpers that format their messages."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_REPORTED_ERRORS = 20
_TRUNCATED_SUFFIX = f" (and more than {MAX_REPORTED_ERRORS - 1} other faults)"
_MAX_QUOTED_CHARACTERS = 24


@dataclass(frozen=True)
class InputError:
    """One fault. `line` counts from 1, and is None when the whole file is at fault."""

    line: int | None
    message: str

    def __str__(self) -> str:
        return self.message if self.line is None else f"Line {self.line}: {self.message}"


class InvalidInput(ValueError):
    """The input cannot be scored. `errors` holds the first 20 faults.

    As text, it is the first fault and a count of the others.
    """

    errors: list[InputError]

    def __init__(self, errors: Sequence[InputError]) -> None:
        super().__init__(errors)
        self.errors = list(errors[:MAX_REPORTED_ERRORS])
        self._count = len(errors)

    def __str__(self) -> str:
        first, others = self.errors[0], self._count - 1
        if self._count > MAX_REPORTED_ERRORS:
            return f"{first}{_TRUNCATED_SUFFIX}"
        return f"{first} (and {others} more fault{'s' * (others > 1)})" if others else str(first)


def list_faults(detail: str, errors: Sequence[InputError]) -> list[str]:
    """Return the lines to show for an input's errors, with a last one if the list was truncated."""
    more = [f"There are more faults than these {len(errors)}."] * detail.endswith(_TRUNCATED_SUFFIX)
    return [*map(str, errors), *more] or [detail]


def invalid_file(message: str) -> InvalidInput:
    return InvalidInput([InputError(None, message)])


class BadLine(Exception):
    """An error in one line. The caller knows the line number, and makes an `InputError` of it."""


def quoted(text: str) -> str:
    """Return a user's text for a message: truncated, and with control characters escaped."""
    cut = len(text) > _MAX_QUOTED_CHARACTERS
    return repr(text[:_MAX_QUOTED_CHARACTERS] + "..." * cut)


def describe_lines(first_few: Sequence[int], count: int) -> str:
    listed = ", ".join(map(str, first_few)) + ", ..." * (count > len(first_few))
    return f"1 line (line {listed})" if count == 1 else f"{count:,} lines (lines {listed})"
