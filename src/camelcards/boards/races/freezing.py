"""From `freezes_at` until it is thawed, only `manage` sees a race move.

A race that has the setting keeps a second table of standings, from what came before that time.
So nothing has to happen at the moment itself, and the moment may be moved.
"""

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from camelcards.boards.races.rules import claims_by_job_key, standing_of
from camelcards.boards.standing_row import FROZEN_PART, RACE_PART
from camelcards.clock import now
from camelcards.projects import Project
from camelcards.storage.rows import BoardRow
from camelcards.storage.tables import claims, entries, jobs, standings

_RACERS = (
    select(jobs.c.key, jobs.c.created_at, standings.c.player, standings.c.search_name)
    .join_from(entries, jobs)
    .join(standings, (standings.c.job_key == entries.c.job_key) & (standings.c.part == RACE_PART))
)


def is_frozen_for(project: Project, board: BoardRow) -> bool:
    return not project.may_manage and board.freezes_at is not None and board.freezes_at <= now()


def frozen_player_count(connection: Connection, board: BoardRow) -> int:
    count = select(func.count()).select_from(standings).where(_frozen_places(board))
    return connection.execute(count).scalar_one()


def refreeze_all(connection: Connection, locked_board: BoardRow) -> None:
    connection.execute(delete(standings).where(_frozen_places(locked_board)))
    add_frozen_standings(connection, locked_board, entries.c.board_key == locked_board.key)


def add_frozen_standings(
    connection: Connection, locked_board: BoardRow, whose: ColumnElement[bool]
) -> None:
    if (moment := locked_board.freezes_at) is None:
        return
    judged = claims_by_job_key(connection, whose & (claims.c.received_at < moment))
    racers = connection.execute(_RACERS.where(whose, jobs.c.created_at < moment))
    rows = [
        standing_of(locked_board, key, issued_at, judged[key])._replace(part=FROZEN_PART)._asdict()
        | {"board_key": locked_board.key, "player": player, "search_name": search_name}
        for key, issued_at, player, search_name in racers
    ]
    if rows:
        connection.execute(insert(standings), rows)


def _frozen_places(board: BoardRow) -> ColumnElement[bool]:
    in_the_race = (standings.c.board_key == board.key) & (standings.c.period == 0)
    return in_the_race & (standings.c.part == FROZEN_PART)
