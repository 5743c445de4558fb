"""Settings in files, mistyped settings, and addresses that cannot be one."""

import os
import socket

import pytest

from camelcards.client import Client, ClientError, PlayerClient
from camelcards.infra.settings import BadSetting, Settings, unknown_variable_warnings
from tests.support.in_process import invoke_command

# The service and the client each read their own variables, by the same rules.
READERS = pytest.mark.parametrize(
    ("variable", "read", "error"),
    [
        ("CAMELCARDS_API_KEYS", Settings.from_environment, BadSetting),
        ("CAMELCARDS_API_KEY", Client, ClientError),
    ],
    ids=["service", "client"],
)


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CAMELCARDS_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("written", ["a,b", "a,b\n", "\ufeffa,b\r\n", "\n a, b \n\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_setting_is_read_from_its_file(monkeypatch, tmp_path, written, encoding):
    (tmp_path / "keys").write_bytes(written.encode(encoding))
    monkeypatch.setenv("CAMELCARDS_API_KEYS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("CAMELCARDS_API_KEYS", "")  # As compose.yaml leaves it.
    assert Settings.from_environment().api_keys == ("a", "b")


@READERS
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"\n", "should hold the value"),
        (b"secret\nsecret", "on one line"),
    ],
)
def test_a_bad_file_is_named(monkeypatch, tmp_path, variable, read, error, content, cause):
    if content:
        (tmp_path / "secret").write_bytes(content)
    monkeypatch.setenv(f"{variable}_FILE", str(tmp_path / "secret"))
    with pytest.raises(error, match=f"{variable}_FILE: .*{cause}") as raised:
        read()
    assert "secret" not in str(raised.value)


@READERS
def test_a_variable_and_its_file_together_are_refused(monkeypatch, variable, read, error):
    monkeypatch.setenv(variable, "a")
    monkeypatch.setenv(f"{variable}_FILE", "b")
    with pytest.raises(error, match=f"{variable} and {variable}_FILE are both set"):
        read()


def test_a_bad_value_in_a_file_names_the_files_variable(monkeypatch, tmp_path):
    (tmp_path / "backlog").write_text("many")
    monkeypatch.setenv("CAMELCARDS_MAX_BACKLOG_FILE", str(tmp_path / "backlog"))
    with pytest.raises(BadSetting, match="CAMELCARDS_MAX_BACKLOG_FILE: "):
        Settings.from_environment()


def test_migrate_uses_the_database_in_the_file_and_warns_of_a_typo(tmp_path):
    (tmp_path / "url").write_text("sqlite:///meant.db\n")
    done = invoke_command("migrate", cwd=tmp_path, database_url_file="url", brokerurl="secret")
    assert [file.name for file in tmp_path.glob("*.db")] == ["meant.db"]
    assert "CAMELCARDS_BROKERURL is not a setting" in done.stderr
    assert "secret" not in done.stderr


def test_a_client_command_reads_files_and_warns_of_a_typo(new_service, tmp_path):
    stack = new_service(api_keys="sesame")
    (tmp_path / "url").write_bytes(f"\ufeff{stack.url}\r\n".encode())
    (tmp_path / "key").write_text("sesame\n")
    done = invoke_command(
        "list", "--json", cwd=tmp_path, url_file="url", api_key_file="key", ulr="x"
    )
    assert (done.returncode, done.stdout) == (0, "[]\n")
    assert done.stderr == (
        "Warning: CAMELCARDS_ULR is not a setting, and is ignored."
        " The nearest name is CAMELCARDS_URL.\n"
    )


def test_only_variables_that_nothing_reads_get_a_warning(monkeypatch):
    for name, value in {
        "URL_FILE": "url",
        "API_KEY": "key",
        "LOG_LEVEL": "",
        "SERVICE_HOST": "10.0.0.1",
        "API_SERVICE_PORT_HTTP": "80",
        "API_PORT": "tcp://10.0.0.1:80",
        "PORT_80_TCP_ADDR": "10.0.0.1",
        "PORT": "9000",
        "RETENTION": "7",
    }.items():
        monkeypatch.setenv(f"CAMELCARDS_{name}", value)
    port, retention = unknown_variable_warnings()
    assert port.startswith("CAMELCARDS_PORT is not a setting")
    assert retention.endswith("The nearest name is CAMELCARDS_RETENTION_DAYS.")


@pytest.mark.parametrize(
    "url",
    [
        *("http://", "http:///v1", "http://:8000", "localhost:8000", "http://http://localhost"),
        *("http://localhost:99999", "http://localhost:0", "http://localhost:-1", "http://[::1"),
        *("http://local host", "http://a..b", f"http://{'a' * 64}", "http://xn--"),
        "http://localhost?a=b",
    ],
)
def test_a_url_that_cannot_be_an_address_is_refused_before_any_lookup(monkeypatch, url):
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.setenv("CAMELCARDS_URL", url)
    with pytest.raises(ClientError, match=r"\(CAMELCARDS_URL\) should be http://HOST:PORT"):
        Client()


def test_a_link_that_cannot_be_an_address_is_refused_as_a_link():
    with pytest.raises(ClientError, match="not a player's link"):
        PlayerClient("http://localhost:99999/play/abc")


@pytest.mark.parametrize(
    "url",
    ["http://[::1]:65535", "https://me:pw@my_api.example./cards/", "http://b\u00fccher.example"],
)
def test_an_unusual_address_is_accepted(url):
    with Client(url) as client:
        assert client._transport._http.base_url.scheme == url.partition(":")[0]
