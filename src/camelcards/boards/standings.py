"""Read a board's standings, and the list of its periods."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import groupby
from operator import attrgetter

from sqlalchemy import BigInteger, Connection, literal, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import NoSuchPlayer, find_board
from camelcards.boards.freezing import frozen_player_count, is_frozen_for
from camelcards.boards.kinds import kind_of
from camelcards.boards.periods import (
    clamp_to_window,
    day_of_key,
    first_day,
    is_final,
    period_at,
    period_key,
)
from camelcards.boards.profiles import profiles_of
from camelcards.boards.ranks import find_ranks
from camelcards.boards.standing_row import FROZEN_PART, ONLY_PART, StandingRow
from camelcards.boards.standings_updates import OF_PLAYERS
from camelcards.errors import BadRequest
from camelcards.infra.clock import now
from camelcards.infra.database.columns import from_microseconds
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.pagination import AnyRow, Paginator, parse_cursor
from camelcards.infra.database.search import has_every_word
from camelcards.infra.database.tables import (
    IN_RANK_ORDER,
    entries,
    jobs,
    periods,
    standings,
)
from camelcards.projects import Project
from camelcards.schemas.boards import ROW_TYPES, PeriodSummary, RaceRow, Standings, WinningsRow
from camelcards.schemas.names import searchable
from camelcards.schemas.paging import Page

Row = WinningsRow | RaceRow
# A reader who has no key of the project does not get these fields of a row.
PRIVATE_FIELDS = {"metadata"}

_ORDER = (standings.c.result, standings.c.reached_at_microseconds, standings.c.job_key)
_JOB_ID = select(jobs.c.id).where(jobs.c.key == standings.c.job_key).scalar_subquery()
_ROWS = select(*standings.c[StandingRow._fields], _JOB_ID.label("job_id"))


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
        self.kind = kind_of(board)
        live_part = part if self.kind.ranks_each_part else ONLY_PART
        self._part = FROZEN_PART if self.is_frozen else live_part
        self._scope = (
            (standings.c.board_key == board.key)
            & (standings.c.period == period_key(self.first_day))
            & (standings.c.part == self._part)
        )
        self._paginator = Paginator(_ROWS.where(self._scope, IN_RANK_ORDER), _ORDER)

    def page(self, limit: int, cursor: str | None = None) -> Standings:
        rows = self._paginator.rows(self._connection, limit + 1, cursor)
        return self._ranked_page(rows, limit, is_first=not cursor)

    def page_around(self, player: str, limit: int) -> Standings:
        """Return a page with the player as near to its middle as a full page allows."""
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
        """Return the players whose names have every word, each with their rank among all."""
        return self._sparse_page(self._searching(text), limit, cursor)

    def page_of(self, players: Collection[str], limit: int, cursor: str | None = None) -> Standings:
        """Return only these players, each with their rank among all."""
        return self._sparse_page(self._of_players(players), limit, cursor)

    def row_of(self, player: str) -> Row | None:
        row = self._row_of(player)
        return self._as_rows([row], self.ranks_of([row.job_key]))[0] if row else None

    def only_player_called(self, name: str) -> str | None:
        """Return the player who is shown under this name, or None unless there is exactly one."""
        alike = select(standings.c.player).where(self._scope, IN_RANK_ORDER)
        players = self._connection.scalars(alike.filter_by(search_name=searchable(name)).limit(2))
        match list(profiles_of(self._connection, self.board.project_key, players.all()).values()):
            case [only] if name == (only.display_name or only.player):
                return only.player
        return None

    def job_keys_of(self, players: Collection[str]) -> dict[str, int]:
        """Return the entry that counts, for each of these players who is in the standings."""
        rows = self._of_players(players).rows(self._connection, None, None)
        return {row.player: row.job_key for row in rows}

    def ranks_of(self, job_keys: Collection[int]) -> dict[int, int]:
        """Return ranks by job key. A racer who is banned, or entered after a freeze, has none."""
        period = period_key(self.first_day)
        return find_ranks(self._connection, self.board.key, period, self._part, job_keys)

    def previous_cursor(self, player: str, limit: int, text: str = "") -> str | None:
        """Return the cursor of the page before the player's: empty for the first, or None."""
        player_row = self._row_of(player)
        if player_row is None:
            return None
        paginator, cursor = self._searching(text), self._paginator.cursor_of(player_row)
        above = paginator.rows(self._connection, limit + 1, cursor, backwards=True)
        if len(above) > limit:
            return paginator.cursor_of(above[-1])
        return "" if above else None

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

    def _of_players(self, players: Collection[str]) -> Paginator:
        query = _ROWS.where(OF_PLAYERS).filter_by(
            period=period_key(self.first_day), part=self._part
        )
        values = {"board_key": self.board.key, "players": list(players)}
        return Paginator(query, _ORDER, parameters=values)

    def _searching(self, text: str) -> Paginator:
        return replace(self._paginator, where=[has_every_word(standings.c.search_name, text)])

    def _sparse_page(self, paginator: Paginator, limit: int, cursor: str | None) -> Standings:
        rows = paginator.rows(self._connection, limit + 1, cursor)
        ranks = self.ranks_of([row.job_key for row in rows[:limit]])
        return self._as_schema(rows[:limit], ranks, paginator.next_cursor(rows, limit))

    def _ranked_page(self, rows: Sequence[AnyRow], limit: int, is_first: bool) -> Standings:
        """Rank adjacent rows from the first two results, since the first may tie with earlier."""
        ties = [list(tie) for _, tie in groupby(rows[:limit], attrgetter("result"))]
        known = {} if is_first else self.ranks_of([tie[0].job_key for tie in ties[:2]])
        ranks: dict[int, int] = {}
        rank = 1
        for tie in ties:
            rank = known.get(tie[0].job_key, rank)
            ranks |= {row.job_key: rank for row in tie}
            rank += len(tie)
        return self._as_schema(rows[:limit], ranks, self._paginator.next_cursor(rows, limit))

    def _as_rows(self, rows: Sequence[AnyRow], ranks: dict[int, int]) -> list[Row]:
        players = [row.player for row in rows]
        profile_of = profiles_of(self._connection, self.board.project_key, players)
        return [
            ROW_TYPES[self.board.kind](
                rank=ranks[row.job_key],
                **self.kind.describe(StandingRow(*row[:-1])),
                **dict(profile_of[row.player], job_id=row.job_id),
            )
            for row in rows
        ]

    def _as_schema(
        self, rows: Sequence[AnyRow], ranks: dict[int, int], next_cursor: str | None
    ) -> Standings:
        return Standings(
            kind=self.board.kind,
            items=self._as_rows(rows, ranks),
            next_cursor=next_cursor,
            player_count=self.player_count(),
            period=self.period,
            final=is_final(self.board, self.first_day or now()) and not self.is_frozen,
        )


def open_standings(
    connection: Connection,
    project: Project,
    slug: str,
    part: int,
    at: date | datetime | None = None,
    cursor: str | None = None,
) -> StandingsReader:
    """Start a snapshot, so that all later reads agree. The connection must be unused."""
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
    players: Collection[str] | None = None,
) -> Standings:
    """Return a page of all players or of some, or the page around one player."""
    if search and around:
        raise BadRequest("search: cannot go together with around")
    if players and (search or around):
        raise BadRequest("players: cannot go together with search or around")
    reader = open_standings(connection, project, slug, part, at, cursor)
    if players:
        return reader.page_of(players, limit, cursor)
    if search:
        return reader.search(search, limit, cursor)
    return (
        reader.page_around(around, limit) if around and not cursor else reader.page(limit, cursor)
    )


def public_row(row: Row) -> Row:
    """Put the display name in place of the id, which may be private, such as an email address."""
    return row.model_copy(update={"player": row.display_name}) if row.display_name else row


def public_json(page: Standings) -> str:
    """Return the page as a reader who has no key of the project may see it."""
    public = page.model_copy(update={"items": list(map(public_row, page.items))})
    return public.model_dump_json(exclude={"items": {"__all__": PRIVATE_FIELDS}})


def list_periods(
    connection: Connection, project: Project, slug: str, limit: int, cursor: str | None
) -> Page[PeriodSummary]:
    """List the periods that have players, newest first. A board that never resets has none."""
    begin_snapshot(connection)
    board = find_board(connection, project, slug)

    def summary(row: AnyRow) -> PeriodSummary:
        day = day_of_key(row.period)
        times = dict(period_at(board, day) or {})
        return PeriodSummary(**times, player_count=row.player_count, final=is_final(board, day))

    query = select(periods).filter_by(board_key=board.key).where(periods.c.player_count > 0)
    paginator = Paginator(query, [periods.c.period], descending=True)
    return paginator.page(connection, limit, cursor, summary)


def player_of_entry(connection: Connection, board: BoardRow, job_key: int) -> str | None:
    entry = select(entries.c.player).filter_by(board_key=board.key, job_key=job_key)
    player: str | None = connection.scalar(entry)
    return player


def _period_of_cursor(connection: Connection, board: BoardRow, cursor: str) -> date | None:
    """Return the cursor's period, so that paging across midnight stays where it began."""
    _, microseconds, job_key = parse_cursor(cursor, len(_ORDER))
    stored = select(standings.c.period).filter_by(board_key=board.key)
    if key := connection.scalar(stored.where(standings.c.job_key == literal(job_key, BigInteger))):
        return day_of_key(key)
    # The cursor's entry is no longer ranked, so use the time at which it was received.
    return from_microseconds(microseconds) if 0 <= microseconds < 10**17 else None
