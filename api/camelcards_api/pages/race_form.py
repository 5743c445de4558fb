"""The fields that a race's forms share. A fault is a `BadRequest`, in the form's own words."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from camelcards.boards.board_row import BoardRow
from camelcards.boards.races.organiser_controls import length_in_minutes
from camelcards.errors import BadRequest
from camelcards.infra.clock import now
from camelcards.schemas.boards import BoardChanges, as_time_zone, load_zone
from camelcards.schemas.names import as_player
from camelcards_api.http.problems import describe_validation_errors

DEFAULT_TITLE = "Camel Cards race"
_DELAYS = {"now": timedelta(), "soon": timedelta(minutes=5)}
_MAX_MINUTES = 525_600


def settings_of(board: BoardRow) -> dict[str, str]:
    """Return a race's settings as the values of the form's fields."""
    return {
        "title": board.title,
        "minutes": str(length_in_minutes(board) or ""),
        "max_wrong": str(board.max_wrong),
        "penalty_seconds": str(board.penalty_seconds),
    }


def read_settings(sent: Mapping[str, str]) -> BoardChanges:
    try:
        return BoardChanges(
            title=sent["title"].strip() or DEFAULT_TITLE,
            max_wrong=_integer(sent["max_wrong"], "The number of wrong answers", 1, 10_000),
            penalty_seconds=_integer(sent["penalty_seconds"], "The penalty", 0, 604_800),
        )
    except ValidationError as error:
        raise BadRequest(describe_validation_errors(error.errors())) from None


def read_name(typed: str, what: str = "A name") -> str:
    try:
        return as_player(typed)
    except ValueError as fault:
        raise BadRequest(f"{what} {fault}.") from None


def read_length(minutes: str) -> timedelta | None:
    if not minutes.strip():
        return None
    return timedelta(minutes=_integer(minutes, "The length in minutes", 1, _MAX_MINUTES))


def _integer(text: str, what: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"\d{1,9}", text.strip()) and least <= int(text) <= most):
        raise BadRequest(f"{what} should be a whole number from {least} to {most:,}.")
    return int(text)


def read_start(sent: Mapping[str, str]) -> datetime:
    if sent["start"] in _DELAYS:
        return now() + _DELAYS[sent["start"]]
    zone = _zone(sent["zone"].strip())
    try:
        local = datetime.fromisoformat(sent["start_at"]).replace(tzinfo=zone)
    except ValueError:
        raise BadRequest("Choose the day and the time of the start.") from None
    if not now().year - 1 <= local.year <= now().year + 100:
        raise BadRequest("Check the year of the start.")
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise BadRequest(f"The clocks change around {local:%H:%M} that day. Choose another time.")
    if local < now() - timedelta(minutes=5):
        raise BadRequest(f"{local:%F %H:%M} has already passed in {zone}.")
    return local.astimezone(UTC)


def _zone(name: str) -> ZoneInfo:
    try:
        return load_zone(as_time_zone(name))
    except ValueError:
        raise BadRequest("The time zone should be a name such as Europe/Berlin or UTC.") from None
