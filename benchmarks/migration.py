"""The time, disk and memory that `camelcards migrate` takes on a large database of 1.1.0."""

import os
import re
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil
import psycopg
from alembic import command

import camelcards
from benchmarks import inputs
from benchmarks.common import report
from camelcards.infra.database.database import Database
from camelcards.infra.settings import Settings
from camelcards_migrations import alembic_config
from tests.support.processes import Process
from tests.support.servers import Postgres
from tests.support.stack import COMMAND, environment

_SAMPLES = 20
_HAND_COLUMNS = "line, cards, bid, part1_type, part1_rank, part2_type, part2_rank"
_COPIES = "FROM generate_series(1, {jobs}) AS n JOIN samples ON sample = n % {samples}"
_FILL = (
    f"""INSERT INTO jobs (key, id, message_id, name, folded_name, status, part1, part2, input_size,
            attempts, attempts_left, hand_count, created_at, published_at, started_at, finished_at)
        SELECT n, gen_random_uuid(), gen_random_uuid(), 'input', 'input', 'succeeded', part1, part2,
            length(content), 1, 0, 1000, now(), now(), now(), now() {_COPIES}""",
    f"INSERT INTO inputs (job_key, content) SELECT n, content {_COPIES}",
    f"""INSERT INTO hands (job_key, {_HAND_COLUMNS})
        SELECT n, hand.* FROM generate_series(1, {{jobs}}) AS n, LATERAL (
            SELECT {_HAND_COLUMNS} FROM sample_hands WHERE job_key = n % {{samples}} ORDER BY line
        ) AS hand""",
    "DROP TABLE samples, sample_hands",
    "VACUUM ANALYZE",
    "CHECKPOINT",
)
# Weighted by line, so that a value in the wrong place changes a sum.
_SUMS = """SELECT count(*), sum(job_key * line), sum(hashtext(cards)::bigint * line),
    sum(bid * part1_rank), sum(bid * part2_rank), sum(part1_type * line), sum(part2_type * line)
    FROM hands"""
_SIZE = "SELECT pg_database_size(current_database()) / 1e6"


def measure(jobs: int = 20_000) -> None:
    # Recycled, the log files left by the filling would hide what the migration's log takes.
    with Postgres("wal_recycle=off") as postgres:
        url = postgres.new_database()
        with closing(Database(Settings(database_url=url))) as database:
            command.upgrade(alembic_config(database), "0009")
        with psycopg.connect(url, autocommit=True) as connection:
            _fill(connection, jobs)
        sums, [before] = _read(url, _SUMS), _read(url, _SIZE)
        assert sums[0] == 1000 * jobs
        taken, peaks = _migrate(postgres, url)
        assert _read(url, _SUMS) == sums
        [after] = _read(url, _SIZE)
    report(f"Migrating {sums[0]:,} hands in {jobs:,} jobs", f"{taken:.1f} s, with equal sums")
    report("  the database", f"{before:,.0f} MB before, {after:,.0f} after")
    for name, size in peaks.items():
        report(f"  peak {name}", f"{size / 1e6:,.0f} MB")


def _read(url: str, query: str) -> tuple[object, ...]:
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()


def _fill(connection: psycopg.Connection, jobs: int) -> None:
    """With copies of a few scored inputs."""
    connection.execute(
        "CREATE TABLE samples (sample int, content bytea, part1 bigint, part2 bigint);"
        " CREATE TABLE sample_hands (LIKE hands INCLUDING INDEXES)"
    )
    for sample, text in enumerate(inputs.realistic(_SAMPLES)):
        scores = camelcards.score(text)
        row = sample, text.encode(), scores.part1, scores.part2
        connection.execute("INSERT INTO samples VALUES (%s, %s, %s, %s)", row)
        with connection.cursor().copy("COPY sample_hands FROM STDIN") as copy:
            for hand in scores.hands.columns.rows(slice(None)):
                copy.write_row((sample, *hand))
    for statement in _FILL:
        connection.execute(statement.format(jobs=jobs, samples=_SAMPLES))


def _migrate(postgres: Postgres, url: str) -> tuple[float, Counter[str]]:
    """The seconds, and the peaks in bytes, sampled ten times a second."""
    data, peaks = postgres.folder / "data", Counter()
    disk_before, start = _disk(data), time.perf_counter()
    log = postgres.folder / "migrate.log"
    migrating = Process([*COMMAND, "migrate"], log, env=environment(database_url=url))
    try:
        while migrating.is_running:
            server = postgres.process.children()
            peaks |= {
                "extra disk, with the write-ahead log": _disk(data) - disk_before,
                "memory of the command": _memory(migrating.family(), "VmHWM"),
                "memory of a backend, with shared buffers": _memory(server, "VmHWM"),
                "private memory of a backend": _memory(server, "RssAnon"),
            }
            time.sleep(0.1)
        assert migrating.wait() == 0, migrating.log
        return time.perf_counter() - start, peaks
    finally:
        migrating.kill()


def _disk(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_blocks * 512
    return total


def _memory(processes: list[psutil.Process], field: str) -> int:
    """Of the largest. One that has just ended has no such field."""
    sizes = []
    for process in processes:
        with suppress(FileNotFoundError, ProcessLookupError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            sizes += map(int, re.findall(rf"{field}:\s*(\d+)", status))
    return 1024 * max(sizes, default=0)
