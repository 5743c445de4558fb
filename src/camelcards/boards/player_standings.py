"""Where one player stands on all their boards."""

from sqlalchemy import Connection

from camelcards.boards.boards import boards_entered
from camelcards.boards.profiles import profile_of
from camelcards.boards.standings import StandingsReader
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
