"""A page never shows the id of a player who has a display name."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import Connection, select

from camelcards.boards.profiles import profiles_of
from camelcards.boards.races.roster import race_job_name
from camelcards.infra.database import tables
from camelcards.jobs.queries import get_job, players_of
from camelcards.projects import Project
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import Job
from camelcards.schemas.names import searchable

_MAX_NAMESAKES = 100


def names_to_show(connection: Connection, project_key: int, *players: str) -> dict[str, str]:
    profiles = profiles_of(connection, project_key, players)
    return {player: profile.display_name or player for player, profile in profiles.items()}


def players_shown_as(connection: Connection, project: Project, display_name: str) -> list[str]:
    player = tables.profiles.c.player
    query = select(player).filter_by(project_key=project.key, display_name=display_name)
    return list(connection.scalars(query.order_by(player).limit(_MAX_NAMESAKES)))


def players_shown_like(connection: Connection, project: Project, name: str) -> list[str]:
    """Return those whom a board shows under this name, but for case, accents or punctuation."""
    query = select(tables.standings.c.player).distinct().filter_by(search_name=searchable(name))
    query = query.join(tables.boards, tables.boards.c.key == tables.standings.c.board_key)
    query = query.where(project.owns(tables.boards), ~tables.boards.c.deleted)
    return sorted(connection.scalars(query.limit(_MAX_NAMESAKES)))


def search_to_show(connection: Connection, project: Project, filters: Filters) -> dict[str, str]:
    search = filters.as_parameters()
    if player := filters.player:
        search["player"] = names_to_show(connection, project.key, player)[player]
    return search


def get_job_to_show(connection: Connection, project: Project, job_id: UUID) -> Job:
    return with_display_names(connection, project, [get_job(connection, project, job_id)])[0]


def with_display_names(connection: Connection, project: Project, jobs: Sequence[Job]) -> list[Job]:
    """Return copies of the jobs for showing. Their `player` is a display name, and no id."""
    player_of = players_of(connection, [job.id for job in jobs])
    names = names_to_show(connection, project.key, *set(player_of.values()))
    return [
        _renamed(job, player, names[player]) if (player := player_of.get(job.id)) else job
        for job in jobs
    ]


def _renamed(job: Job, player: str, shown: str) -> Job:
    if shown == player:
        return job
    name, slug = job.name, (job.name or "").partition(":")[0]
    if name == race_job_name(slug, player):
        # Once it has left its race it is in the lists, where a search must find the name shown.
        name = race_job_name(slug, shown) if job.board else slug
    return job.model_copy(update={"player": job.player and shown, "name": name})
