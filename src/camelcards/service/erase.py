"""Erase a player from a project, in short steps. If it is cut short, asking again finishes it."""

import json
from contextlib import suppress

from camelcards.boards.boards import boards_entered
from camelcards.boards.kinds import kind_of
from camelcards.boards.profile_updates import delete_profile
from camelcards.boards.profiles import profile_of
from camelcards.boards.winners import edit_announcements
from camelcards.errors import NotFound
from camelcards.events.feed import delete_some_events_of_player
from camelcards.infra.database.rows import folded
from camelcards.infra.runtime import Runtime, Transaction
from camelcards.jobs.filters import jobs_of_player
from camelcards.projects import Project
from camelcards.schemas.names import searchable
from camelcards.service.delete import delete_some_jobs
from camelcards.service.delete_entries import remove_player


def erase_player(runtime: Runtime, project: Project, player: str) -> bool:
    """Erase a player, and return whether the project had anything of theirs."""
    with runtime.database.reading() as connection:
        entered = boards_entered(connection, project, player)
        profile = profile_of(connection, project.key, player)
    # Standings go first, or each deleted entry would promote the player's next one.
    for slug in [slug for slug, board in entered.items() if not kind_of(board).issues_inputs]:
        with suppress(NotFound):
            remove_player(runtime, project, slug, player)
    found = runtime.transact_in_steps(delete_some_jobs, jobs_of_player(project, player))
    # Events go after jobs, because a job may finish and write one for as long as it exists.
    found += runtime.transact_in_steps(delete_some_events_of_player, project, player)
    found += runtime.transact(_forget, project, player)
    names = [player, *filter(None, [profile.display_name, *profile.metadata.values()])]
    runtime.database.purge({form for name in names for form in _stored_forms(name)} - {""})
    return found > 0


def _forget(transaction: Transaction, project: Project, player: str) -> int:
    connection = transaction.connection
    edited = edit_announcements(connection, project, player, new_name=None)
    return edited + delete_profile(connection, project, player)


def _stored_forms(name: str) -> list[str]:
    in_json = [json.dumps(name, ensure_ascii=escaped)[1:-1] for escaped in (True, False)]
    return [name, folded(name), searchable(name), *in_json]
