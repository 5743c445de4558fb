"""A page never shows the id of a player who has a display name."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import Connection

from camelcards.boards.profiles import profiles_of
from camelcards.boards.races.roster import race_job_name
from camelcards.jobs.queries import get_job
from camelcards.projects import Project
from camelcards.schemas.jobs import Job


def names_to_show(connection: Connection, project_key: int, *players: str) -> dict[str, str]:
    profiles = profiles_of(connection, project_key, players)
    return {player: profile.display_name or player for player, profile in profiles.items()}


def get_job_to_show(connection: Connection, project: Project, job_id: UUID) -> Job:
    return with_display_names(connection, project, [get_job(connection, project, job_id)])[0]


def with_display_names(connection: Connection, project: Project, jobs: Sequence[Job]) -> list[Job]:
    """Copies for showing only: their `player` no longer identifies anyone."""
    profiles = profiles_of(connection, project.key, {job.player for job in jobs if job.player})
    return [_renamed(job, profiles[job.player].display_name) if job.player else job for job in jobs]


def _renamed(job: Job, display_name: str | None) -> Job:
    if not (display_name and job.board and job.player):
        return job
    is_named_after_player = job.name == race_job_name(job.board, job.player)
    name = race_job_name(job.board, display_name) if is_named_after_player else job.name
    return job.model_copy(update={"player": display_name, "name": name})
