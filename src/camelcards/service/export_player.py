"""Give a player all that erasing them would delete, as one JSON document."""

from collections.abc import Generator

from sqlalchemy import Connection

from camelcards.boards.boards import boards_entered
from camelcards.boards.entries import entries_of
from camelcards.boards.player_standings import standings_in_every_period
from camelcards.boards.profiles import profile_of
from camelcards.boards.races.claim_log import NEWEST_FIRST, claim_fields
from camelcards.infra.database.dialects import begin_snapshot
from camelcards.infra.database.pagination import Paginator
from camelcards.infra.database.tables import inputs, jobs
from camelcards.infra.runtime import Runtime
from camelcards.jobs.filters import jobs_of_player
from camelcards.jobs.queries import JOBS, to_document
from camelcards.projects import Project
from camelcards.schemas.profiles import ExportedJob, PlayerExport
from camelcards.text import decode


def all_but_jobs(connection: Connection, project: Project, player: str) -> PlayerExport:
    begin_snapshot(connection)
    entered = boards_entered(connection, project, player).values()
    standings = [
        row
        for board in entered
        for row in standings_in_every_period(connection, project, board, player)
    ]
    claims = [
        claim_fields(row) | {"board": board.slug}
        for board in entered
        for row in connection.execute(NEWEST_FIRST.where(entries_of(board, player)))
    ]
    profile = profile_of(connection, project.key, player)
    return PlayerExport.model_validate(
        {"profile": profile, "standings": standings, "claims": claims, "jobs": []}
    )


def with_jobs(
    runtime: Runtime, project: Project, export: PlayerExport
) -> Generator[str, None, None]:
    """Yield the document in pieces, a job at a time, since each input may be large."""
    yield export.model_dump_json().removesuffix("]}")
    theirs = JOBS.add_columns(inputs.c.content).join(inputs)
    paginator = Paginator(
        theirs.where(jobs_of_player(project, export.profile.player)), [jobs.c.key]
    )
    cursor = None
    while True:
        with runtime.database.reading() as connection:
            rows = paginator.rows(connection, 1, cursor)
        if not rows:
            break
        job = ExportedJob(**dict(to_document(rows[0])), input=decode(bytes(rows[0].content)).text)
        yield ("," if cursor else "") + job.model_dump_json()
        cursor = paginator.cursor_of(rows[0])
    yield "]}"
