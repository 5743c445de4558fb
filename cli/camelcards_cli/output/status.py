"""The service's status, on one screen."""

import textwrap
from collections.abc import Iterator

from camelcards.infra.clock import now
from camelcards.queue.workers import Worker
from camelcards.service.status import Backlog, ProjectBacklog, Status
from camelcards_cli.output.terminal import counted, printable

# Each list is cut to this length, so that all fits on a screen. `--json` has the rest.
_MAX_LISTED = 8
_WIDTH = 100


def print_status(status: Status) -> None:
    for heading, first, *details in _sections(status):
        print(f"{heading:<10}{printable(first)}")
        for line in details[:_MAX_LISTED]:
            print(f"{'':<12}{printable(line)}")
        _print_rest(len(details), indent=12)
    print(f"\n{counted(len(status.problems), 'problem')}:" if status.problems else "\nHealthy.")
    for problem in status.problems[:_MAX_LISTED]:
        print(_wrapped(f"{problem.code}: {problem.detail}", indent=2))
        print(_wrapped(problem.advice, indent=4))
        if problem.command:
            print(f"      {printable(problem.command)}")
    _print_rest(len(status.problems), indent=2)


def _sections(status: Status) -> Iterator[tuple[str, ...]]:
    database, broker = status.database, status.broker
    yield "Database", ", ".join((database.state, database.location))
    yield "Schema", ", ".join(filter(None, (database.schema_state, database.schema_revision)))
    yield "Broker", ", ".join(filter(None, (broker.state, broker.location)))
    backlog, webhooks = status.backlog, status.webhooks
    if backlog and webhooks:
        yield "Workers", f"{len(status.workers):,} alive", *map(_worker, status.workers)
        yield "Backlog", _jobs(backlog), *(f"{p.name}: {_jobs(p)}" for p in backlog.projects)
        yield "Webhooks", f"{len(webhooks.failing):,} failing, {webhooks.pending:,} pending"


def _worker(worker: Worker) -> str:
    processes = counted(worker.processes, "process", "processes")
    seconds = max((now() - worker.last_heartbeat_at).total_seconds(), 0)
    return (
        f"{worker.host}, pid {worker.pid}: version {worker.version},"
        f" {'embedded' if worker.embedded else processes}, heartbeat {seconds:.0f} s ago"
    )


def _jobs(backlog: Backlog | ProjectBacklog) -> str:
    waited = f", the oldest for {backlog.oldest_queued_seconds:,.0f} s" if backlog.queued else ""
    return f"{backlog.running:,} running, {backlog.queued:,} queued{waited}"


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * 4,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _print_rest(count: int, indent: int) -> None:
    if count > _MAX_LISTED:
        print(f"{'':<{indent}}and {count - _MAX_LISTED:,} more, which --json lists")
