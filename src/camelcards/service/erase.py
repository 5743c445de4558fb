"""Erase a player from a project, in short steps. If it is cut short, asking again finishes it."""

import json
from contextlib import suppress

from camelcards.boards.entries import boards_entered
from camelcards.errors import NotFound
from camelcards.events.feed import delete_some_events_of_player
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.schemas.names import searchable
from camelcards.service.delete import delete_some_jobs
from camelcards.service.delete_entries import remove_player
from camelcards.storage.rows import folded
from camelcards.storage.tables import jobs


def erase_player(runtime: Runtime, project: Project, player: str) -> None:
    with runtime.database.reading() as connection:
        slugs = boards_entered(connection, project, player, "winnings")
    # Standings first, or each deleted entry would promote the player's next one.
    for slug in slugs:
        with suppress(NotFound):
            remove_player(runtime, project, slug, player)
    runtime.transact_in_steps(delete_some_jobs, project.owns(jobs), jobs.c.player == player)
    # Events last, because a job may finish and write one for as long as it exists.
    runtime.transact_in_steps(delete_some_events_of_player, project, player)
    in_json = json.dumps(player, ensure_ascii=False)[1:-1]
    runtime.database.purge({player, folded(player), searchable(player), in_json} - {""})
