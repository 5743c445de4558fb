"""Call the service's functions in the test's own process."""

from functools import cache

from sqlalchemy import func, select

from camelcards.boards.claims import ReceivedClaim, judge
from camelcards.boards.entries import Entry
from camelcards.errors import unless_refused
from camelcards.jobs.race_inputs import race_input
from camelcards.jobs.submit import Input, Submission, accept
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.jobs import Batch, Job
from camelcards.storage.tables import jobs
from camelcards_worker.leases import Heartbeat
from camelcards_worker.score import score_jobs

_heartbeat_of = cache(Heartbeat)


def call(runtime, function, *arguments):
    with runtime.database.writing() as connection:
        return function(connection, DEFAULT_PROJECT, *arguments)


def count(runtime, table):
    with runtime.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def submit(runtime, kind, inputs, **more):
    [outcome] = accept(runtime, [Submission(DEFAULT_PROJECT, kind, inputs, **more)])
    return unless_refused(outcome)


def submit_job(runtime, text, **more):
    return submit(runtime, Job, [Input(text.encode())], **more)


def submit_batch(runtime, texts):
    return submit(runtime, Batch, [Input(text.encode()) for text in texts])


def issue_input(runtime, slug, player, **more):
    sent = race_input(slug, player)
    submit(runtime, Job, [sent], entry=Entry("race", slug, player), **more)
    return sent.content


def judge_claim(runtime, slug, claim, **more):
    [outcome] = judge(runtime, [ReceivedClaim(DEFAULT_PROJECT, slug, claim, **more)])
    return unless_refused(outcome).verdict


def run_jobs(runtime, job_ids):
    score_jobs(runtime, _heartbeat_of(runtime), job_ids)


def job_ids(runtime):
    """Oldest first."""
    with runtime.database.reading() as connection:
        return connection.scalars(select(jobs.c.id).order_by(jobs.c.key)).all()
