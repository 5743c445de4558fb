"""Read a board's standings. Ranks are not stored: one new leader would change them all."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, func, literal, select, tuple_

from camelcards.boards.boards import NoSuchPlayer, find_board
from camelcards.boards.periods import clamp_to_window, day_of_key, first_day, period_at, period_key
from camelcards.boards.races.freezing import frozen_player_count, is_frozen_for
from camelcards.boards.standing_row import FROZEN_PART, RACE_PART, stars_and_seconds
from camelcards.clock import now
from camelcards.errors import BadRequest
from camelcards.projects import Project
from camelcards.schemas.boards import RaceRow, Standings, WinningsRow
from camelcards.schemas.names import searchable
from camelcards.storage.columns import from_microseconds
from camelcards.storage.dialects import begin_snapshot
from camelcards.storage.pagination import AnyRow, Paginator, parse_cursor
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import jobs, periods, standings

_ORDER = (standings.c.result, standings.c.reached_at_microseconds, standings.c.job_key)
# A subquery, not a join, so that the planner has no choice but to walk the index.
_JOB_ID = select(jobs.c.id).where(jobs.c.key == standings.c.job_key).scalar_subquery()
_ROWS = select(standings, _JOB_ID.label("job_id"))


class Bookmark(NamedTuple):
    """The last row that was read. The default is the start."""

    cursor: str | None = None
    position: int = 0
    rank: int = 0
    result: int | None = None


class StandingsReader:
    """Reads one board's standings in one part and period, as the given project may see them."""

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
        self._scope = (
            (standings.c.board_key == board.key)
            & (standings.c.period == period_key(self.first_day))
            & (standings.c.part == part)
        )
        self._paginator = Paginator(_ROWS.where(self._scope), _ORDER)

    def page(self, limit: int, cursor: str | None = None) -> Standings:
        rows = self._paginator.rows(self._connection, limit + 1, cursor)
        return self._ranked_page(rows, limit, is_first=not cursor)

    def page_around(self, player: str, limit: int) -> Standings:
        """A page with the player in its middle, or as near to it as a full page allows."""
        player_row = self._row_of(player)
        if player_row is None:
            raise NoSuchPlayer
        cursor = self._paginator.cursor_of(player_row)
        below = self._paginator.rows(self._connection, limit, cursor)
        room_above = max(limit // 2, limit - 1 - len(below))
        above = self._paginator.rows(self._connection, room_above, cursor, backwards=True)
        return self._ranked_page(
            [*reversed(above), player_row, *below], limit, len(above) < room_above
        )

    def search(self, text: str, limit: int, cursor: str | None = None) -> Standings:
        """The players whose names contain the text, each with their rank among all players."""
        rank = func.rank().over(order_by=standings.c.result).label("rank")
        ranked = select(standings, rank).where(self._scope).subquery()
        order = [ranked.c[column.name] for column in _ORDER]
        job_id = select(jobs.c.id).where(jobs.c.key == ranked.c.job_key).scalar_subquery()
        query = select(ranked, job_id.label("job_id"))
        query = query.where(ranked.c.search_name.contains(searchable(text), autoescape=True))
        paginator = Paginator(query, order)
        rows = paginator.rows(self._connection, limit + 1, cursor)
        items = [self._as_row(row.rank, row) for row in rows[:limit]]
        return self._as_schema(items, paginator.next_cursor(rows, limit))

    def ranks_of(self, job_keys: Collection[int]) -> dict[int, int]:
        """Racers' ranks, by job key. A racer who entered after the freeze has no frozen rank."""
        results = select(standings.c.job_key, standings.c.result).where(self._scope)
        own = results.where(standings.c.job_key.in_(job_keys)).subquery()
        better = select(func.count()).where(self._scope, standings.c.result < own.c.result)
        ranks = select(own.c.job_key, better.correlate(own).scalar_subquery() + 1)
        return dict(self._connection.execute(ranks).all())

    def previous_cursor(self, player: str, limit: int, text: str = "") -> str | None:
        """The cursor of the page before the player's: empty for the first page, None if none."""
        player_row = self._row_of(player)
        if player_row is None:
            return None
        named = (
            [standings.c.search_name.contains(searchable(text), autoescape=True)] if text else []
        )
        paginator, cursor = (
            replace(self._paginator, where=named),
            self._paginator.cursor_of(player_row),
        )
        above = paginator.rows(self._connection, limit + 1, cursor, backwards=True)
        if len(above) > limit:
            return paginator.cursor_of(above[-1])
        return "" if above else None

    def rows_after(
        self, after: Bookmark, limit: int
    ) -> tuple[list[WinningsRow | RaceRow], Bookmark]:
        """For reading all rows in steps. Ranks carry on from the bookmark, with no counting."""
        items = []
        _, position, rank, result = after
        rows = self._paginator.rows(self._connection, limit, after.cursor)
        for row in rows:
            position += 1
            if row.result != result:
                rank, result = position, row.result
            items.append(self._as_row(rank, row))
        cursor = self._paginator.cursor_of(rows[-1]) if rows else after.cursor
        return items, Bookmark(cursor, position, rank, result)

    def has_names_beyond_ascii(self) -> bool:
        named = select(standings.c.job_key).where(standings.c.player.regexp_match(r"[^\x01-\x7f]"))
        return self._connection.scalar(named.where(self._scope).limit(1)) is not None

    def player_count(self) -> int:
        if self.is_frozen:
            return frozen_player_count(self._connection, self.board)
        if self.period is None:
            return self.board.player_count
        count = select(periods.c.player_count).filter_by(
            board_key=self.board.key, period=period_key(self.first_day)
        )
        return self._connection.scalar(count) or 0

    def _row_of(self, player: str) -> AnyRow | None:
        return self._connection.execute(_ROWS.where(self._scope).filter_by(player=player)).first()

    def _count(self, *conditions: Any) -> int:
        count = select(func.count()).select_from(standings).where(self._scope, *conditions)
        return self._connection.execute(count).scalar_one()

    def _ranked_page(self, rows: Sequence[AnyRow], limit: int, is_first: bool) -> Standings:
        rank = position = 1
        if rows and not is_first:
            rank = self._count(standings.c.result < rows[0].result) + 1
            first = (literal(rows[0]._mapping[column], BigInteger) for column in _ORDER[1:])
            earlier = tuple_(*_ORDER[1:]) < tuple_(*first)
            position = rank + self._count(standings.c.result == rows[0].result, earlier)
        items = list(self._ranked(rows[:limit], rank, position))
        return self._as_schema(items, self._paginator.next_cursor(rows, limit))

    def _ranked(
        self, rows: Sequence[AnyRow], rank: int, first_position: int
    ) -> Iterator[WinningsRow | RaceRow]:
        for index, row in enumerate(rows):
            if index and row.result != rows[index - 1].result:
                rank = first_position + index
            yield self._as_row(rank, row)

    def _as_row(self, rank: int, row: AnyRow) -> WinningsRow | RaceRow:
        return _race_row(rank, row) if self.board.kind == "race" else _winnings_row(rank, row)

    def _as_schema(self, items: list[WinningsRow | RaceRow], next_cursor: str | None) -> Standings:
        return Standings(
            items=items,
            next_cursor=next_cursor,
            player_count=self.player_count(),
            period=self.period,
        )


def open_standings(
    connection: Connection,
    project: Project,
    slug: str,
    part: int,
    at: date | datetime | None = None,
    cursor: str | None = None,
) -> StandingsReader:
    """Starts a snapshot, so that all later reads agree. The connection must be unused."""
    begin_snapshot(connection)
    board = find_board(connection, project, slug)
    if board.reset and cursor and not at:
        at = _period_of_cursor(connection, board, cursor)
    return StandingsReader(connection, project, board, part, at)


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
    reader = open_standings(connection, project, slug, part, at, cursor)
    if search:
        return reader.search(search, limit, cursor)
    return (
        reader.page_around(around, limit) if around and not cursor else reader.page(limit, cursor)
    )


def _period_of_cursor(connection: Connection, board: BoardRow, cursor: str) -> date | None:
    """The cursor's period, so that paging across midnight stays in the period where it began."""
    _, microseconds, job_key = parse_cursor(cursor, len(_ORDER))
    stored = select(standings.c.period).filter_by(board_key=board.key)
    if key := connection.scalar(stored.where(standings.c.job_key == literal(job_key, BigInteger))):
        return day_of_key(key)
    # The cursor's entry is no longer ranked, so use the time at which it was received.
    return from_microseconds(microseconds) if 0 <= microseconds < 10**17 else None


def _winnings_row(rank: int, row: AnyRow) -> WinningsRow:
    return WinningsRow(
        rank=rank,
        player=row.player,
        score=-row.result,
        job_id=row.job_id,
        submitted_at=from_microseconds(row.reached_at_microseconds),
    )


def _race_row(rank: int, row: AnyRow) -> RaceRow:
    stars, seconds = stars_and_seconds(row.result)
    return RaceRow(rank=rank, player=row.player, stars=stars, seconds=seconds, wrong=row.wrong)
