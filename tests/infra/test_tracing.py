"""Traces from real processes, as an OTLP receiver on loopback gets them."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from camelcards.infra.tracing import start_tracing
from tests.support.processes import eventually
from tests.support.receiver import LOOPBACK, Receiver

pytestmark = pytest.mark.slow


class _Export(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        self.send_response(200 if self.path == "/v1/traces" else 404)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Export) as server:
        server.bodies, server.spans = [], []
        server.trace = lambda id: {s.name: s for s in server.spans if s.trace_id.hex() == id}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
        # A platform may set these for all its programs. The SDK alone would refuse both.
        monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "256")
        monkeypatch.setenv("OTEL_PROPAGATORS", "tracecontext,baggage,b3")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def new_trace():
    trace_id = uuid4().hex
    return trace_id, {"traceparent": f"00-{trace_id}-{'1' * 16}-01"}


@pytest.mark.parametrize("mode", ["embedded", "distributed"])
def test_a_callers_trace_reaches_the_webhook_and_holds_no_secret(
    request, collector, new_stack, mode
):
    servers = {}
    if mode == "distributed":
        servers["database_url"] = request.getfixturevalue("postgres").new_database()
        servers["broker_url"] = request.getfixturevalue("redis").url
    settings = {"api_keys": "the-secret-key", "webhook_allowed_networks": LOOPBACK}
    stack = new_stack(**servers, **settings, log_format="json").start_all()
    stack.client.create_board("race", kind="race")
    [racer] = stack.client.add_players("race", ["Quentin"])
    assert stack.http.get(f"/play/{racer.token}").is_success
    assert stack.http.post("/v1/jobs", content="QQQJA Quentin").status_code == 422
    stack.client.create_board("b", kind="winnings")
    trace_id, headers = new_trace()
    with Receiver() as receiver:
        receiver.subscribe(stack.client)
        path = "/v1/boards/b/entries?player=Quentin&wait=60"
        job = stack.http.post(path, content="QQQJA 483", headers=headers).json()
        receiver.wait_for(1)
    route = "POST /v1/boards/{slug}/entries"
    steps = {"accept", "queue", "score", "finish", "webhook"}
    eventually(lambda: collector.trace(trace_id).keys() == {route, *steps})

    spans = collector.trace(trace_id)
    assert spans[route].parent_span_id.hex() == "1" * 16
    assert {spans[step].parent_span_id for step in steps} == {spans[route].span_id}
    assert spans["queue"].start_time_unix_nano < spans["accept"].end_time_unix_nano
    assert job["id"] in str(spans["score"].attributes)
    webhook_span = spans["webhook"].span_id.hex()
    assert receiver.last_headers["traceparent"] == f"00-{trace_id}-{webhook_span}-01"
    logs = stack.api.log + (stack.worker.log if servers else "")
    lines = [json.loads(line) for line in logs.splitlines() if job["id"] in line]
    assert {line["message"]: line["trace_id"] for line in lines} == dict.fromkeys(
        ["accepted", "succeeded"], trace_id
    )
    exported = b"".join(collector.bodies).decode("latin-1")
    assert "GET /play/{token}" in exported
    for secret in ("the-secret-key", racer.token, "Quentin", "QQQJA", "/hook"):
        assert secret not in exported


def test_spans_have_the_real_method_and_a_route_only_if_there_is_one(collector, new_stack):
    def span_of(method, path):
        trace_id, headers = new_trace()
        stack.http.request(method, path, headers=headers)
        [span] = eventually(lambda: collector.trace(trace_id)).values()
        found = {each.key: each.value.string_value for each in span.attributes}
        return span.name, found["http.request.method"], found.get("http.route")

    stack = new_stack().start_all()
    assert span_of("HEAD", "/v1/jobs") == ("HEAD /v1/jobs", "HEAD", "/v1/jobs")
    assert span_of("POST", "/nowhere") == ("POST", "POST", None)
    assert span_of("PROPFIND", "/v1/jobs") == ("HTTP", "_OTHER", None)


def test_values_that_the_sdk_refuses_only_turn_tracing_off(collector, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "9999")
    start_tracing()
    assert "Tracing is off" in caplog.text


def test_a_group_links_to_each_member_and_a_stopped_worker_exports_all(
    collector, new_stack, postgres, redis, monkeypatch
):
    stack = new_stack(postgres.new_database(), broker_url=redis.url)
    stack.start_api()
    traces = [new_trace() for _ in range(5)]
    jobs = [stack.http.post("/v1/jobs", content="AAAAA 1", headers=h).json() for _, h in traces]
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    worker = stack.start_worker(concurrency=1)
    for job in jobs:
        stack.client.job(job["id"], wait=60)
    worker.stop()

    members = [collector.trace(trace_id)["score"] for trace_id, _ in traces]
    [group] = [span for span in collector.spans if span.name == "score group"]
    grouped = [span for span in members if span.links]
    assert len(grouped) > 1
    assert {link.span_id for link in group.links} == {span.span_id for span in grouped}
    assert {span.links[0].span_id for span in grouped} == {group.span_id}


@pytest.mark.parametrize(
    ("variables", "warning"),
    [
        ({"OTEL_PROPAGATORS": "b3"}, ""),
        ({"OTEL_TRACES_EXPORTER": "otlp", "OTEL_SDK_DISABLED": "true"}, ""),
        ({"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "http/protobuf"),
    ],
)
def test_with_tracing_off_no_tracer_or_exporter_is_imported(variables, warning):
    program = (
        "import sys, camelcards_cli.service.server, camelcards_worker.standalone;"
        "import camelcards.infra.tracing as t;"
        "t.start_tracing(); print([m for m in sys.modules if 'otlp' in m or 'sdk.trace' in m])"
    )
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OTEL_")}
    done = subprocess.run(
        [sys.executable, "-c", program], env=inherited | variables, capture_output=True, text=True
    )
    assert (done.stdout, bool(done.stderr), warning in done.stderr) == ("[]\n", bool(warning), True)
