"""Where one player stands on all their boards."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection

from camelcards.boards.board_row import BoardRow
from camelcards.boards.boards import boards_entered
from camelcards.boards.periods import day_of_key
from camelcards.boards.profiles import profile_of
from camelcards.boards.standing_row import FROZEN_PART
from camelcards.boards.standings import StandingsReader
from camelcards.boards.standings_updates import stored_rows
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.projects import Project
from camelcards.schemas.profiles import PlayerSummary


def get_player(connection: Connection, project: Project, player: str, part: int) -> PlayerSummary:
    begin_snapshot(connection)
    standings = [
        dict(row, board=board.slug)
        for board in boards_entered(connection, project, player).values()
        if (row := StandingsReader(connection, project, board, part).row_of(player))
    ]
    profile = profile_of(connection, project.key, player)
    return PlayerSummary.model_validate(dict(profile, standings=standings))


def standings_in_every_period(
    connection: Connection, project: Project, board: BoardRow, player: str
) -> Iterator[dict[str, Any]]:
    """Yield the fields of the player's row in each period and part, with those and the board."""
    for stored in sorted(
        stored_rows(connection, board, [player]), key=attrgetter("period", "part")
    ):
        day = day_of_key(stored.period) if stored.period else None
        reader = StandingsReader(connection, project, board, stored.part, day)
        if stored.part != FROZEN_PART and (row := reader.row_of(player)):
            yield dict(row, board=board.slug, part=stored.part, period=reader.period)
