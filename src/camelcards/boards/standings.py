"""Read a board's standings. Ranks are not stored: one new leader would change them all."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, Tuple, func, literal, select, tuple_

from camelcards.boards.boards import find_board
from camelcards.boards.places import RACE_PART, from_microseconds, stars_and_seconds
from camelcards.errors import NotFound
from camelcards.projects import Project
from camelcards.schemas.boards import RaceRow, Standings, WinningsRow
from camelcards.schemas.paging import next_cursor, read_cursor
from camelcards.storage.dialects import read_one_snapshot
from camelcards.storage.tables import jobs, standings

_Row = Row[*tuple[Any, ...]]

_ORDER = (standings.c.result, standings.c.reached_at_microseconds, standings.c.job_key)
_PLACE = tuple_(*_ORDER)
# A subquery, not a join, so that the planner has no choice but to walk the index.
_JOB_ID = select(jobs.c.id).where(jobs.c.key == standings.c.job_key).scalar_subquery()


class _Table:
    """The standings of one board in one part."""

    def __init__(self, connection: Connection, project: Project, slug: str, part: int) -> None:
        read_one_snapshot(connection)
        self._connection = connection
        self.board = find_board(connection, project, slug)
        self._is_race = self.board.kind == "race"
        self._here = (
            (standings.c.board_key == self.board.key)
            & (standings.c.period == 0)
            & (standings.c.part == (RACE_PART if self._is_race else part))
        )

    def rows(self, after: Sequence[int] | None, limit: int | None) -> Sequence[_Row]:
        query = select(standings, _JOB_ID.label("job_id")).where(self._here)
        if after:
            query = query.where(_as_place(after) < _PLACE)
        return self._connection.execute(query.order_by(*_ORDER).limit(limit)).all()

    def place_above(self, player: str, distance: int) -> Sequence[int] | None:
        places = select(*_ORDER).where(self._here)
        theirs = self._connection.execute(places.where(standings.c.player == player)).first()
        if theirs is None:
            raise NotFound("There is no such player on this board.")
        above = places.where(_as_place(theirs) > _PLACE).order_by(*(c.desc() for c in _ORDER))
        return self._connection.execute(above.offset(distance - 1).limit(1)).first()

    def rank_and_position(self, row: _Row) -> tuple[int, int]:
        count = select(func.count()).select_from(standings).where(self._here)
        better = count.where(standings.c.result < row.result)
        tied_earlier = count.where(
            standings.c.result == row.result, tuple_(*_ORDER[1:]) < _as_place(_place(row)[1:])
        )
        rank = self._connection.execute(better).scalar_one() + 1
        return rank, rank + self._connection.execute(tied_earlier).scalar_one()

    def ranked(
        self, rows: Sequence[_Row], rank: int = 1, first_position: int = 1
    ) -> Iterator[WinningsRow | RaceRow]:
        for index, row in enumerate(rows):
            if index and row.result != rows[index - 1].result:
                rank = first_position + index
            yield _race_row(rank, row) if self._is_race else _winnings_row(rank, row)


def get_standings(
    connection: Connection,
    project: Project,
    slug: str,
    part: int,
    limit: int,
    cursor: str | None = None,
    around: str | None = None,
) -> Standings:
    """A page from the top, after a cursor, or with one player in its middle."""
    table = _Table(connection, project, slug, part)
    after: Sequence[int] | None = None
    if cursor:
        after = read_cursor(cursor, len(_ORDER))
    elif around:
        after = table.place_above(around, limit // 2 + 1)
    rows = table.rows(after, limit + 1)
    start = table.rank_and_position(rows[0]) if after and rows else (1, 1)
    return Standings(
        items=list(table.ranked(rows[:limit], *start)),
        next_cursor=next_cursor(rows, limit, _place),
        player_count=table.board.player_count,
    )


def players_like(
    connection: Connection, project: Project, slug: str, text: str, limit: int
) -> list[str]:
    names = select(standings.c.player).where(
        standings.c.board_key == find_board(connection, project, slug).key,
        standings.c.player.icontains(text, autoescape=True),
    )
    return list(connection.scalars(names.distinct().order_by(standings.c.player).limit(limit)))


def export_standings(
    connection: Connection, project: Project, slug: str, part: int
) -> tuple[Sequence[str], Iterator[WinningsRow | RaceRow]]:
    """The names of the fields, and every row as of one moment."""
    table = _Table(connection, project, slug, part)
    row_type = RaceRow if table.board.kind == "race" else WinningsRow
    return list(row_type.model_fields), table.ranked(table.rows(None, None))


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
