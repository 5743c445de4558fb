"""Change a player's profile, and their rows on every board with it."""

from sqlalchemy import Connection, delete, insert, update

from camelcards.boards.boards import boards_entered, lock_boards
from camelcards.boards.profiles import lock_players, profile_of
from camelcards.boards.standings_updates import recount, search_name
from camelcards.errors import Forbidden
from camelcards.infra.database.tables import boards, profiles, standings
from camelcards.infra.runtime import Transaction
from camelcards.projects import Project, require_project
from camelcards.schemas.names import require_visible_name
from camelcards.schemas.profiles import Profile, ProfileChanges


def change_profile(
    transaction: Transaction, project: Project, player: str, changes: ProfileChanges
) -> Profile:
    """Change a profile. A ban removes only the standings, and lifting it derives them again."""
    sent = changes.model_dump(exclude_unset=True)
    if "banned" in sent and not project.may_manage:
        raise Forbidden("insufficient_scope", "`banned` needs a key with the scope manage.")
    if changes.display_name:
        require_visible_name(changes.display_name)
    connection = transaction.connection
    lock_players(connection, (project.key, player))
    before = profile_of(connection, project.key, player)
    after = before.model_copy(update=sent)
    after.metadata = after.metadata or {}
    if after == before:
        return after

    entered = lock_boards(connection, boards_entered(connection, project, player))
    require_project(connection, project)
    delete_profile(connection, project, player)
    connection.execute(insert(profiles).values(project_key=project.key, **after.model_dump()))
    if after.banned != before.banned:
        for board in entered.values():
            recount(connection, board, [player])
    keys = [board.key for board in entered.values()]
    theirs = update(standings).where(standings.c.board_key.in_(keys)).filter_by(player=player)
    connection.execute(theirs.values(search_name=search_name(after)))
    changed = update(boards).where(boards.c.key.in_(keys))
    connection.execute(changed.values(version=boards.c.version + 1))
    return after


def delete_profile(connection: Connection, project: Project, player: str) -> bool:
    """Delete a player's profile, and return whether there was one."""
    theirs = delete(profiles).filter_by(project_key=project.key, player=player)
    return connection.execute(theirs).rowcount > 0
