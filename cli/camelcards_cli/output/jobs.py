"""Print jobs."""

from collections.abc import Sequence
from pathlib import Path

import typer
from pydantic import Field

import camelcards
from camelcards.infra.spreadsheet import JOB_FIELDS, records_csv
from camelcards.schemas.jobs import Answers, Job, JobError, Status
from camelcards.scoring.parser.errors import InputError, list_faults
from camelcards_cli.arguments.input_files import display_name, read_limited
from camelcards_cli.output.terminal import (
    FAILURE,
    Format,
    note,
    print_csv,
    print_json,
    print_table,
    printable,
)

_HEADINGS = ("Name", "Status", "Hands", "Part 1", "Part 2", "Job")
_LOCAL_FIELDS = {"name", "status", "hand_count", "answers", "warnings", "error"}


class LocalFileRow(Job):
    """A row for a file that has no stored job: it was scored locally, or could not be sent."""

    id: None = None  # type: ignore[assignment]
    created_at: None = None  # type: ignore[assignment]
    status: Status = "failed"
    attempts: int = 0
    warnings: list[str] = Field(default_factory=list)
    batch_id: None = None
    started_at: None = None
    finished_at: None = None
    hand_count: int | None = None
    answers: Answers | None = None
    error: JobError | None = None


def failed_file(
    name: str, code: str, detail: str, errors: Sequence[InputError] = ()
) -> LocalFileRow:
    return LocalFileRow(name=name, error=JobError(code=code, detail=detail, errors=list(errors)))


def unreadable_file(name: str, error: OSError) -> LocalFileRow:
    return failed_file(name, "unreadable_file", f"{error.strerror}.")


def score_locally(path: Path) -> LocalFileRow:
    name = printable(display_name(path))
    try:
        scores = camelcards.score(read_limited(path))
    except OSError as error:
        return unreadable_file(name, error)
    except camelcards.InvalidInput as refusal:
        return failed_file(name, "invalid_input", str(refusal), refusal.errors)
    return LocalFileRow(
        name=name,
        status="succeeded",
        hand_count=len(scores.hands),
        answers=Answers(part1=scores.part1, part2=scores.part2),
        warnings=list(scores.warnings),
    )


def print_scored_files(rows: Sequence[LocalFileRow], output: Format) -> None:
    """Print as `print_jobs` does, without the fields that only a stored job has."""
    if output == "json":
        print_json([row.model_dump(mode="json", include=_LOCAL_FIELDS) for row in rows])
    elif output == "csv":
        print_csv(records_csv(rows, [f for f in JOB_FIELDS if f.split(".")[0] in _LOCAL_FIELDS]))
    else:
        print_table(_HEADINGS[:-1], (_row(row)[:-1] for row in rows))


def print_jobs(jobs: Sequence[Job], output: Format) -> None:
    if output == "json":
        print_json(jobs)
    elif output == "csv":
        print_csv(records_csv(jobs, JOB_FIELDS))
    else:
        print_table(_HEADINGS, map(_row, jobs))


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
