"""The shipped configuration, on a real Prometheus that scrapes a real service."""

import json
import re
import shutil
from contextlib import suppress

import httpx
import pytest

from tests.support.processes import Process, eventually, free_port
from tests.support.samples import EXAMPLE, ROOT
from tests.support.servers import find_program

pytestmark = pytest.mark.slow

FOLDER = ROOT / "monitoring"


@pytest.fixture
def service(new_stack, redis):
    return new_stack(broker_url=redis.url, api_keys="a-key", lease_seconds=2).start_all()


@pytest.fixture
def prometheus(service, tmp_path):
    """A function that runs a query. Only the address, the key and the pace are not as shipped."""
    program, port = find_program("prometheus", debian_package="prometheus"), free_port()
    folder = shutil.copytree(FOLDER, tmp_path / "monitoring")
    (folder / "metrics.key").write_text(service.new_key("default", "metrics") + "\n")
    shipped = (folder / "prometheus.yml").read_text()
    (folder / "prometheus.yml").write_text(
        shipped.replace("127.0.0.1:8000", service.url.removeprefix("http://"))
        .replace("# authorization", "authorization")
        .replace("15s", "2s")
    )
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command += [f"--web.listen-address=127.0.0.1:{port}"]
    process = Process(command, folder / "log", cwd=folder)
    try:
        process.wait_for_log("Server is ready")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", timeout=60) as http:

            def query(expression):
                reply = http.get("/query", params={"query": expression})
                assert reply.is_success, reply.text
                return reply.json()["data"]["result"]

            yield query
    finally:
        process.kill()


def test_every_query_of_the_dashboard_gives_a_number(service, prometheus):
    panels = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    in_rules = re.findall(r"camelcards_\w+(?:\{.*?\})?", (FOLDER / "alerts.yml").read_text())
    # The alerts' own tests make up their series, so they cannot notice a metric that is gone.
    queries += [selector for selector in in_rules if '"5.."' not in selector]

    def gives_a_number(query):
        query = query.replace("$job", "camelcards").replace("$__rate_interval", "1m")
        return any(series["value"][1] != "NaN" for series in prometheus(query))

    def all_give_numbers():
        service.client.submit(EXAMPLE, wait=60)
        service.http.post("/v1/jobs", content="not a hand")
        queries[:] = [query for query in queries if not gives_a_number(query)]
        return not queries

    with suppress(AssertionError):
        eventually(all_give_numbers)
    assert queries == []


def test_real_faults_set_off_their_alerts(service, prometheus, redis):
    def alerts():
        """They are pending at once, and fire a minute later."""
        return {series["metric"]["alertname"] for series in prometheus("ALERTS")}

    eventually(lambda: prometheus("camelcards_workers == 1"))
    service.worker.kill()
    eventually(lambda: alerts() == {"CamelcardsNoWorkers"})
    service.start_worker()
    redis.stop()
    eventually(lambda: alerts() == {"CamelcardsBrokerDown"})
    service.api.kill()
    eventually(lambda: alerts() == {"CamelcardsDown"})
