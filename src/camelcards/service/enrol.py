"""Enter players in a race. Each gets an input of their own, as an ordinary job."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from camelcards.boards.boards import board_with_code, require_joinable
from camelcards.boards.kind import Entry
from camelcards.boards.races.roster import Racer, race_job_name, roster
from camelcards.errors import unwrap
from camelcards.infra.clock import now
from camelcards.infra.runtime import Runtime
from camelcards.projects import Project
from camelcards.schemas.jobs import Job
from camelcards.schemas.names import require_visible_name, without_invisible
from camelcards.scoring.generator import generate
from camelcards.service.submit import Input, Submission, accept


def race_input(slug: str, player: str) -> Input:
    # With no seed, NumPy takes one from the operating system: nothing about the player predicts it.
    return Input(generate().encode(), race_job_name(slug, player))


def race_submission(project: Project, entry: Entry) -> Submission[Job]:
    return Submission(project, Job, [race_input(entry.slug, entry.player)], entry)


def join_submission(
    connection: Connection, code: str, player: str, token: str | None = None
) -> Submission[Job]:
    """Make the submission that enters a player in the race with this join code, in any project."""
    require_visible_name(player)
    board = require_joinable(board_with_code(connection, code), now())
    project = Project(board.project_key, may_manage=False)
    return race_submission(project, Entry("race", board.slug, player, "code", token))


def enrol(runtime: Runtime, project: Project, slug: str, names: Sequence[str]) -> list[Racer]:
    """Prepare the inputs of those who have none, even before the start. Safe to repeat."""

    def entered() -> dict[str, Racer]:
        with runtime.database.reading() as connection:
            return {racer.player: racer for racer in roster(connection, project, slug)}

    before = entered()
    wanted = _without_look_alikes(names, before)
    new = [Entry("race", slug, name, "roster") for name in wanted if name not in before]
    for entry in new:
        require_visible_name(entry.player)
    for outcome in accept(runtime, [race_submission(project, entry) for entry in new]):
        unwrap(outcome)
    after = entered()
    return [after[name] for name in wanted if name in after]


def _without_look_alikes(names: Sequence[str], entered: Collection[str]) -> list[str]:
    """Replace each new name by an earlier one that differs only by invisible characters.

    Case still counts here, since an application's ids may differ by nothing else.
    """
    earliest = {without_invisible(name): name for name in reversed([*entered, *names])}
    same = (name if name in entered else earliest[without_invisible(name)] for name in names)
    return list(dict.fromkeys(same))
