"""Enter players in a race. Each gets an input of their own, as an ordinary job."""

from collections.abc import Sequence

from camelcards.boards.entries import Entry
from camelcards.boards.races.roster import Racer, race_job_name, roster
from camelcards.errors import unwrap
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.schemas.jobs import Job
from camelcards.scoring.generator import generate
from camelcards.service.submit import Input, Submission, accept

# Claims on the board wait for each step.
_PLAYERS_IN_A_STEP = 50


def race_input(slug: str, player: str) -> Input:
    # With no seed, NumPy takes one from the operating system: nothing about the player predicts it.
    return Input(generate().encode(), race_job_name(slug, player))


def enrol(runtime: Runtime, project: Project, slug: str, names: Sequence[str]) -> list[Racer]:
    """Prepare the inputs of those who have none, even before the start. Safe to repeat."""

    def entered() -> dict[str, Racer]:
        with runtime.database.reading() as connection:
            return {racer.player: racer for racer in roster(connection, project, slug)}

    wanted, before = dict.fromkeys(names), entered()
    new = [Entry("race", slug, name, "roster") for name in wanted if name not in before]
    for start in range(0, len(new), _PLAYERS_IN_A_STEP):
        step = new[start : start + _PLAYERS_IN_A_STEP]
        for outcome in accept(
            runtime, [Submission(project, Job, [race_input(slug, e.player)], e) for e in step]
        ):
            unwrap(outcome)
    after = entered()
    return [after[name] for name in wanted if name in after]
