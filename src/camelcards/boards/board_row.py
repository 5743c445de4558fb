"""A row of the table `boards`, as a named tuple."""

from datetime import datetime
from typing import NamedTuple

from camelcards.schemas.boards import Keep, Kind, Reset


class BoardRow(NamedTuple):
    """The settings that belong to other kinds of board are None."""

    key: int
    project_key: int
    slug: str
    title: str
    kind: Kind
    public: bool
    opens_at: datetime | None
    closes_at: datetime | None
    keep: Keep
    max_wrong: int
    penalty_seconds: int
    hints: bool
    created_at: datetime
    player_count: int
    reset: Reset | None = None
    time_zone: str = "UTC"
    freezes_at: datetime | None = None
    joining: bool = False
    join_code: str | None = None
    version: int = 0
    final_period: int = -1
    planned_minutes: int | None = None
