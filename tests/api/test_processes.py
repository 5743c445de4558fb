import httpx
import psutil
import pytest

from tests.support.faults import healthy_inputs
from tests.support.processes import eventually


def servers(stack):
    return [child for child in stack.api.children() if "spawn_main" in " ".join(child.cmdline())]


@pytest.mark.slow
def test_several_processes_share_a_port_and_their_counts_and_one_that_dies_is_replaced(new_stack):
    stack = new_stack(lease_seconds=2)
    stack.start_api("--processes", 2)
    first, second = servers(stack)
    for stopped in (first, second):
        stopped.suspend()
        eventually(lambda p=stopped: p.status() == psutil.STATUS_STOPPED)
        assert httpx.get(f"{stack.url}/play/hunter2", timeout=90).status_code == 404
        stopped.resume()
    first.kill()
    eventually(lambda: not first.is_running() and len(servers(stack)) == 2)
    metrics = stack.http.get("/metrics").text
    assert 'requests_total{method="GET",route="/play/{token}",status="404"} 2.0' in metrics
    assert "hunter2" not in metrics
    stack.assert_all_scored(stack.submit_all(healthy_inputs(5)))
    children = servers(stack)
    assert stack.api.stop() == 0
    assert not any(child.is_running() for child in children)
