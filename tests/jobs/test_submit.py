from camelcards import InvalidInput
from camelcards.boards.boards import create_board
from camelcards.boards.kind import Entry
from camelcards.infra.database.tables import entries, jobs
from camelcards.projects import DEFAULT_PROJECT
from camelcards.projects.idempotency import IdempotencyKey
from camelcards.schemas.boards import NewBoard
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.submit import Input, Submission, accept
from tests.support.direct import call, count


def test_in_one_commit_each_submission_has_its_own_outcome(runtime):
    def submission(content=b"AAAAA 1", kind=Job, **more):
        return Submission(DEFAULT_PROJECT, kind, [Input(content)], **more)

    call(runtime, create_board, NewBoard(slug="race", kind="race"))
    first, repeat, reused, bad, homeless, racer, racer_again, batch = accept(
        runtime,
        [
            submission(idempotency_key=IdempotencyKey("once")),
            submission(idempotency_key=IdempotencyKey("once")),
            submission(b"KKKKK 2", idempotency_key=IdempotencyKey("once")),
            submission(b"oops"),
            submission(entry=Entry("winnings", "none", "a")),
            submission(entry=Entry("race", "race", "a")),
            submission(entry=Entry("race", "race", "a")),
            submission(b"oops", Batch),
        ],
    )
    assert (first, racer) == (repeat, racer_again)
    assert (reused.code, homeless.code) == ("idempotency_key_reused", "not_found")
    assert isinstance(bad, InvalidInput)
    assert (batch.job_count, count(runtime, jobs), count(runtime, entries)) == (1, 3, 1)
