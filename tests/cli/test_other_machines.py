"""The command behind proxies, and with the settings that other people's machines have."""

import json
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.support import naive
from tests.support.nginx import Nginx
from tests.support.processes import free_port
from tests.support.samples import EXAMPLE, random_input
from tests.support.stack import run_command

HANG_UP = "error_page 413 = @hang_up; location @hang_up { return 444; }"


def submit_example(stack, **settings):
    return stack.run("submit", "-", stdin=EXAMPLE.encode(), **settings)


@pytest.mark.parametrize("refusal", ["", HANG_UP], ids=["413", "hanging_up"])
def test_batches_shrink_to_pass_nginx_and_only_a_file_that_cannot_fails(
    embedded, tmp_path, refusal
):
    content = random_input(seed=1, hands=1000)
    names = [f"{number:03}.txt" for number in range(130)]
    for name in names:
        (tmp_path / name).write_text(content)
    (tmp_path / names[120]).write_text(content * 120)
    jobs_before = embedded.count("jobs")
    with Nginx(f"{refusal} location /cards/ {{ proxy_pass {embedded.url}/; }}") as nginx:
        done = embedded.run(
            "submit", *names, "missing.txt", "--json", cwd=tmp_path, url=f"{nginx.url}/cards"
        )
    rows = json.loads(done.stdout)
    assert [row["name"] for row in rows] == [*names, "missing.txt"]
    assert [rows.pop(at)["error"]["code"] for at in (130, 120)] == ["unreadable_file", "too_large"]
    assert [row["answers"] for row in rows] == [naive.totals(content)] * 129
    assert (done.returncode, embedded.count("jobs") - jobs_before) == (1, 129)
    assert "too large for a proxy" in done.stderr.splitlines()[0]


@pytest.mark.slow
def test_a_name_outside_the_code_page_is_spelled_out(embedded, tmp_path, monkeypatch):
    (tmp_path / "李.txt").write_text(EXAMPLE)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = run_command("submit", "李.txt", cwd=tmp_path, url=embedded.url)
    assert (done.returncode, done.stdout.splitlines()[1].split()[0]) == (0, r"\u674e.txt")
    as_json = run_command("submit", "李.txt", "--json", cwd=tmp_path, url=embedded.url)
    assert json.loads(as_json.stdout)[0]["name"] == "李.txt"


class Socks5(socketserver.BaseRequestHandler):
    """Takes every connection to the server's `target`, whatever it asks for."""

    def handle(self):
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(reply)
        with socket.create_connection(self.server.target) as service:
            other_end = {self.request: service, service: self.request}
            while data := (end := select.select(other_end, [], [])[0][0]).recv(65536):
                other_end[end].sendall(data)


@contextmanager
def socks_proxy_to(port):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5) as server:
        server.target = ("127.0.0.1", port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"socks5://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_socks_proxy_is_used(embedded, monkeypatch):
    with socks_proxy_to(embedded.http.base_url.port) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy)
        assert "6440" in submit_example(embedded, url=f"http://127.0.0.1:{free_port()}").stdout


@pytest.mark.parametrize(
    "proxy", ["socks5://{closed}", "socks5://{not_socks}", "socks4://{closed}"]
)
def test_a_proxy_that_does_not_work_is_blamed_without_its_password(embedded, monkeypatch, proxy):
    with Nginx("") as nginx:
        ports = {"closed": free_port(), "not_socks": nginx.port}
        places = {name: f"me:secret@127.0.0.1:{port}" for name, port in ports.items()}
        monkeypatch.setenv("ALL_PROXY", proxy.format(**places))
        done = submit_example(embedded)
    assert done.returncode == 1
    assert "ALL_PROXY" in done.stderr
    assert "secret" not in done.stderr
    assert "Is it running" not in done.stderr


@pytest.mark.parametrize("exempt", ["fd00::/8, 127.0.0.0/8", "[::1],127.0.0.1", "*"])
def test_no_proxy_takes_ranges(embedded, monkeypatch, exempt):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert "6440" in submit_example(embedded).stdout


def test_certificates_matter_only_to_https_and_a_fault_in_them_is_named(
    embedded, tmp_path, monkeypatch
):
    # One file for the key and the certificate, which nginx's user can read.
    nginx = Nginx(
        f"listen 127.0.0.1:{(port := free_port())} ssl;"
        " ssl_certificate own.pem; ssl_certificate_key own.pem;"
        f" location / {{ proxy_pass {embedded.url}; }}"
    )
    request = "req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    certificate = nginx.folder / "own.pem"
    certificate.write_bytes(subprocess.check_output(["openssl", *request.split(), *names]))
    url = f"https://127.0.0.1:{port}"
    with nginx:
        assert "certificate is not trusted" in submit_example(embedded, url=url).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "6440" in submit_example(embedded, url=url).stdout
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
        assert "certificates in SSL_CERT_FILE" in submit_example(embedded, url=url).stderr
        assert "6440" in submit_example(embedded).stdout
