"""From `freezes_at` until the thaw, only keys with `manage` see a race's standings change.

A race with that setting stores a second set of standings, made from the claims before that time.
So nothing has to run when the freeze begins.
"""

from sqlalchemy import Connection, func, select

from camelcards.boards.board_row import BoardRow
from camelcards.boards.standing_row import FROZEN_PART
from camelcards.infra.clock import now
from camelcards.infra.database.tables import standings
from camelcards.projects import Project


def is_frozen_for(project: Project, board: BoardRow) -> bool:
    return not project.may_manage and board.freezes_at is not None and board.freezes_at <= now()


def frozen_player_count(connection: Connection, board: BoardRow) -> int:
    frozen = {"board_key": board.key, "period": 0, "part": FROZEN_PART}
    return connection.scalars(select(func.count()).select_from(standings).filter_by(**frozen)).one()
