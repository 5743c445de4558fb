"""Whether a filtered page slows down as jobs pile up, and how fast hands come out."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from statistics import median
from uuid import UUID

from benchmarks import inputs
from benchmarks.common import compare, on_a_database, report, seconds, taking_turns
from benchmarks.filling import fill, insert_jobs, numbers
from tests.support.servers import Postgres, find_program
from tests.support.stack import Stack

_READS = 15
_PAGE = 100
_START = 1_700_000_000
# Job n has the id n, and was created n seconds after the start.
_SPELLING = {
    "sqlite": {
        "id": "printf('%032x', n)",
        "time": f"datetime({_START} + n, 'unixepoch') || '.000000'",
        "json": "",
    },
    "postgresql": {
        "id": "lpad(to_hex(n), 32, '0')::uuid",
        "time": f"to_timestamp({_START} + n)",
        "json": "::json",
    },
}
# The oldest hundred jobs are "few", and the rest of the older half "many". Were the matches the
# newest jobs, a page would be quick with no index at all.
_LABELLED = """,
    labelled AS (SELECT n, CASE WHEN n <= 100 THEN 'few' WHEN n <= {count} / 2 THEN 'many' END
                 AS label FROM numbers)
"""
_BATCHES = """INSERT INTO batches (key, id, created_at)
              SELECT n, {id}, {time} FROM numbers WHERE n <= 2 + {count} / 1000"""
_JOB = {
    "key": "n",
    "id": "{id}",
    "batch_key": "CASE WHEN n <= 100 THEN 1 ELSE 2 + (n - 101) / 1000 END",
    **dict.fromkeys(("name", "folded_name", "search_name"), "coalesce(label, 'other') || n"),
    **dict.fromkeys(("player", "board"), "label"),
    "status": "CASE WHEN n <= 100 THEN 'failed' ELSE 'succeeded' END",
    **dict.fromkeys(("part1", "part2"), "CASE WHEN n > 100 THEN 1 END"),
    "error": """CASE WHEN n <= 100 THEN '{{"code": "a", "detail": "b", "errors": []}}'{json} END""",
    "metadata": """('{{"run": "' || coalesce(label, 'other') || '"}}'){json}""",
    **dict.fromkeys(("created_at", "finished_at"), "{time}"),
}
_AFTER_THE_JOBS = (
    """INSERT INTO job_metadata (job_key, name, value)
       SELECT n, 'run', coalesce(label, 'other') FROM labelled""",
    """INSERT INTO entries (job_key, board_key, player)
       SELECT n, boards.key, label FROM labelled JOIN boards ON slug = label""",
)


@contextmanager
def _service(postgres: Postgres | None) -> Iterator[Stack]:
    with on_a_database(postgres) as stack:
        yield stack.start_all()


def _databases() -> Iterator[tuple[str, Postgres | None]]:
    with Postgres() as postgres:
        yield "PostgreSQL", postgres
    yield "SQLite", None


def measure_pages(size: int = 300_000) -> None:
    """Read filtered pages among SIZE jobs, and among a hundredth as many."""
    for database, postgres in _databases():
        with _service(postgres) as small, _service(postgres) as large:
            sizes = {small: max(size // 100, 4 * _PAGE), large: size}
            for stack, count in sizes.items():
                _fill(stack, count)
            for name in _filters(size):
                reads = [partial(_read, stack, _filters(n)[name]) for stack, n in sizes.items()]
                few, many = taking_turns(*reads, rounds=_READS)
                report(
                    f"A page by {name}, {database}",
                    f"{few:.1f} ms among {sizes[small]:,}, {many:.1f} among {size:,}",
                )
                compare("larger over smaller", many / few, at_most=3)


def _filters(count: int) -> dict[str, dict[str, str]]:
    def time(n: int) -> str:
        return datetime.fromtimestamp(_START + n, UTC).isoformat()

    values = {
        **dict.fromkeys(("name", "metadata.run", "board", "player"), ("few", "many")),
        "status": ("failed", "succeeded"),
        "batch_id": (str(UUID(int=1)), str(UUID(int=2))),
        "created_after": (time(count - _PAGE), time(count // 2)),
        "created_before": (time(_PAGE + 1), time(count // 2)),
    }
    return {
        f"{name}, matching {amount}": {name: value}
        for name, pair in values.items()
        for amount, value in zip(("few", "many"), pair, strict=True)
    }


def _read(stack: Stack, filters: dict[str, str]) -> None:
    assert len(stack.http.get("/v1/jobs", params=filters).json()["items"]) == _PAGE


def _fill(stack: Stack, count: int) -> None:
    for slug in ("few", "many"):
        stack.client.create_board(slug, kind="winnings")
    statements = _BATCHES, insert_jobs(stack, "labelled", **_JOB), *_AFTER_THE_JOBS
    names = {"count": count, **_SPELLING[stack.database.engine.name]}
    fill(stack, *(numbers(count) + (_LABELLED + each).format(**names) for each in statements))


def measure_exports(size: int = 500_000) -> None:
    """Export SIZE hands as CSV, and then ten times as many."""
    for database, postgres in _databases():
        with _service(postgres) as stack:
            job_path = _store(stack, size)
            _restart(stack)
            took = _download(stack, "/v1/hands.csv", size)
            peak = stack.peak_megabytes()
            report(f"Exporting {size:,} hands, {database}", f"{took:.2f} s")
            report("  by the job's own route", f"{_download(stack, job_path, size):.2f} s")
            if postgres:
                report("  raw COPY TO of the view hands", f"{seconds(_copy_out, stack):.2f} s")
            for _ in range(9):
                _store(stack, size)
            _restart(stack)
            _download(stack, "/v1/hands.csv", 10 * size, times=1)
            later = stack.peak_megabytes()
            report("  the API's peak memory", f"{peak:.0f} MB, {later:.0f} for ten times as many")
            compare("ten times over once", later / peak, at_most=1.2)


def _store(stack: Stack, hands: int) -> str:
    job = stack.client.submit(inputs.large(hands), name="inputs/large.txt", wait=600)
    return f"/v1/jobs/{job.id}/hands.csv"


def _restart(stack: Stack) -> None:
    """So that its peak is the export's, and not the scoring's."""
    stack.api.stop()
    stack.start_api()


def _download(stack: Stack, path: str, hands: int, times: int = 3) -> float:
    def once() -> None:
        with stack.http.stream("GET", path) as reply:
            assert sum(chunk.count(b"\n") for chunk in reply.iter_bytes()) == hands + 1

    return median(seconds(once) for _ in range(times))


def _copy_out(stack: Stack) -> None:
    psql = find_program("psql", debian_package="postgresql-client")
    copy = "COPY (SELECT * FROM hands) TO STDOUT (FORMAT csv)"
    command = [psql, "-c", copy, stack.settings["database_url"]]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
