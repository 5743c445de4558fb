"""Where a player stands after an entry, for the reply to it."""

from sqlalchemy import Connection, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import boards_by_slug
from camelcards.boards.entries import entries_of
from camelcards.boards.kinds import kind_of
from camelcards.boards.periods import period_key_at
from camelcards.boards.ranks import find_ranks
from camelcards.boards.standing_row import StandingRow
from camelcards.boards.standings_updates import stored_rows
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.tables import entries, jobs
from camelcards.projects import Project
from camelcards.schemas.boards import EntryStanding, PartStanding
from camelcards.schemas.jobs import Job


def standing_after(connection: Connection, project: Project, entry: Job) -> EntryStanding | None:
    """Return the standing of a scored entry's player, or None if they or the board have gone."""
    begin_snapshot(connection)
    board = boards_by_slug(connection, [entry.board or ""]).get(entry.board or "")
    if not (board and board.project_key == project.key and entry.player and entry.answers):
        return None
    period = period_key_at(board, entry.created_at)
    if not (rows := stored_rows(connection, board, [entry.player], [period])):
        return None
    job_key = connection.scalar(select(jobs.c.key).filter_by(id=entry.id)) or 0
    # Where the latest entry counts, it may have replaced a better one.
    replaced = _previous(connection, board, entry.player, job_key) if board.keep == "latest" else []
    to_beat = {row.part: row.result for row in replaced if row.period == period}
    parts = {}
    for row in rows:
        [rank] = find_ranks(connection, board.key, period, row.part, [row.job_key]).values()
        name, score = f"part{row.part}", kind_of(board).describe(row)["score"]
        if board.keep == "sum":
            improved = getattr(entry.answers, name) > 0
        else:
            is_better = row.part not in to_beat or row.result < to_beat[row.part]
            improved = row.job_key == job_key and is_better
        parts[name] = PartStanding(rank=rank, score=score, improved=improved)
    return EntryStanding(**parts)


def _previous(
    connection: Connection, board: BoardRow, player: str, job_key: int
) -> list[StandingRow]:
    """Return the rows of the player's last scored entry before this one."""
    scored = select(entries.c.job_key).join(jobs).where(jobs.c.part1.is_not(None))
    earlier = scored.where(entries_of(board, player), entries.c.job_key < job_key)
    last = earlier.order_by(entries.c.job_key.desc()).limit(1).correlate(None).scalar_subquery()
    return kind_of(board).rows_of_entries(connection, board, entries.c.job_key == last)
