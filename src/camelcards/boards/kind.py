"""What a way of scoring a board provides. Each is listed in `kinds.py`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection

from camelcards.boards.board_row import BoardRow
from camelcards.boards.standing_row import StandingRow
from camelcards.errors import Conflict
from camelcards.schemas.boards import Kind


class Entry(NamedTuple):
    """A request to enter a player. A racer is entered by request, the roster or the join code."""

    kind: Kind
    slug: str
    player: str
    by: Literal["request", "roster", "code"] = "request"
    token: str | None = None


class EntryRefused(Conflict):
    """A kind cannot count the scored entry that has this job key, so a worker fails that job."""

    def __init__(self, code: str, message: str, job_key: int) -> None:
        super().__init__(code, message)
        self.job_key = job_key


class BoardKind(ABC):
    """A kind says what entries are worth. Shared code stores, ranks and announces the rows."""

    # The settings that this kind has, with their defaults.
    defaults: ClassVar[Mapping[str, Any]]
    # A change to one of these settings derives the standings again.
    scoring_settings: Sequence[str] = ()
    # The names of its rankings in events: one for each part, or a single one.
    rankings: Sequence[str]
    # If the board issues the inputs, only `manage` may read their jobs. A player then has one
    # entry, and is ranked as soon as they enter, not when a worker has scored the job.
    issues_inputs = False
    # Whether `ranks.py` keeps a histogram, which a small board can do without.
    has_histogram = True

    @property
    def ranks_each_part(self) -> bool:
        return len(self.rankings) > 1

    @abstractmethod
    def rows_of_entries(
        self, connection: Connection, board: BoardRow, which: ColumnElement[bool]
    ) -> list[StandingRow]:
        """Return the rows that each of these entries would earn, were it its player's only one."""

    @abstractmethod
    def combine(self, board: BoardRow, rows: Sequence[StandingRow]) -> StandingRow:
        """Make one row of a player's rows in a period and part. Any may be an earlier result."""

    @abstractmethod
    def describe(self, row: StandingRow) -> dict[str, Any]:
        """Return the fields that this kind adds to a row of the published standings."""

    def admit(
        self, connection: Connection, board: BoardRow, entry: Entry, unstored: Iterable[Entry]
    ) -> None:
        """Raise to refuse an entry. `unstored` are the board's earlier ones in this transaction."""
        return

    def store(self, connection: Connection, entered: Sequence[tuple[int, datetime, Entry]]) -> None:
        """Store anything else that new entries need. Each comes with its job's key and time."""
        return

    def star_times(
        self, connection: Connection, board: BoardRow, before: datetime | None
    ) -> dict[int, list[datetime]]:
        """Return when stars were won, by part and earliest first, for the chart on the page."""
        return {}
