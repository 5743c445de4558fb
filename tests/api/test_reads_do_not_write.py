"""The feed and the metrics are wanted most when the database takes no writes."""

from contextlib import contextmanager

from sqlalchemy import make_url

from tests.support.processes import eventually
from tests.support.samples import EXAMPLE


@contextmanager
def refusing_writes(stack, request):
    if stack.database.is_sqlite:
        with stack.database.writing():
            yield
        return
    name = make_url(stack.settings["database_url"]).database
    postgres = request.getfixturevalue("postgres")

    def set_read_only(value):
        postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
        postgres.execute(
            f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        eventually(lambda: stack.http.get("/v1/jobs").is_success)

    set_read_only("on")
    yield
    set_read_only("off")


def test_the_feed_and_the_metrics_answer_in_full(new_service, database_url, request):
    stack = new_service(database_url)
    job = stack.client.submit(EXAMPLE, wait=60)
    with refusing_writes(stack, request):
        [event] = stack.http.get("/v1/events").json()["items"]
        metrics = stack.http.get("/metrics").text
        if not stack.database.is_sqlite:
            eventually(lambda: "database_writable 0.0" in stack.http.get("/metrics").text)
    eventually(lambda: "database_writable 1.0" in stack.http.get("/metrics").text)
    assert event["data"]["id"] == str(job.id)
    assert 'camelcards_jobs{status="succeeded"} 1.0' in metrics
    assert 'camelcards_requests_total{method="GET",route="/v1/events",status="200"} 1.0' in metrics
