"""Call the service's functions in the test's own process."""

from functools import cache
from inspect import signature

from sqlalchemy import func, select

from camelcards.boards.entries import Entry
from camelcards.boards.races.judging import ReceivedClaim, judge_claims
from camelcards.errors import unwrap
from camelcards.infra.database.tables import jobs
from camelcards.jobs.leases import take_lease
from camelcards.projects import DEFAULT_PROJECT
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.enrol import race_input
from camelcards.service.submit import Input, Submission, accept
from camelcards_worker.heartbeat import Heartbeat
from camelcards_worker.score import score_jobs

_heartbeat_of = cache(Heartbeat)


def call(runtime, function, *arguments):
    """A function of a connection, a transaction or the runtime, and then the project."""
    if "runtime" in signature(function).parameters:
        return function(runtime, DEFAULT_PROJECT, *arguments)
    if "transaction" in signature(function).parameters:
        return runtime.transact(function, DEFAULT_PROJECT, *arguments)
    with runtime.database.reading() as connection:
        return function(connection, DEFAULT_PROJECT, *arguments)


def count(runtime, table):
    with runtime.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def submit(runtime, kind, inputs, **more):
    [outcome] = accept(runtime, [Submission(DEFAULT_PROJECT, kind, inputs, **more)])
    return unwrap(outcome)


def submit_job(runtime, text, **more):
    return submit(runtime, Job, [Input(text.encode())], **more)


def submit_batch(runtime, texts):
    return submit(runtime, Batch, [Input(text.encode()) for text in texts])


def issue_input(runtime, slug, player, **more):
    sent = race_input(slug, player)
    submit(runtime, Job, [sent], entry=Entry("race", slug, player), **more)
    return sent.content


def judge_claim(runtime, slug, claim, **more):
    [outcome] = runtime.transact(
        judge_claims, [ReceivedClaim(DEFAULT_PROJECT, slug, claim, **more)]
    )
    return unwrap(outcome).verdict


def lease(runtime, job_ids):
    return runtime.transact(take_lease, job_ids, runtime.settings.lease_seconds)


def run_jobs(runtime, job_ids):
    score_jobs(runtime, _heartbeat_of(runtime), job_ids)


def job_ids(runtime):
    """Oldest first."""
    with runtime.database.reading() as connection:
        return connection.scalars(select(jobs.c.id).order_by(jobs.c.key)).all()
