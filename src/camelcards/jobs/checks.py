"""Check an answer against a job's stored input."""

from collections.abc import Sequence
from uuid import UUID

from camelcards.checker import check
from camelcards.checker.findings import Check
from camelcards.errors import Conflict
from camelcards.jobs.queries import get_input
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.scoring.parser.errors import InvalidInput


def check_job(
    runtime: Runtime,
    project: Project,
    job_id: UUID,
    part: int,
    answer: int | None,
    ranking: Sequence[str] | None = None,
) -> Check:
    """This needs no worker, and holds no connection while it computes."""
    with runtime.database.reading() as connection:
        content = get_input(connection, project, job_id)
    try:
        return check(content, part=part, answer=answer, ranking=ranking)
    except InvalidInput as refusal:
        raise Conflict("job_not_succeeded", f"The job's input is invalid. {refusal}") from None
