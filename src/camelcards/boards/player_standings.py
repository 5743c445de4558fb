"""Where one player stands: after an entry, and on all their boards."""

from sqlalchemy import Connection, func, select

from camelcards.boards.boards import boards_by_slug
from camelcards.boards.entries import boards_entered
from camelcards.boards.periods import period_key_at
from camelcards.boards.profiles import profile_of
from camelcards.boards.ranks import find_ranks
from camelcards.boards.standings import StandingsReader
from camelcards.boards.standings_updates import stored_rows
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.rows import BoardRow
from camelcards.infra.database.tables import jobs
from camelcards.projects import Project
from camelcards.schemas.boards import EntryStanding, PartStanding, RaceRow
from camelcards.schemas.jobs import Job
from camelcards.schemas.profiles import PlayerSummary, RaceStanding, WinningsStanding


def get_player(connection: Connection, project: Project, player: str, part: int) -> PlayerSummary:
    begin_snapshot(connection)
    slugs = boards_entered(connection, project, player)
    standings: list[WinningsStanding | RaceStanding] = []
    for board in map(boards_by_slug(connection, slugs).__getitem__, slugs):
        if row := StandingsReader(connection, project, board, part).row_of(player):
            kind = RaceStanding if isinstance(row, RaceRow) else WinningsStanding
            standings.append(kind(board=board.slug, **dict(row)))
    return PlayerSummary(**dict(profile_of(connection, project.key, player)), standings=standings)


def standing_after(connection: Connection, project: Project, entry: Job) -> EntryStanding | None:
    """Of a succeeded entry. None if its player or board has gone meanwhile."""
    begin_snapshot(connection)
    board = boards_by_slug(connection, [entry.board or ""]).get(entry.board or "")
    if not (board and board.project_key == project.key and entry.player):
        return None
    period = period_key_at(board, entry.created_at)
    if not (rows := stored_rows(connection, board, entry.player, period)):
        return None
    job_key = connection.scalar(select(jobs.c.key).filter_by(id=entry.id))
    replaced = _previous_totals(connection, board, entry, job_key) if board.keep == "latest" else {}
    parts = {}
    for row in rows:
        [rank] = find_ranks(connection, board.key, period, row.part, [row.job_key]).values()
        improved = row.job_key == job_key and -row.result > replaced.get(row.part, -1)
        parts[f"part{row.part}"] = PartStanding(rank=rank, score=-row.result, improved=improved)
    return EntryStanding(**parts)


def _previous_totals(
    connection: Connection, board: BoardRow, entry: Job, job_key: int | None
) -> dict[int, int]:
    """By part, of the player's last scored entry before this one, if it is in the same period."""
    theirs = select(jobs.c.created_at, jobs.c.part1, jobs.c.part2).filter_by(
        project_key=board.project_key, player=entry.player
    )
    # Through a function, so that the planner walks the player's jobs and not the board's.
    on_board = func.coalesce(jobs.c.board, "") == board.slug
    earlier = theirs.where(on_board, jobs.c.key < (job_key or 0), jobs.c.part1.is_not(None))
    last = connection.execute(earlier.order_by(jobs.c.key.desc()).limit(1)).first()
    if last and period_key_at(board, last.created_at) == period_key_at(board, entry.created_at):
        return {1: last.part1, 2: last.part2}
    return {}
