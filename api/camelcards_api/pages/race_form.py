"""From what a teacher typed to the settings of a race."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.schemas.boards import NewBoard, as_time_zone, load_zone
from camelcards.schemas.names import is_slug, searchable
from camelcards_api.problems import name_faults

DEFAULTS = {
    "title": "Camel Cards race",
    "players": "",
    "start": "now",
    "start_at": "",
    "zone": "",
    "minutes": "45",
    "joining": "on",
    "hints": "on",
    "public": "on",
    "max_wrong": "10",
    "penalty_seconds": "60",
    "slug": "",
    # It ends the board's address, so the same form sent twice makes one race.
    "ticket": "",
}

_DELAYS = {"now": timedelta(), "soon": timedelta(minutes=5)}
_LONGEST_MINUTES = 525_600


def read_race(sent: Mapping[str, str]) -> NewBoard:
    """Raises `BadRequest`, in the form's own words."""
    opens_at, closes_at = _start(sent), None
    if sent["minutes"].strip():
        minutes = _whole(sent["minutes"], "The length in minutes", 1, _LONGEST_MINUTES)
        closes_at = opens_at + timedelta(minutes=minutes)
    try:
        return NewBoard(
            slug=_slug(sent),
            kind="race",
            title=sent["title"].strip() or DEFAULTS["title"],
            opens_at=opens_at,
            closes_at=closes_at,
            max_wrong=_whole(sent["max_wrong"], "The number of wrong answers", 1, 10_000),
            penalty_seconds=_whole(sent["penalty_seconds"], "The penalty", 0, 604_800),
            joining=bool(sent["joining"]),
            hints=bool(sent["hints"]),
            public=bool(sent["public"]),
        )
    except ValidationError as error:
        raise BadRequest(name_faults(error.errors())) from None


def _slug(sent: Mapping[str, str]) -> str:
    if not (chosen := sent["slug"].strip().lower()):
        words = "-".join(re.findall("[a-z0-9]+", searchable(sent["title"])))
        return f"{words[:40].rstrip('-') or 'race'}-{sent['ticket']}"
    if not is_slug(chosen) or chosen == "new":
        raise BadRequest("The address should be 1 to 64 of a-z, 0-9 and -, and not “new”.")
    return chosen


def _whole(text: str, what: str, least: int, most: int) -> int:
    if not (re.fullmatch(r"\d{1,9}", text.strip()) and least <= int(text) <= most):
        raise BadRequest(f"{what} should be a whole number from {least} to {most:,}.")
    return int(text)


def _start(sent: Mapping[str, str]) -> datetime:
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
