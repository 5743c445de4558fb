"""The time and the memory that `camelcards copy` takes."""

import re
import time
from pathlib import Path
from subprocess import DEVNULL

import psutil

from benchmarks.common import embedded, report
from benchmarks.filling import fill, insert_jobs, numbers
from tests.support.processes import popen
from tests.support.servers import Postgres
from tests.support.stack import COMMAND, Stack, environment

_HANDS_IN_A_JOB = 1000
# Every job has the same hands, which costs the copy as much as different ones would.
_ONE_JOB = f"""CREATE TEMPORARY TABLE one_job AS {numbers(_HANDS_IN_A_JOB)}
    SELECT n, substr(hex(randomblob(3)), 2) AS cards, abs(random()) % 1000 + 1 AS bid,
        abs(random()) % 7, n * 337 % {_HANDS_IN_A_JOB} + 1,
        abs(random()) % 7, n * 733 % {_HANDS_IN_A_JOB} + 1
    FROM numbers"""
_INPUT = "SELECT CAST(group_concat(cards || ' ' || bid, char(10)) AS BLOB) FROM one_job"


def measure(size: int = 2_000_000) -> None:
    """Copy SIZE hands, with their jobs and inputs, from SQLite to PostgreSQL."""
    with embedded() as stack, Postgres() as postgres:
        _fill(stack, size // _HANDS_IN_A_JOB)
        command = [*COMMAND, "copy", "--to", postgres.new_database()]
        server_before, start = _cpu_seconds(postgres.process.family()), time.perf_counter()
        env = environment(**stack.settings, log_level="warning")
        process = popen(command, env=env, stdout=DEVNULL)
        kilobytes, status = 0, Path(f"/proc/{process.pid}/status")
        # A process that has ended has no figure for memory, and keeps its times until `wait`.
        while peak := re.search(r"VmHWM:\s*(\d+)", status.read_text()):
            kilobytes = int(peak[1])
            time.sleep(0.05)
        elapsed, cpu = time.perf_counter() - start, _cpu_seconds([psutil.Process(process.pid)])
        assert process.wait() == 0
        time.sleep(1)  # The server's process for that connection has to end to be counted.
        server_cpu = _cpu_seconds(postgres.process.family()) - server_before
        report(f"Copying {size:,} hands", f"{elapsed:.1f} s, {size / elapsed:,.0f} a second")
        report("  CPU of the command", f"{cpu:.1f} s")
        report("  CPU of PostgreSQL", f"{server_cpu:.1f} s")
        report("  peak memory of the command", f"{kilobytes * 1024 / 1e6:.0f} MB")


def _fill(stack: Stack, jobs: int) -> None:
    fill(
        stack,
        _ONE_JOB,
        numbers(jobs) + insert_jobs(stack, "numbers", key="n", hand_count=str(_HANDS_IN_A_JOB)),
        f"INSERT INTO inputs (job_key, content) SELECT key, ({_INPUT}) FROM jobs",
        "INSERT INTO hands SELECT key, one_job.* FROM jobs CROSS JOIN one_job ORDER BY key",
    )
    stack.database.close()


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    """Add up the user and system time of these processes, and of their children that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in processes)
