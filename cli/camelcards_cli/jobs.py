"""Print jobs."""

from collections.abc import Sequence

import typer
from pydantic import Field

from camelcards.schemas.jobs import Job, Status
from camelcards.scoring.reading.refusals import list_faults
from camelcards.spreadsheet import JOB_FIELDS, records_csv
from camelcards_cli.terminal import FAILURE, Format, note, print_csv, print_json, print_table


class UnsentFile(Job):
    """The row of a file that never became a job."""

    id: None = None  # type: ignore[assignment]
    created_at: None = None  # type: ignore[assignment]
    status: Status = "failed"
    attempts: int = 0
    warnings: list[str] = Field(default_factory=list)
    batch_id: None = None
    started_at: None = None
    finished_at: None = None
    hand_count: None = None
    answers: None = None


def print_jobs(jobs: Sequence[Job], output: Format) -> None:
    if output == "json":
        print_json([job.model_dump(mode="json") for job in jobs])
    elif output == "csv":
        print_csv(records_csv(jobs, JOB_FIELDS))
    else:
        print_table(("Name", "Status", "Hands", "Part 1", "Part 2", "Job"), map(_row, jobs))


def _row(job: Job) -> tuple[object, ...]:
    answers = (job.answers.part1, job.answers.part2) if job.answers else (None, None)
    return (job.name, job.status, job.hand_count, *answers, job.id)


def report_faults(jobs: Sequence[Job]) -> None:
    """Name each warning and failure, and exit with a failure if a job has failed."""
    for job in jobs:
        label = job.name or job.id
        note(*(f"{label}: warning: {warning}" for warning in job.warnings))
        if job.error:
            faults = list_faults(job.error.detail, job.error.errors)
            note(*(f"{label}: {fault}" for fault in faults))
    if any(job.error for job in jobs):
        raise typer.Exit(FAILURE)
