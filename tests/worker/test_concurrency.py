import os
import sys

import pytest

# The command, with the cgroup files that a container would have in the current folder.
CONTAINED_COMMAND = [
    sys.executable,
    "-c",
    "import celery.utils.sysinfo as system, camelcards_cli.main as main;"
    "system.CGROUP_ROOT, system.PROC_SELF_CGROUP = '.', 'cgroup'; main.app()",
]


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_worker_has_no_more_processes_than_its_cpu_limit(new_stack, redis, tmp_path):
    (tmp_path / "cgroup").write_text("0::/\n")
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    worker = new_stack(None, CONTAINED_COMMAND, broker_url=redis.url).start("worker")
    worker.wait_for_log("The worker is ready")
    assert len(worker.children()) == 1
