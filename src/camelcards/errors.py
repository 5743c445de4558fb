"""The service's errors. The API gives each kind of `Refusal` its HTTP status."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from camelcards.scoring.parser.errors import InvalidInput

Given = TypeVar("Given")
Result = TypeVar("Result")


class Refusal(Exception):
    """`code` is stable, for programs. The message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Unauthorized(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "unauthorized",
            "Send an API key as 'Authorization: Bearer KEY'. In a browser, sign in with it.",
        )


class Forbidden(Refusal):
    """The caller may not do this."""


class NotFound(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("not_found", message)


class Gone(Refusal):
    """What was asked for once existed, and is no longer kept."""


class Conflict(Refusal):
    """The request is valid, but conflicts with the current state."""


class BadRequest(Refusal):
    def __init__(self, message: str, code: str = "invalid_request") -> None:
        super().__init__(code, message)


class TooLarge(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("too_large", message)


class UploadStalled(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("upload_stalled", message)


class BacklogFull(Refusal):
    def __init__(self, max_backlog: int) -> None:
        super().__init__(
            "backlog_full",
            f"This would leave more than the project's limit of {max_backlog:,} jobs unfinished"
            " (max_backlog). Try again shortly.",
        )
        self.max_backlog = max_backlog


class StorageLimitReached(Forbidden):
    def __init__(self, max_stored_bytes: int) -> None:
        super().__init__(
            "storage_limit_reached",
            f"This would store more than the project's limit of {max_stored_bytes:,} bytes"
            " of inputs (max_stored_bytes). Delete some jobs, or ask the operator for more.",
        )


class Unavailable(Refusal):
    """The fault is the service's, and the same request may work later."""


class DatabaseUnavailable(Unavailable):
    """The message is safe for any caller. `reason` is for the operator."""

    def __init__(self, reason: str) -> None:
        super().__init__("database_unavailable", "The database is unavailable. Try again shortly.")
        self.reason = reason


class WriteConflict(DatabaseUnavailable):
    """The database rolled the transaction back in favour of another. It can be run again."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.args = ("The request kept conflicting with others. Try again shortly.",)


class LockTimeout(Exception):
    """A row stayed locked for longer than its caller chose to wait."""


class DiskFull(DatabaseUnavailable):
    """A write did not fit. A smaller one may, and so may this one after a deletion."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.args = ("The database has no room left. Delete some jobs, or try again later.",)


def reason_of(fault: Mapping[str, Any]) -> str:
    """Return a pydantic error's message, worded to follow the name of its field."""
    return str(fault["msg"]).removeprefix("Value error, ").removeprefix("Input ")


def result_or_error(
    step: Callable[[Given], Result], given: Given | Exception
) -> Result | Exception:
    """Run a step on one item of a group. A refusal is returned, so it fails only that item."""
    if isinstance(given, Exception):
        return given
    try:
        return step(given)
    except (Refusal, InvalidInput) as refusal:
        return refusal


def unwrap(outcome: Result | Exception) -> Result:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
