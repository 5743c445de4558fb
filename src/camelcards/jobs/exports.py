"""Jobs and hands as CSV, in steps. No connection is held between them, however slow the reader.

A job that is deleted meanwhile is left out. If part of it has been sent, the export breaks off.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, Text, cast, func, or_, select

from camelcards import spreadsheet
from camelcards.errors import NotFound
from camelcards.jobs.filters import matching_jobs, paginate_jobs
from camelcards.jobs.hands import SORT_COLUMNS
from camelcards.jobs.hands_csv import hand_lines
from camelcards.jobs.queries import succeeded_job, to_job_row
from camelcards.projects import Project
from camelcards.runtime import Runtime
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import HandOrder
from camelcards.scoring.rules import HAND_SIZE
from camelcards.scoring.scores import HandColumns
from camelcards.spreadsheet import HAND_FIELDS, JOB_FIELDS
from camelcards.storage.pagination import Paginator, Query
from camelcards.storage.rows import JobRow
from camelcards.storage.tables import hands, jobs

_JOBS_IN_A_STEP = 1000
_HANDS_IN_A_STEP = 20_000
# Ranks have no index, which would double the cost of writing. A step in rank order therefore reads
# all of a job's rows, and a fixed number of steps keeps an export's time linear.
_STEPS_BY_RANK = 10
# Each column comes as one string, since a Python object for every value is most of the cost.
_COLUMNS = select(
    *(
        func.aggregate_strings(cast(hands.c[name], Text), "" if name == "cards" else ",")
        for name in ("job_key", *HandColumns._fields)
    )
)
_JOBS_TEXT = (jobs.c.name, jobs.c.player, jobs.c.metadata, jobs.c.warnings, jobs.c.error)


def export_jobs(
    runtime: Runtime, project: Project, filters: Filters, verbatim: bool
) -> Iterator[str]:
    mark = (
        "" if verbatim else _byte_order_mark(runtime, matching_jobs(project, filters), _JOBS_TEXT)
    )
    rows = (
        spreadsheet.record_lines((job.document() for job in step), JOB_FIELDS, verbatim)
        for step in _jobs_in_steps(runtime, paginate_jobs(project, filters))
    )
    return chain([mark + spreadsheet.heading(JOB_FIELDS)], rows)


def export_all_hands(
    runtime: Runtime, project: Project, filters: Filters, verbatim: bool
) -> Iterator[bytes]:
    mark = (
        ""
        if verbatim
        else _byte_order_mark(runtime, matching_jobs(project, filters), [jobs.c.name])
    )

    def rows() -> Iterator[bytes]:
        yield (mark + spreadsheet.heading((*HAND_FIELDS, "job.id", "job.name"))).encode()
        for group in _in_groups(
            chain.from_iterable(_jobs_in_steps(runtime, paginate_jobs(project, filters)))
        ):
            ends = {
                job.key: f",{spreadsheet.record_lines([job], ('id', 'name'), verbatim)}".encode()
                for job in group
            }
            if len(group) > 1:
                lines_of = _lines_of_small_jobs(runtime, group)
                yield b"".join(lines_of.get(k, b"").replace(b"\n", end) for k, end in ends.items())
            else:
                [job] = group
                for lines in _lines_of_one_job(runtime, job, "line"):
                    yield lines.replace(b"\n", ends[job.key])

    return rows()


def export_hands(
    runtime: Runtime, project: Project, job_id: UUID, order: HandOrder
) -> Iterator[bytes]:
    with runtime.database.reading() as connection:
        job = succeeded_job(connection, project, job_id)

    def rows() -> Iterator[bytes]:
        yield spreadsheet.heading(HAND_FIELDS).encode()
        lines = b""
        for lines in _lines_of_one_job(runtime, job, order):
            yield lines.replace(b"\n", b"\r\n")
        if not lines:
            raise _deleted()

    return rows()


def _byte_order_mark(runtime: Runtime, matching: Query, columns: Sequence[Column[Any]]) -> str:
    """It comes first in the file, so the database is asked whether any text will need it."""
    # JSON is stored with escapes.
    beyond_ascii = or_(*(cast(each, Text).regexp_match(r"[^ -~]|\\u") for each in columns))
    with runtime.database.reading() as connection:
        found = connection.execute(matching.where(beyond_ascii).limit(1)).first()
    return spreadsheet.BYTE_ORDER_MARK if found else ""


def _jobs_in_steps(runtime: Runtime, paginator: Paginator) -> Iterator[list[JobRow]]:
    cursor = None
    while True:
        with runtime.database.reading() as connection:
            step = paginator.rows(connection, _JOBS_IN_A_STEP, cursor)
        if not step:
            return
        yield list(map(to_job_row, step))
        cursor = paginator.cursor_of(step[-1])


def _in_groups(every_job: Iterator[JobRow]) -> Iterator[list[JobRow]]:
    """Those with hands, as many as fit in a step. A large job is a group by itself."""
    group: list[JobRow] = []
    size = 0
    for job in every_job:
        if job.status != "succeeded" or not job.hand_count:
            continue
        if group and (size + job.hand_count > _HANDS_IN_A_STEP or len(group) == _JOBS_IN_A_STEP):
            yield group
            group, size = [], 0
        group.append(job)
        size += job.hand_count
    if group:
        yield group


def _lines_of_small_jobs(runtime: Runtime, group: Sequence[JobRow]) -> dict[int, bytes]:
    # By id, since SQLite may have given a deleted job's key to another.
    still_there = select(jobs.c.key).where(jobs.c.id.in_([job.id for job in group]))
    if not (found := _read(runtime, hands.c.job_key.in_(still_there))):
        return {}
    job_keys, columns = found
    order = np.lexsort((columns.line, job_keys))
    lines = hand_lines(HandColumns(*(each[order] for each in columns)))
    keys, counts = np.unique(job_keys, return_counts=True)
    line_ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1
    cuts = [0, *line_ends[counts.cumsum() - 1].tolist()]
    return {key: lines[cuts[n] : cuts[n + 1]] for n, key in enumerate(keys.tolist())}


def _lines_of_one_job(runtime: Runtime, job: JobRow, order: HandOrder) -> Iterator[bytes]:
    column, direction = SORT_COLUMNS[order.lstrip("-")], -1 if order.startswith("-") else 1
    its = hands.c.job_key == select(jobs.c.key).filter_by(id=job.id).scalar_subquery()
    last, step = job.hand_count or 0, _HANDS_IN_A_STEP
    if column is hands.c.line:
        with runtime.database.reading() as connection:
            last = connection.scalar(select(func.max(column)).where(its)) or 0
    else:
        step = max(step, last // _STEPS_BY_RANK)
    sent = 0
    for first in range(1, last + 1, step)[::direction]:
        if found := _read(runtime, its & column.between(first, first + step - 1)):
            _, columns = found
            in_order = np.argsort(getattr(columns, column.name))[::direction]
            sent += len(in_order)
            yield hand_lines(HandColumns(*(each[in_order] for each in columns)))
    if sent not in (0, job.hand_count):
        raise _deleted()


def _read(runtime: Runtime, which: ColumnElement[bool]) -> tuple[NDArray[Any], HandColumns] | None:
    """Hands with the keys of their jobs, in no order."""
    with runtime.database.reading() as connection:
        job_keys, lines, cards, *others = connection.execute(_COLUMNS.where(which)).one()
    if not cards:
        return None
    spelled = np.frombuffer(cards.encode(), f"S{HAND_SIZE}")
    return _numbers(job_keys), HandColumns(_numbers(lines), spelled, *map(_numbers, others))


def _numbers(joined: str) -> NDArray[np.int64]:
    return np.fromstring(joined, np.int64, sep=",")


def _deleted() -> NotFound:
    return NotFound("A job was deleted in the middle of its export.")
