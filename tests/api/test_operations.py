import json
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.faults import healthy_inputs
from tests.support.in_process import invoke_command
from tests.support.processes import eventually
from tests.support.samples import EXAMPLE


def metrics(stack):
    families = text_string_to_metric_families(stack.http.get("/metrics").text)
    return {
        " ".join((sample.name.removeprefix("camelcards_"), *sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_readiness_reports_the_broker(embedded, distributed):
    assert embedded.http.get("/readyz").json()["broker"] == "embedded"
    assert distributed.http.get("/readyz").json()["broker"] == "ok"


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/"])
def test_a_monitor_may_use_head(embedded, path):
    response = embedded.http.head(path)
    assert (response.status_code, response.content) == (200, b"")


def test_metrics_count_the_work_of_every_process(new_stack, database_url, redis):
    stack = new_stack(database_url, broker_url=redis.url)
    stack.start_api()
    jobs = stack.submit_all(healthy_inputs(6))
    batch = stack.client.submit_batch([("bad", "oops")])
    before = metrics(stack)
    assert (before["jobs queued"], before["jobs succeeded"]) == (7, 0)
    assert before["oldest_queued_job_age_seconds"] > 0

    stack.start_worker()
    stack.assert_all_scored(jobs)
    stack.client.batch(batch.id, wait=60)
    stack.api.kill()
    stack.start_api()
    after = metrics(stack)
    assert (after["jobs queued"], after["jobs succeeded"], after["jobs failed"]) == (0, 6, 1)
    assert after["oldest_queued_job_age_seconds"] == after["job_retries_total"] == 0
    assert after["job_waiting_seconds_count"] == after["job_scoring_seconds_bucket +Inf"] == 7
    waited = sum((job.started_at - job.created_at).total_seconds() for job in stack.client.jobs())
    assert after["job_waiting_seconds_sum"] == pytest.approx(waited)


def test_json_logs_follow_a_job_from_the_api_to_the_worker(new_stack, redis):
    stack = new_stack(broker_url=redis.url, log_format="json").start_all()
    job = stack.client.submit(EXAMPLE, wait=60)
    stack.worker.wait_for_log("succeeded")
    records = [json.loads(line) for line in (stack.api.log + stack.worker.log).splitlines()]
    story = [record["message"] for record in records if record.get("job_id") == str(job.id)]
    assert story == ["accepted", "succeeded"]


def test_retention_runs_by_itself(new_service):
    stack = new_service(retention_days=1e-6, lease_seconds=1)
    stack.client.submit_batch([("old", EXAMPLE)])
    eventually(lambda: stack.count("batches") == 0)
    assert stack.count("jobs") == stack.count("inputs") == stack.count("hands") == 0


def test_a_stray_celery_variable_redirects_nothing(new_stack, redis, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", redis.url)
    stack = new_stack().start_all()
    assert stack.client.submit(EXAMPLE, wait=60).status == "succeeded"
    assert redis.client.keys() == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("database_url", "mysql://user:hunter2@localhost/cards"),
        ("broker_url", "amqp://user:hunter2@localhost"),
        ("database_url", "sqlite:///cards.db?timeout=soon"),
        ("broker_url", "redis://127.0.0.1:1/0?socket_timeout=5"),
        ("api_keys", "hunter2 with a space"),
        ("api_keys", ","),
        ("allowed_hosts", "https://cards.example"),
        ("public_url", "cards.example"),
        ("public_url", "https://me:hunter2@cards.example"),
        ("lease_seconds", "nan"),
        ("max_backlog", "many"),
        ("retention_days", "-1"),
        ("log_format", "xml"),
    ],
)
def test_a_bad_setting_stops_start_up_and_is_named(tmp_path, name, value):
    done = invoke_command("serve", "--port", 0, cwd=tmp_path, **{name: value})
    assert done.returncode == 2
    assert f"CAMELCARDS_{name.upper()}" in done.stderr
    assert "hunter2" not in done.stderr


def test_requests_are_counted_by_route_and_status(embedded):
    route = "requests_total GET /v1/jobs/{job_id} 404"
    before = metrics(embedded).get(route, 0)
    for _ in range(3):
        embedded.http.get(f"/v1/jobs/{uuid4()}")
    embedded.http.request("BREW", f"/{uuid4()}")
    after = metrics(embedded)
    assert after[route] == before + 3
    assert not [name for name in after if "BREW" in name]


def test_a_request_is_timed_without_its_wait(new_stack, redis):
    stack = new_stack(broker_url=redis.url)
    stack.start_api()  # With no worker, the whole wait passes.
    elapsed = stack.http.post("/v1/jobs?wait=1", content=EXAMPLE).elapsed.total_seconds()
    assert elapsed >= 1
    found = metrics(stack)
    assert found["request_duration_seconds_count POST /v1/jobs"] == 1
    assert 0 < found["request_duration_seconds_sum POST /v1/jobs"] < elapsed - 0.1
