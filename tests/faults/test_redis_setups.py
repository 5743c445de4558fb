"""Redis as it is deployed: behind sentinels, on a socket, and with TLS."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from camelcards.infra.messaging import notifications
from camelcards.infra.messaging.broker import Broker
from camelcards.infra.settings import Settings
from tests.faults.conftest import LEASE_SECONDS
from tests.support.celery_tools import inspect, name_of
from tests.support.faults import assert_notifications_arrive, healthy_inputs
from tests.support.in_process import invoke_command
from tests.support.processes import eventually, free_port
from tests.support.samples import EXAMPLE, random_input
from tests.support.servers import Redis, Sentinel, find_program

PASSWORD, SENTINEL_PASSWORD = "hunter;2@x", "hunter+3"


@pytest.fixture
def start():
    with ExitStack() as servers:
        yield servers.enter_context


def assert_monitors_see_no_password(stack):
    for what in ("stats", "conf"):
        reply = eventually(lambda what=what: inspect(stack, what, name_of(stack.worker)))
        assert "hunter" not in json.dumps(reply)


@pytest.mark.parametrize(
    ("fault", "monitoring_off_and_on"),
    [("kill", "false"), ("freeze", "true")],
    indirect=["monitoring_off_and_on"],
)
@pytest.mark.usefixtures("monitoring_off_and_on")
def test_a_failover_under_load_loses_nothing(new_stack, postgres, start, fault, monkeypatch):
    monkeypatch.setattr(notifications, "_PING_SECONDS", 1)
    master = start(Redis("repl-diskless-sync-delay 0", password=PASSWORD))
    replica = start(Redis(f"replicaof 127.0.0.1 {master.port}", password=PASSWORD))
    replica.process.wait_for_log("Finished with success")
    settings = [
        f'sentinel auth-pass cards "{PASSWORD}"',
        "sentinel down-after-milliseconds cards 3000",
        "sentinel failover-timeout cards 3000",
    ]
    sentinels = [
        start(Sentinel(master.port, *settings, password=SENTINEL_PASSWORD)) for _ in range(3)
    ]
    url = ";".join(f"sentinel://:{PASSWORD}@127.0.0.1:{each.port}/3" for each in sentinels)
    url += f"?master_name=cards&sentinel_password={SENTINEL_PASSWORD}"
    database_url = postgres.new_migrated_database()
    stack = new_stack(database_url, broker_url=url, lease_seconds=LEASE_SECONDS).start_all()
    for each in sentinels:
        eventually(lambda each=each: each.process.log.count("+sentinel ") == 2)
    jobs, done = {}, threading.Event()

    def submit_until_done():
        for seed in count():
            jobs.update(stack.submit_all([random_input(seed)]))
            if done.wait(0.05):
                return

    def lose_the_master_and_the_first_sentinel():
        jobs.update(stack.submit_as_batch(healthy_inputs(200)))
        for server in (master, sentinels[0]):
            getattr(server.process, fault)()
        replica.process.wait_for_log("MODE enabled")  # Valkey says PRIMARY where Redis says MASTER.

    with ThreadPoolExecutor() as pool:
        load = pool.submit(submit_until_done)
        try:
            assert_notifications_arrive(url, lose_the_master_and_the_first_sentinel)
        finally:
            done.set()
        load.result()

    stack.assert_all_scored(jobs)
    eventually(lambda: stack.http.get("/readyz").json()["broker"] == "ok")
    assert stack.worker.is_running
    assert "hunter" not in stack.api.log + stack.worker.log
    if Settings().celery_monitoring:
        assert_monitors_see_no_password(stack)


def test_redis_on_a_socket(new_stack, start):
    redis = start(Redis("unixsocket redis.sock", password=PASSWORD))
    url = f"redis+socket://:{PASSWORD}@{redis.folder}/redis.sock?virtual_host=3"
    stack = new_stack(broker_url=url, celery_monitoring=True).start_all()
    stack.assert_all_scored(stack.submit_all(healthy_inputs(3)))
    assert_notifications_arrive(url)
    assert_monitors_see_no_password(stack)
    assert list(redis.client.info("keyspace")) == ["db3"]
    redis.stop()
    stack.worker.wait_for_log("Cannot connect")
    assert "hunter" not in stack.api.log + stack.worker.log


@pytest.mark.parametrize("scheme", ["rediss", "sentinel"])
def test_tls_needs_a_certificate_that_is_trusted(new_stack, start, tmp_path, scheme):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    openssl = [find_program("openssl", debian_package="openssl"), "req", "-x509", "-noenc"]
    openssl += ["-newkey", "ed25519", "-subj", "/CN=redis", "-keyout", key, "-out", certificate]
    subprocess.run([*openssl, "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = [f"tls-cert-file {certificate}", f"tls-ca-cert-file {certificate}", f"tls-key-file {key}"]
    tls += ["tls-auth-clients no", "tls-replication yes"]
    port, sentinel_port = free_port(), free_port()
    start(Redis(f"tls-port {port}", *tls))
    url = f"rediss://127.0.0.1:{port}/0?"
    if scheme == "sentinel":
        start(Sentinel(port, f"tls-port {sentinel_port}", *tls))
        url = f"sentinel://127.0.0.1:{sentinel_port}?master_name=cards&ssl=true&"

    assert not Broker(Settings(broker_url=url)).is_up()
    url += f"ssl_ca_certs={certificate}"
    stack = new_stack(broker_url=url, lease_seconds=LEASE_SECONDS).start_all()
    stack.assert_all_scored(stack.submit_all(healthy_inputs(3)))
    assert_notifications_arrive(url)


def first_problem(stack):
    return json.loads(invoke_command("status", "--json", **stack.settings).stdout)["problems"][0]


def test_without_channels_waiters_poll_and_a_monitored_worker_does_not_start(new_stack, redis):
    redis.client.execute_command("ACL SETUSER cards on >secret ~* +@all resetchannels")
    url = redis.url.replace("//", "//cards:secret@")
    stack = new_stack(broker_url=url, celery_monitoring=False).start_all()
    for _ in range(2):
        assert stack.http.post("/v1/jobs?wait=60", content=EXAMPLE, timeout=50).status_code == 201
    eventually(lambda: redis.client.info("commandstats")["cmdstat_subscribe"]["rejected_calls"] > 2)
    assert stack.api.log.count("Not subscribed") == 1
    assert "allchannels" in first_problem(stack)["advice"]

    redis.client.execute_command("ACL SETUSER cards &camelcards.*")
    monitored = stack.start("worker", celery_monitoring=True)
    assert (monitored.wait(), "allchannels" in monitored.log) == (2, True)


@pytest.mark.parametrize("number", [0, 1])
def test_a_cluster_is_said_to_be_unsupported(new_stack, start, number):
    cluster = start(Redis("cluster-enabled yes", f"cluster-port {free_port()}"))
    stack = new_stack(broker_url=f"{cluster.url[:-1]}{number}")
    assert "not supported" in first_problem(stack)["detail"]
    for process in (stack.start("serve", "--port", 0), stack.start("worker")):
        assert (process.wait(), "cluster mode" in process.log) == (2, True)
