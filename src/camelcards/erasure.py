"""Erase a player from a project, in short steps. If it is cut short, asking again finishes it."""

from contextlib import suppress

from sqlalchemy import delete, exists, select

from camelcards.boards.entries import remove_player
from camelcards.errors import NotFound
from camelcards.jobs.deletion import delete_some_jobs_of_player
from camelcards.projects import Project
from camelcards.runtime import Runtime, Transaction
from camelcards.storage.tables import boards, entries, events

_EVENTS_IN_A_STEP = 1000


def erase_player(runtime: Runtime, project: Project, player: str) -> None:
    _leave_winnings_boards(runtime, project, player)
    # Events last, since a job may finish and write one for as long as it exists.
    for step in (delete_some_jobs_of_player, _delete_some_events):
        deleted = 1
        while deleted:
            with runtime.transaction(freeing=True) as transaction:
                deleted = step(transaction, project, player)


def _leave_winnings_boards(runtime: Runtime, project: Project, player: str) -> None:
    """At once, or each entry that goes would put their next one on show."""
    has_entered = exists().where(entries.c.board_key == boards.c.key, entries.c.player == player)
    theirs = select(boards.c.slug).where(project.owns(boards), has_entered)
    with runtime.database.reading() as connection:
        slugs = connection.scalars(theirs.filter_by(kind="winnings")).all()
    for slug in slugs:
        with suppress(NotFound), runtime.database.writing(freeing=True) as connection:
            remove_player(connection, project, slug, player)


def _delete_some_events(transaction: Transaction, project: Project, player: str) -> int:
    theirs = select(events.c.key).where(project.owns(events), events.c.player == player)
    some = delete(events).where(events.c.key.in_(theirs.limit(_EVENTS_IN_A_STEP)))
    return transaction.connection.execute(some).rowcount
