"""One attempt, on receivers that misbehave."""

import ssl
import subprocess
from base64 import b64decode
from datetime import timedelta
from email.utils import format_datetime
from ipaddress import ip_network
from uuid import uuid4

import pytest

from camelcards.infra.clock import now
from camelcards.webhooks.attempts import AttemptResult, LeasedDelivery
from camelcards_worker import dispatcher
from tests.support.receiver import LOOPBACK, Receiver, answer, hang, send_for_ever
from tests.support.servers import find_program

SECRET = "whsec_" + "c2VjcmV0" * 4
ALLOWED = [ip_network(LOOPBACK)]
OK = b"HTTP/1.1 200 OK\r\n"


def send(receiver, url=None, allowed=ALLOWED, times=1):
    receiver.secret = SECRET
    event = uuid4(), "job.failed", now(), "{}"
    webhook = (1, uuid4(), url or receiver.url, SECRET, None)
    delivery = LeasedDelivery(1, uuid4(), 0, now(), *webhook, *event)
    with dispatcher.http_client(allowed) as start_request:
        return [start_request(delivery).result(60) for _ in range(times)][-1]


@pytest.mark.parametrize("status", [200, 202, 204, 304, 400, 429, 500])
def test_only_2xx_counts(new_receiver, status):
    result = send(new_receiver(answer(status)))
    assert (result.status, result.error is None) == (status, status < 300)


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(new_receiver, status):
    elsewhere = new_receiver()
    result = send(new_receiver(answer(status, Location=elsewhere.url)))
    assert (result.status, elsewhere.connection_count) == (status, 0)
    assert "redirects are not followed" in result.error


@pytest.mark.parametrize(
    "behave",
    [
        hang,
        send_for_ever(OK + b"Slow: ", b"a", pause=0.05),
        send_for_ever(b"", b"HTTP/1.1 102 Processing\r\n\r\n", pause=0.01),
    ],
    ids=["silent", "dripping", "always_processing"],
)
def test_the_time_limit_covers_the_whole_attempt(new_receiver, monkeypatch, behave):
    monkeypatch.setattr(dispatcher, "TIMEOUT_SECONDS", 0.5)
    result = send(new_receiver(behave))
    assert result == AttemptResult(None, "The receiver did not answer within 0.5 seconds.")


@pytest.mark.parametrize(
    "behave",
    [send_for_ever(OK + b"\r\n", b"a" * 4096), send_for_ever(OK + b"\r\n", b"a", pause=0.05)],
    ids=["flooding", "dripping"],
)
def test_a_body_without_end_is_cut_off_and_its_status_counts(new_receiver, behave):
    assert send(new_receiver(behave)) == AttemptResult(200)


@pytest.mark.parametrize(
    "behave",
    [
        send_for_ever(OK, b"Again: and again\r\n"),
        send_for_ever(OK + b"Long: ", b"a" * 4096),
        send_for_ever(b"", b"\x00\x1b[2J not HTTP\r\n"),
    ],
    ids=["many_headers", "long_header", "not_http"],
)
def test_an_answer_that_cannot_be_read_is_an_error_that_does_not_quote_it(new_receiver, behave):
    error = "The receiver's answer is not HTTP, or its headers are too long."
    assert send(new_receiver(behave)) == AttemptResult(None, error)


def test_a_receiver_that_is_down_or_hangs_up_is_reported(new_receiver):
    with Receiver() as gone:
        pass
    assert send(gone) == AttemptResult(None, "Could not connect: Connection refused.")
    rude = new_receiver(lambda request: setattr(request, "close_connection", True))
    assert "closed the connection" in send(rude).error


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_the_guard_checks_the_address_that_would_be_connected_to(new_receiver, host):
    receiver = new_receiver()
    result = send(receiver, receiver.url.replace("127.0.0.1", host), allowed=[])
    assert "CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS" in result.error
    assert receiver.connection_count == 0


def test_a_name_works_if_one_of_its_addresses_is_allowed(new_receiver):
    receiver = new_receiver()
    assert send(receiver, receiver.url.replace("127.0.0.1", "localhost")) == AttemptResult(204)


def test_a_proxy_in_the_environment_is_ignored(new_receiver, monkeypatch):
    proxy = new_receiver()
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/hook"))
    assert (send(new_receiver()), proxy.connection_count) == (AttemptResult(204), 0)


def test_the_url_is_requested_as_written_and_nothing_is_remembered(new_receiver):
    receiver = new_receiver(answer(200, **{"Set-Cookie": "a=b"}))
    send(receiver, receiver.url.replace("127.0.0.1", "localhost") + "?sig=a%2Fb%2B", times=2)
    assert receiver.last_path == "/hook?sig=a%2Fb%2B"
    assert "Cookie" not in receiver.last_headers


@pytest.mark.slow
def test_a_certificate_must_be_trusted(new_receiver, new_stack, tmp_path, monkeypatch):
    pem = tmp_path / "receiver.pem"
    command = [find_program("openssl", debian_package="openssl"), "req", "-x509", "-nodes"]
    command += ["-newkey", "ed25519", "-subj", "/CN=receiver", "-keyout", pem, "-out", pem]
    subprocess.run([*command, "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    receiver = new_receiver(tls=tls)
    assert "certificate is not trusted" in send(receiver).error
    assert receiver.events == []

    stack = new_stack(webhook_allowed_networks=LOOPBACK)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    receiver.subscribe(stack.start_all().client)
    stack.client.submit("AAAAA 1")
    assert receiver.wait_for(1)[0]["type"] == "job.succeeded"


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (429, "120", 120),
        (503, "9" * 5000, float("inf")),
        (500, "120", 0),
        (429, "-5", 0),
        (429, "nan", 0),
        (503, "Sun Nov  6 08:49:37 1994", 0),
    ],
    ids=lambda value: str(value)[:12],
)
def test_retry_after_is_read_from_429_and_503(new_receiver, status, header, seconds):
    result = send(new_receiver(answer(status, **{"Retry-After": header})))
    assert (result.status, result.retry_after_seconds) == (status, seconds)


def test_retry_after_may_be_a_date(new_receiver):
    date = format_datetime(now() + timedelta(seconds=600), usegmt=True)
    assert 500 < send(new_receiver(answer(503, **{"Retry-After": date}))).retry_after_seconds <= 600


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("ada:p%40ss", b"ada:p@ss"),
        ("ada:café", "ada:café".encode()),
        ("ada:пароль🐫", "ada:пароль🐫".encode()),
        ("a%3Ab:%FF", b"a:b:\xff"),
        ("token", b"token:"),
        (":secret", b":secret"),
    ],
)
def test_any_credentials_in_the_url_are_sent(new_receiver, written, sent):
    receiver = new_receiver()
    assert send(receiver, receiver.url.replace("//", f"//{written}@") + "?a=%2F") == AttemptResult(
        204
    )
    assert b64decode(receiver.last_headers["Authorization"].removeprefix("Basic ")) == sent
    assert receiver.last_path == "/hook?a=%2F"


def test_a_dispatcher_that_cannot_open_its_client_does_not_start(runtime, monkeypatch):
    def fail(_):
        raise OSError("Too many open files")

    monkeypatch.setattr(dispatcher, "http_client", fail)
    with pytest.raises(OSError, match="open files"):
        dispatcher.WebhookDispatcher(runtime).start()
