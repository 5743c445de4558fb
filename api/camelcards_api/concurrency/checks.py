"""Check an answer against a job's stored input, in a child process."""

from collections.abc import Callable, Sequence
from uuid import UUID

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from camelcards.checker.findings import Check
from camelcards.errors import Conflict, Unavailable
from camelcards.jobs.queries import get_input
from camelcards.projects import Project
from camelcards.scoring.parser.errors import InvalidInput
from camelcards_api.concurrency.check_process import run_check
from camelcards_api.concurrency.limiter import cancel_on_disconnect
from camelcards_api.state import AppState

# The part, the answer and the ranking.
Question = tuple[int, int | None, Sequence[str] | None]


async def check_job(
    app: AppState, project: Project, job_id: UUID, parse: Callable[[], Question]
) -> Check:
    """Wait for a slot before calling `parse`, since a parsed ranking is ten times larger."""
    async with cancel_on_disconnect(), app.processes.slot(project.key):
        question = await to_thread.run_sync(parse)
        content = await app.read(get_input, project, job_id)
        try:
            # The slot is the limit. anyio's own would let one project take every process.
            return await to_process.run_sync(
                run_check, content, *question, cancellable=True, limiter=CapacityLimiter(1)
            )
        except InvalidInput as refusal:
            raise Conflict("job_not_succeeded", f"The job's input is invalid. {refusal}") from None
        except BrokenWorkerProcess:
            raise Unavailable("check_interrupted", "The check's process died. Try again.") from None
