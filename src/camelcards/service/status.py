"""The report of `camelcards status`, and the problems that a migrated database's figures show."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, HttpUrl, computed_field
from sqlalchemy import Connection, func, select

from camelcards.infra.clock import now
from camelcards.infra.database.dialects import begin_snapshot, lock_timeout
from camelcards.infra.database.tables import (
    IS_QUEUED,
    api_keys,
    deliveries,
    jobs,
    projects,
    webhooks,
)
from camelcards.projects.keys import StoredKey, list_keys
from camelcards.queue.statistics import read_project_statistics
from camelcards.queue.workers import Worker, live_workers
from camelcards.service.failing_duties import read_failing_duties
from camelcards.webhooks.statistics import IS_PENDING, read_delivery_statistics

_LOCK_MILLISECONDS = 3000
_LONG_WAIT_SECONDS = 60
# A project floods when it has more queued jobs than this, and more than this share of all.
_FLOOD_JOBS, _FLOOD_SHARE = 1000, 0.8
# One refused request is not a dead receiver. By now it has also failed the first retry.
_FAILING_FOR = timedelta(seconds=10)
_WEEK = timedelta(days=7)

_OLDEST_PENDING = select(deliveries.c.last_error).where(IS_PENDING).order_by("queued_at").limit(1)
_FAILING_WEBHOOKS = (
    select(
        *webhooks.c["id", "url", "failing_since"],
        projects.c.name.label("project"),
        _OLDEST_PENDING.scalar_subquery().label("last_error"),
    )
    .join(projects, projects.c.key == webhooks.c.project_key)
    .where(webhooks.c.enabled, select(deliveries.c.key).where(IS_PENDING).exists())
    .order_by(webhooks.c.failing_since)
)
_QUEUED = select(func.count()).where(IS_QUEUED, jobs.c.project_key == projects.c.key)
_PROJECTS = select(projects.c.name, projects.c.max_backlog, _QUEUED.scalar_subquery())


class Problem(BaseModel):
    code: str
    detail: str
    advice: str
    # The advice may end by introducing this command.
    command: str | None = None


class DatabaseStatus(BaseModel):
    location: str
    state: Literal["ok", "unavailable", "missing", "full"] = "ok"
    # Null if it is empty, or could not be read.
    schema_revision: str | None = None
    schema_state: Literal["ok", "behind", "newer", "unknown"] = "unknown"


class BrokerStatus(BaseModel):
    location: str | None
    state: Literal["ok", "unavailable", "embedded"]


class ProjectBacklog(BaseModel):
    name: str
    queued: int
    running: int
    oldest_queued_seconds: float
    max_backlog: int


class Backlog(BaseModel):
    queued: int
    running: int
    oldest_queued_seconds: float
    # These are the projects with unfinished jobs, the longest backlog first.
    projects: list[ProjectBacklog]


class FailingWebhook(BaseModel):
    id: UUID
    project: str
    # The URL is left out, because its path may be a secret.
    host: str | None
    failing_since: datetime
    last_error: str | None


class Deliveries(BaseModel):
    pending: int
    oldest_pending_seconds: float
    failing: list[FailingWebhook]


class Status(BaseModel):
    problems: list[Problem] = []
    database: DatabaseStatus
    broker: BrokerStatus
    workers: list[Worker] = []
    # Null unless the database could be read.
    backlog: Backlog | None = None
    webhooks: Deliveries | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def healthy(self) -> bool:
        return not self.problems

    def add_problem(self, code: str, detail: str, advice: str, command: str | None = None) -> None:
        self.problems.append(Problem(code=code, detail=detail, advice=advice, command=command))


def add_figures(connection: Connection, status: Status, default_backlog: int) -> None:
    """Add the database's figures and their problems. Raise LockTimeout if a table stays locked."""
    begin_snapshot(connection)
    with lock_timeout(connection, _LOCK_MILLISECONDS):
        status.workers = live_workers(connection)
        status.backlog, miscounted = _read_backlog(connection, default_backlog)
        status.webhooks = _read_deliveries(connection)
        failing_duties = read_failing_duties(connection)
        expiring_keys = _read_expiring_keys(connection)
    status.problems += _worker_problems(status, status.backlog)
    for duty, cause in failing_duties.items():
        status.add_problem(
            "duty_failing",
            f"The sweeper's duty {duty} keeps failing. {cause}",
            "Its other duties go on. Remove the cause, and the next sweep catches up.",
        )
    if miscounted:
        status.add_problem(
            "counts_wrong",
            f"The counts of jobs are wrong for: {', '.join(miscounted)}.",
            "Recount them:",
            "camelcards status --repair",
        )
    # These come last, because they may be symptoms of the others, and may fill a screen.
    status.problems += _project_problems(status.backlog)
    status.problems += map(_webhook_problem, status.webhooks.failing)
    status.problems += map(_key_problem, expiring_keys)


def _read_backlog(connection: Connection, default_backlog: int) -> tuple[Backlog, list[str]]:
    """Return the backlog, and the projects whose counts it shows to be wrong."""
    kept = {each.name: each for each in read_project_statistics(connection)}
    busy, miscounted = [], []
    for name, max_backlog, queued in connection.execute(_PROJECTS):
        figures = kept[name]
        counts = figures.jobs_by_status
        if counts["queued"] != queued or min(figures.stored_bytes, *counts.values()) < 0:
            miscounted.append(name)
        if queued or counts["running"]:
            busy.append(
                ProjectBacklog(
                    name=name,
                    queued=queued,
                    running=counts["running"],
                    oldest_queued_seconds=figures.oldest_queued_seconds,
                    max_backlog=max_backlog or default_backlog,
                )
            )
    backlog = Backlog(
        queued=sum(each.queued for each in busy),
        running=sum(each.running for each in busy),
        oldest_queued_seconds=max((each.oldest_queued_seconds for each in busy), default=0),
        projects=sorted(busy, key=lambda each: -each.queued),
    )
    return backlog, miscounted


def _read_deliveries(connection: Connection) -> Deliveries:
    figures = read_delivery_statistics(connection)
    failing = _FAILING_WEBHOOKS.where(webhooks.c.failing_since <= now() - _FAILING_FOR)
    return Deliveries(
        pending=figures.pending,
        oldest_pending_seconds=figures.oldest_pending_seconds,
        failing=[
            FailingWebhook(**row._asdict(), host=HttpUrl(row.url).host)
            for row in connection.execute(failing)
        ],
    )


def _read_expiring_keys(connection: Connection) -> list[StoredKey]:
    """Return the keys that expire within a week and are in use, by a caller or by a webhook."""
    is_its = api_keys.c.id.in_([webhooks.c.created_by, webhooks.c.url_changed_by])
    has_webhook = select(webhooks).where(is_its, webhooks.c.enabled).exists()
    return list_keys(
        connection,
        api_keys.c.revoked_at.is_(None),
        api_keys.c.expires_at.between(now(), now() + _WEEK),
        (api_keys.c.last_used_at > now() - _WEEK) | has_webhook,
    )


def _worker_problems(status: Status, backlog: Backlog) -> Iterator[Problem]:
    if status.database.state != "ok":
        return  # Workers can write neither heartbeats nor results.
    if not status.workers:
        start = "serve" if status.broker.state == "embedded" else "worker"
        yield Problem(
            code="no_workers",
            detail="No worker is alive, so no job is scored and no webhook is sent.",
            advice=f"Start `camelcards {start}`. If it stops again, its log says why.",
        )
    elif (
        backlog.oldest_queued_seconds > _LONG_WAIT_SECONDS
        and status.broker.state != "unavailable"
        and not any(_is_flooding(project, backlog) for project in backlog.projects)
    ):
        yield Problem(
            code="jobs_waiting",
            detail=f"A job has waited for {backlog.oldest_queued_seconds:,.0f} seconds.",
            advice="Add workers. If none is running a job, read their logs, and check that they"
            " have the API's CAMELCARDS_BROKER_URL.",
        )


def _project_problems(backlog: Backlog) -> Iterator[Problem]:
    for project in backlog.projects:
        if _is_flooding(project, backlog):
            yield Problem(
                code="project_flooding",
                detail=f"The project {project.name} has {project.queued:,} of the"
                f" {backlog.queued:,} queued jobs. Its limit is {project.max_backlog:,}.",
                advice="Other projects still get their turns. Add workers, or change its limit:",
                command=f"camelcards project set {project.name} --max-backlog N",
            )


def _is_flooding(project: ProjectBacklog, backlog: Backlog) -> bool:
    is_at_limit = project.queued + project.running >= project.max_backlog
    return is_at_limit or project.queued > max(_FLOOD_JOBS, _FLOOD_SHARE * backlog.queued)


def _webhook_problem(webhook: FailingWebhook) -> Problem:
    error = f" {webhook.last_error}" if webhook.last_error else ""
    return Problem(
        code="webhook_failing",
        detail=f"The webhook {webhook.id} of the project {webhook.project} cannot deliver to"
        f" {webhook.host}.{error}",
        advice="Jobs are not affected, and deliveries are retried. Mend the receiver, or run this"
        " with the project's key:",
        command=f"camelcards webhook update {webhook.id} --disable",
    )


def _key_problem(key: StoredKey) -> Problem:
    name = f" ({key.name})" if key.name else ""
    return Problem(
        code="key_expiring",
        detail=f"The key {key.id}{name} of the project {key.project} is in use,"
        f" and expires on {key.expires_at:%F at %R} UTC.",
        advice="Its webhooks will stop too. To replace it, give its user a new key, and then run:",
        command=f"camelcards key revoke {key.id} --keep-webhooks",
    )
