"""Rename a racer, everywhere that their name is kept."""

from sqlalchemy import Connection, bindparam, select, update

from camelcards.boards.boards import NoSuchPlayer, lock_board
from camelcards.boards.races.roster import find_racer, race_job_name, racers_of, require_unlike
from camelcards.boards.races.rules import claims_by_job_key, standing_of
from camelcards.boards.standings_updates import replace_standings
from camelcards.projects import Project
from camelcards.runtime import Transaction
from camelcards.schemas.events import ClaimJudged
from camelcards.storage.rows import folded
from camelcards.storage.tables import claims, entries, events, jobs


def rename_player(
    transaction: Transaction, project: Project, slug: str, player: str, new_name: str
) -> None:
    """Their link, input and claims stay."""
    connection = transaction.connection
    job_key = find_racer(connection, project, slug, player).job_key
    # Lock the job before the board, as a worker that finishes it does.
    renaming = update(jobs).filter_by(key=job_key)
    job = connection.execute(
        renaming.values(player=new_name).returning(jobs.c.name, jobs.c.created_at)
    ).first()
    board = lock_board(connection, project, slug)
    names = {racer.job_key: racer.player for racer in racers_of(connection, board)}
    if names.pop(job_key, None) != player or job is None:
        raise NoSuchPlayer
    require_unlike(new_name, names.values())

    # Release 1.1.0 named the job after the board alone, and that name stays right.
    name = slug if job.name == slug else race_job_name(slug, new_name)
    connection.execute(renaming.values(name=name, folded_name=folded(name)))
    connection.execute(update(entries).filter_by(job_key=job_key).values(player=new_name))
    judged = claims_by_job_key(connection, claims.c.job_key == job_key)[job_key]
    replace_standings(connection, board, player, [])
    replace_standings(
        connection, board, new_name, [standing_of(board, job_key, job.created_at, judged)]
    )
    _rename_in_events(connection, project, slug, player, new_name)


def _rename_in_events(
    connection: Connection, project: Project, slug: str, player: str, new_name: str
) -> None:
    theirs = select(events.c.key, events.c.data).filter_by(player=player, type="claim.judged")
    changes = [
        {"event": key, "data": news.model_copy(update={"player": new_name}).model_dump_json()}
        for key, data in connection.execute(theirs.where(project.owns(events)))
        if (news := ClaimJudged.model_validate_json(data)).board == slug
    ]
    if changes:
        event = update(events).where(events.c.key == bindparam("event"))
        connection.execute(event.values(player=new_name), changes)
