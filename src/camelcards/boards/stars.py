"""When a race's stars were won."""

from datetime import datetime

from sqlalchemy import Connection, func, select

from camelcards.boards.freezing import is_frozen_for
from camelcards.projects import Project
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import claims, entries


def star_times(
    connection: Connection, project: Project, board: BoardRow
) -> dict[int, list[datetime]]:
    """By part, earliest first."""
    won_at = func.min(claims.c.received_at)
    query = select(claims.c.part, won_at).join(entries)
    query = query.where(entries.c.board_key == board.key, claims.c.correct)
    if is_frozen_for(project, board):
        query = query.where(claims.c.received_at < board.freezes_at)
    won = connection.execute(query.group_by(claims.c.job_key, claims.c.part).order_by(won_at)).all()
    return {part: [time for its_part, time in won if its_part == part] for part in (1, 2)}
