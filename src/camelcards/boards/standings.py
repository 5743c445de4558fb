"""Read a board's standings. Ranks are not stored: one new leader would change them all."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, Tuple, func, literal, select, tuple_

from camelcards.boards.boards import NoSuchPlayer, find_board
from camelcards.boards.freezing import frozen_player_count, is_frozen_for
from camelcards.boards.periods import clamp_to_window, day_of_key, first_day, period_at, period_key
from camelcards.boards.places import FROZEN_PART, RACE_PART, from_microseconds, stars_and_seconds
from camelcards.boards.search import searchable
from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.projects import Project
from camelcards.schemas.boards import RaceRow, Standings, WinningsRow
from camelcards.schemas.paging import next_cursor, read_cursor
from camelcards.storage.dialects import read_one_snapshot
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import jobs, periods, standings

_Row = Row[*tuple[Any, ...]]

_ORDER = (standings.c.result, standings.c.reached_at_microseconds, standings.c.job_key)
_PLACE = tuple_(*_ORDER)
# A subquery, not a join, so that the planner has no choice but to walk the index.
_JOB_ID = select(jobs.c.id).where(jobs.c.key == standings.c.job_key).scalar_subquery()
_ROWS = select(standings, _JOB_ID.label("job_id"))


class Table:
    """The standings of one board in one part and period, as one reader may see them."""

    def __init__(
        self,
        connection: Connection,
        project: Project,
        board: BoardRow,
        part: int = 1,
        at: date | datetime | None = None,
    ) -> None:
        self._connection, self.board = connection, board
        self.is_frozen = is_frozen_for(project, board)
        self.first_day = first_day(board, at or clamp_to_window(board, now()))
        self.period = period_at(board, self.first_day) if self.first_day else None
        if board.kind == "race":
            part = FROZEN_PART if self.is_frozen else RACE_PART
        self._here = (
            (standings.c.board_key == board.key)
            & (standings.c.period == period_key(self.first_day))
            & (standings.c.part == part)
        )

    def page(self, limit: int, cursor: str | None = None) -> Standings:
        after = read_cursor(cursor, len(_ORDER)) if cursor else None
        return self._ranked_page(self._rows(after, limit + 1), limit, is_first=after is None)

    def page_around(self, player: str, limit: int) -> Standings:
        """With the player in its middle, or as near to that as a full page allows."""
        theirs = self._row_of(player)
        if theirs is None:
            raise NoSuchPlayer
        below = self._rows(_place(theirs), limit)
        room_above = max(limit // 2, limit - 1 - len(below))
        above = self._rows_above(_place(theirs), room_above)
        return self._ranked_page([*above, theirs, *below], limit, len(above) < room_above)

    def matches(self, text: str, limit: int, cursor: str | None = None) -> Standings:
        """Each with their rank among all players."""
        rank = func.rank().over(order_by=standings.c.result).label("rank")
        ranked = select(standings, rank).where(self._here).subquery()
        order = [ranked.c[column.name] for column in _ORDER]
        job_id = select(jobs.c.id).where(jobs.c.key == ranked.c.job_key).scalar_subquery()
        query = select(ranked, job_id.label("job_id")).order_by(*order).limit(limit + 1)
        query = query.where(ranked.c.search_name.contains(searchable(text), autoescape=True))
        if cursor:
            query = query.where(_as_place(read_cursor(cursor, len(_ORDER))) < tuple_(*order))
        rows = self._connection.execute(query).all()
        return self._document([self._item(row.rank, row) for row in rows[:limit]], rows, limit)

    def ranks_of(self, job_keys: Collection[int]) -> dict[int, int]:
        """Of racers. One who came after a freeze has none."""
        theirs = select(standings.c.job_key, standings.c.result).where(self._here)
        own = theirs.where(standings.c.job_key.in_(job_keys)).subquery()
        better = select(func.count()).where(self._here, standings.c.result < own.c.result)
        ranks = select(own.c.job_key, better.correlate(own).scalar_subquery() + 1)
        return dict(self._connection.execute(ranks).all())

    def cursor_above(self, player: str, limit: int, text: str = "") -> str | None:
        """For the page of names with the text before a player's: empty for the first, or None."""
        theirs = self._row_of(player)
        above = self._rows_above(_place(theirs), limit + 1, text) if theirs else []
        if len(above) > limit:
            return next_cursor(above, 1, _place)
        return "" if above else None

    def everyone(self) -> Iterator[WinningsRow | RaceRow]:
        return self._ranked(self._rows(None, None))

    def player_count(self) -> int:
        if self.is_frozen:
            return frozen_player_count(self._connection, self.board)
        if self.period is None:
            return self.board.player_count
        count = select(periods.c.player_count).filter_by(
            board_key=self.board.key, period=period_key(self.first_day)
        )
        return self._connection.scalar(count) or 0

    def _row_of(self, player: str) -> _Row | None:
        return self._connection.execute(_ROWS.where(self._here).filter_by(player=player)).first()

    def _rows(self, after: Sequence[int] | None, limit: int | None) -> Sequence[_Row]:
        query = _ROWS.where(self._here)
        if after:
            query = query.where(_as_place(after) < _PLACE)
        return self._connection.execute(query.order_by(*_ORDER).limit(limit)).all()

    def _rows_above(self, place: Sequence[int], limit: int, text: str = "") -> Sequence[_Row]:
        query = _ROWS.where(self._here, _as_place(place) > _PLACE)
        if text:
            query = query.where(standings.c.search_name.contains(searchable(text), autoescape=True))
        nearest_first = query.order_by(*(column.desc() for column in _ORDER)).limit(limit)
        return self._connection.execute(nearest_first).all()[::-1]

    def _count(self, *conditions: Any) -> int:
        count = select(func.count()).select_from(standings).where(self._here, *conditions)
        return self._connection.execute(count).scalar_one()

    def _rank_of(self, row: _Row) -> int:
        return self._count(standings.c.result < row.result) + 1

    def _ranked_page(self, rows: Sequence[_Row], limit: int, is_first: bool) -> Standings:
        rank = position = 1
        if rows and not is_first:
            rank = self._rank_of(rows[0])
            earlier = tuple_(*_ORDER[1:]) < _as_place(_place(rows[0])[1:])
            position = rank + self._count(standings.c.result == rows[0].result, earlier)
        return self._document(list(self._ranked(rows[:limit], rank, position)), rows, limit)

    def _ranked(
        self, rows: Sequence[_Row], rank: int = 1, first_position: int = 1
    ) -> Iterator[WinningsRow | RaceRow]:
        for index, row in enumerate(rows):
            if index and row.result != rows[index - 1].result:
                rank = first_position + index
            yield self._item(rank, row)

    def _item(self, rank: int, row: _Row) -> WinningsRow | RaceRow:
        return _race_row(rank, row) if self.board.kind == "race" else _winnings_row(rank, row)

    def _document(
        self, items: list[WinningsRow | RaceRow], rows: Sequence[_Row], limit: int
    ) -> Standings:
        return Standings(
            items=items,
            next_cursor=next_cursor(rows, limit, _place),
            player_count=self.player_count(),
            period=self.period,
        )


def open_table(
    connection: Connection,
    project: Project,
    slug: str,
    part: int,
    at: date | datetime | None = None,
    cursor: str | None = None,
) -> Table:
    """All that is then read on this fresh connection is as of one moment."""
    read_one_snapshot(connection)
    board = find_board(connection, project, slug)
    if board.reset and cursor and not at:
        at = _period_of_cursor(connection, board, cursor)
    return Table(connection, project, board, part, at)


def get_standings(
    connection: Connection,
    project: Project,
    slug: str,
    part: int,
    limit: int,
    cursor: str | None = None,
    around: str | None = None,
    search: str | None = None,
    at: date | datetime | None = None,
) -> Standings:
    """A page from the top, after a cursor, or with one player in its middle."""
    if search and around:
        raise BadRequest("search: cannot go together with around")
    table = open_table(connection, project, slug, part, at, cursor)
    if search:
        return table.matches(search, limit, cursor)
    return table.page_around(around, limit) if around and not cursor else table.page(limit, cursor)


def _period_of_cursor(connection: Connection, board: BoardRow, cursor: str) -> date | None:
    """Keeps whoever pages across midnight in the period where they began."""
    _, microseconds, job_key = read_cursor(cursor, len(_ORDER))
    stored = select(standings.c.period).filter_by(board_key=board.key)
    if key := connection.scalar(stored.where(standings.c.job_key == literal(job_key, BigInteger))):
        return day_of_key(key)
    # The cursor's entry has lost its place since, so go by when it was received.
    return from_microseconds(microseconds) if 0 <= microseconds < 10**17 else None


def export_standings(
    connection: Connection,
    project: Project,
    slug: str,
    part: int,
    at: date | datetime | None = None,
) -> tuple[Table, Iterator[WinningsRow | RaceRow]]:
    table = open_table(connection, project, slug, part, at)
    return table, table.everyone()


def _place(row: _Row) -> list[int]:
    return [getattr(row, column.name) for column in _ORDER]


def _as_place(numbers: Sequence[int]) -> Tuple:
    return tuple_(*(literal(number, BigInteger) for number in numbers))


def _winnings_row(rank: int, row: _Row) -> WinningsRow:
    return WinningsRow(
        rank=rank,
        player=row.player,
        score=-row.result,
        job_id=row.job_id,
        submitted_at=from_microseconds(row.reached_at_microseconds),
    )


def _race_row(rank: int, row: _Row) -> RaceRow:
    stars, seconds = stars_and_seconds(row.result)
    return RaceRow(rank=rank, player=row.player, stars=stars, seconds=seconds, wrong=row.wrong)
