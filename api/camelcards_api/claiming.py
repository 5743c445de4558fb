"""See a race claim through: it may have to wait for a worker, and may earn a hint."""

from contextlib import suppress
from datetime import timedelta

from camelcards.boards.races import judge_claim
from camelcards.errors import Conflict, Unavailable
from camelcards.jobs.checks import check_job
from camelcards.jobs.submitting import retry_job
from camelcards.resources.boards import Claim, Verdict
from camelcards.storage.columns import now
from camelcards_api.backend import Backend

_WAIT_SECONDS = 30
_SECONDS_TO_WAKE = 5


async def settle_claim(backend: Backend, slug: str, claim: Claim) -> Verdict:
    received_at = now()
    awaited_until = received_at + timedelta(seconds=_WAIT_SECONDS + _SECONDS_TO_WAKE)
    ruling = await backend.write(judge_claim, slug, claim, received_at, awaited_until)
    job_id = ruling.job_id
    if ruling.verdict is None:
        # A generated input is valid, so a failure was ours. Another claim may have retried it.
        if ruling.job_failed:
            with suppress(Conflict):
                await backend.submit(lambda service: retry_job(service, job_id))
        await backend.job(job_id, _WAIT_SECONDS)
        ruling = await backend.write(judge_claim, slug, claim, received_at)
    verdict = ruling.verdict
    if verdict is None:
        raise Unavailable(
            "input_not_scored",
            "The player's input has not been scored yet. The claim was not counted:"
            " send it again, and it keeps its time.",
        )
    if verdict.explanations is not None and not verdict.correct:
        # The claim is counted by now. An error would make the caller send it, and pay, again.
        with suppress(Unavailable):
            check = await backend.compute(
                lambda service: check_job(service, job_id, claim.part, claim.answer, None)
            )
            verdict.explanations = check.explanations
    return verdict
