"""Export inputs, jobs and hands in steps. No connection is held between the steps.

A job that is deleted meanwhile is left out. If part of it has been sent, the export breaks off.
"""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain
from tempfile import TemporaryFile
from uuid import UUID

import numpy as np
from sqlalchemy import LargeBinary, func, select

from camelcards.errors import NotFound
from camelcards.infra import spreadsheet
from camelcards.infra.database.hands import ALL_LINES, last_line, read_hands
from camelcards.infra.database.pagination import Paginator
from camelcards.infra.database.rows import JobRow
from camelcards.infra.database.tables import inputs, jobs
from camelcards.infra.runtime import Runtime
from camelcards.infra.spreadsheet import HAND_FIELDS, JOB_FIELDS
from camelcards.jobs.filters import paginate_jobs
from camelcards.jobs.hands import SORT_COLUMNS
from camelcards.jobs.hands_csv import hand_lines
from camelcards.jobs.queries import list_batch_jobs, to_job_row
from camelcards.projects import Project
from camelcards.schemas.filters import Filters
from camelcards.schemas.jobs import MAX_BATCH_INPUTS, HandOrder
from camelcards.scoring.scores import HandColumns

_JOBS_IN_A_STEP = 1000
_HANDS_IN_A_STEP = 10_000
_BYTES_IN_A_STEP = 1024 * 1024
# A hand in a temporary file, in the order of `HandColumns`.
_RECORD = np.dtype(
    list(zip(HandColumns._fields, ["i4", "S5", "i8", "i1", "i4", "i1", "i4"], strict=True))
)


def export_input(runtime: Runtime, job: JobRow) -> Generator[bytes, None, None]:
    for start in range(0, job.input_size, _BYTES_IN_A_STEP):
        piece = func.substr(inputs.c.content, start + 1, _BYTES_IN_A_STEP, type_=LargeBinary)
        with runtime.database.reading() as connection:
            found = connection.scalar(
                select(piece).join_from(inputs, jobs).where(jobs.c.id == job.id)
            )
        if found is None:
            raise _deleted()
        yield found


def export_jobs(
    runtime: Runtime, project: Project, filters: Filters, verbatim: bool
) -> Generator[str, None, None]:
    yield spreadsheet.heading(JOB_FIELDS, verbatim)
    for step in _jobs_in_steps(runtime, paginate_jobs(project, filters)):
        yield spreadsheet.record_lines((job.document() for job in step), JOB_FIELDS, verbatim)


def export_batch(runtime: Runtime, project: Project, batch_id: UUID) -> Generator[str, None, None]:
    with runtime.database.reading() as connection:
        page = list_batch_jobs(connection, project, batch_id, MAX_BATCH_INPUTS, None)
    yield from spreadsheet.records_csv(page.items, JOB_FIELDS)


def export_all_hands(
    runtime: Runtime, project: Project, filters: Filters, verbatim: bool
) -> Generator[bytes, None, None]:
    yield spreadsheet.heading((*HAND_FIELDS, "job.id", "job.name"), verbatim).encode()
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


def export_hands(runtime: Runtime, job: JobRow, order: HandOrder) -> Generator[bytes, None, None]:
    yield spreadsheet.HANDS_HEADING.encode()
    is_empty = True
    for lines in _lines_of_one_job(runtime, job, order):
        is_empty = is_empty and not lines
        yield lines.replace(b"\n", b"\r\n")
    if is_empty:
        raise _deleted()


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
    """Yield the jobs that have hands, in groups that fit in a step. A large job is alone."""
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
    if not (found := _read(runtime, group)):
        return {}
    # The jobs are formatted together, or NumPy's overhead for each would be most of the cost.
    lines = hand_lines(_concatenate(found.values()))
    line_ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1
    counts = np.cumsum([len(hands.line) for hands in found.values()])
    cuts = [0, *line_ends[counts - 1].tolist()]
    return {key: lines[cuts[n] : cuts[n + 1]] for n, key in enumerate(found)}


def _lines_of_one_job(runtime: Runtime, job: JobRow, order: HandOrder) -> Iterator[bytes]:
    column, direction = SORT_COLUMNS[order.lstrip("-")], -1 if order.startswith("-") else 1
    with runtime.database.reading() as connection:
        starts = range(1, last_line(connection, job.key) + 1, _HANDS_IN_A_STEP)
    parts: Iterable[HandColumns] = (
        hands
        for start in starts[::direction]
        for hands in _read(runtime, [job], range(start, start + _HANDS_IN_A_STEP)).values()
    )
    if column != "line" and len(starts) > 1:
        parts = _by_rank(parts, column, direction)
    sent = 0
    for hands in parts:
        in_order = getattr(hands, column).argsort()[::direction]
        yield hand_lines(HandColumns(*(each[in_order] for each in hands))) if len(in_order) else b""
        sent += len(in_order)
    if sent not in (0, job.hand_count):
        raise _deleted()


def _by_rank(parts: Iterable[HandColumns], column: str, direction: int) -> Iterator[HandColumns]:
    """Regroup the hands into runs of consecutive ranks: a bucket sort, in a temporary file.

    Ranks have no index, and a slow reader must not keep a whole job in memory. They have no gaps,
    so each bucket's place in the file is known. An empty part ends each step of filling it.
    """
    filled: Counter[int] = Counter()
    with TemporaryFile() as file:
        for hands in parts:
            records = np.rec.fromarrays(list(hands), _RECORD).view(np.ndarray)
            records = records[records[column].argsort()]
            buckets, starts = np.unique(
                (records[column] - 1) // _HANDS_IN_A_STEP, return_index=True
            )
            for bucket, run in zip(buckets.tolist(), np.split(records, starts[1:]), strict=True):
                file.seek((bucket * _HANDS_IN_A_STEP + filled[bucket]) * _RECORD.itemsize)
                file.write(run.tobytes())
                filled[bucket] += len(run)
            yield HandColumns(*(each[:0] for each in hands))
        for bucket in sorted(filled)[::direction]:
            file.seek(bucket * _HANDS_IN_A_STEP * _RECORD.itemsize)
            records = np.frombuffer(file.read(filled[bucket] * _RECORD.itemsize), _RECORD)
            yield HandColumns(*(records[name] for name in HandColumns._fields))


def _read(
    runtime: Runtime, group: Sequence[JobRow], lines: range = ALL_LINES
) -> dict[int, HandColumns]:
    with runtime.database.reading() as connection:
        found = read_hands(connection, [job.key for job in group], lines)
        # The ids are checked afterwards, because SQLite may give a deleted job's key to another.
        still_there = select(jobs.c.key).where(jobs.c.id.in_([job.id for job in group]))
        keys = set(connection.scalars(still_there))
    return {key: hands for key, hands in found.items() if key in keys and len(hands.line)}


def _concatenate(parts: Iterable[HandColumns]) -> HandColumns:
    return HandColumns(*map(np.concatenate, zip(*parts, strict=True)))


def _deleted() -> NotFound:
    return NotFound("A job was deleted in the middle of its export.")
