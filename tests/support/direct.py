"""Call the service's functions in the test's own process."""

from datetime import timedelta
from functools import cache
from inspect import signature
from uuid import uuid4

from sqlalchemy import func, select, update

from camelcards.boards.kind import Entry
from camelcards.boards.races.judging import ReceivedClaim, judge_claims
from camelcards.errors import unwrap
from camelcards.infra.clock import now
from camelcards.infra.database.tables import jobs
from camelcards.jobs.queries import JOBS, job_rows
from camelcards.projects import DEFAULT_PROJECT
from camelcards.queue.leases import Lease
from camelcards.queue.recovery import recover_expired_leases
from camelcards.schemas.jobs import Batch, Job
from camelcards.service.enrol import race_input
from camelcards.service.score import Scorer
from camelcards.service.submit import Input, Submission, accept

_scorer_of = cache(Scorer)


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
    """Lease those of these jobs that are queued, whatever their place in the order."""
    token, expiry = uuid4(), now() + timedelta(seconds=runtime.settings.lease_seconds)
    take = update(jobs).where(jobs.c.id.in_(job_ids), jobs.c.status == "queued")
    take = take.values(status="running", attempts=jobs.c.attempts + 1, started_at=now())
    with runtime.database.writing() as connection:
        connection.execute(take.values(lease_token=token, lease_expires_at=expiry))
        taken = job_rows(connection, JOBS.where(jobs.c.lease_token == token))
    return Lease(token, {job.key: job for job in taken})


def run_jobs(runtime, job_ids):
    _scorer_of(runtime).score_leased_jobs(lease(runtime, job_ids))


def recover_leases(runtime):
    runtime.transact(recover_expired_leases, now())


def job_ids(runtime):
    """Oldest first."""
    with runtime.database.reading() as connection:
        return connection.scalars(select(jobs.c.id).order_by(jobs.c.key)).all()
