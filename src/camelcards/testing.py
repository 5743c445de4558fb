"""Fixtures for an application's tests, loaded by `pytest_plugins = ["camelcards.testing"]`.

The service is a process of its own, so that the tests' mocks and frozen clocks do not reach it.
"""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.request import getproxies

import pytest

from camelcards.client import Client
from camelcards.schemas.boards import Period

__all__ = ["camelcards_api_key", "camelcards_client", "camelcards_end_period", "camelcards_url"]

# The developer's own settings would point the service at their database, broker or collector.
_IGNORED_VARIABLES = ("CAMELCARDS_", "CELERY_", "OTEL_")
_STOP_SECONDS = 30
# Starting makes many objects and little garbage, so it is quicker with fewer collections.
_PROGRAM = """
import gc
gc.set_threshold(200_000)
from camelcards_cli.service.service_for_tests import main
main()
"""


class _Service:
    """The other end of its pipes is `camelcards_cli/service/service_for_tests.py`."""

    def __init__(self, folder: Path) -> None:
        self._log = folder / "service.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM],
                cwd=folder,
                env=_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                # Ctrl-C is for pytest, whose teardown still needs the service.
                start_new_session=True,
            )
        self.url: str = self._read()["url"]
        self._unanswered = 0

    def call(self, function: str, *arguments: str) -> Any:
        with suppress(BrokenPipeError):  # `_read` then says why it stopped.
            print(json.dumps([function, *arguments]), file=self._process.stdin, flush=True)
        self._unanswered += 1
        # More than one, if a test's timeout interrupted an earlier call.
        while self._unanswered:
            reply = self._read()
            self._unanswered -= 1
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        try:
            # This closes its standard input, which stops it.
            self._process.communicate(timeout=_STOP_SECONDS)
        finally:
            self._process.kill()

    def _read(self) -> Any:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        log = self._log.read_text(errors="replace")
        raise RuntimeError(f"The camelcards service has stopped. {self._log} ends:\n{log[-4000:]}")


def _environment() -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(_IGNORED_VARIABLES)
    }
    return inherited | {
        # Nobody uses this key. It makes the service ask for keys even before a test has made one.
        "CAMELCARDS_API_KEYS": secrets.token_hex(),
        "CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS": "127.0.0.0/8,::1",
        "CAMELCARDS_LOG_FORMAT": "json",
    }


@pytest.fixture(scope="session")
def _camelcards_service(tmp_path_factory: pytest.TempPathFactory) -> Iterator[_Service]:
    with closing(_Service(tmp_path_factory.mktemp("camelcards"))) as service:
        yield service


@pytest.fixture(scope="session")
def camelcards_url(_camelcards_service: _Service) -> Iterator[str]:
    """Give the URL of an embedded service in a temporary folder, which all tests share."""
    with pytest.MonkeyPatch.context() as patch:
        exempt = getproxies().get("no", "")
        if getproxies() and exempt != "*":
            for name in ("no_proxy", "NO_PROXY"):
                patch.setenv(name, f"{exempt},127.0.0.1".lstrip(","))
        yield _camelcards_service.url


@pytest.fixture
def camelcards_api_key(_camelcards_service: _Service, camelcards_url: str) -> Iterator[str]:
    """Give a `manage` key of a project that lasts for the test. `Client()` finds URL and key."""
    key = _camelcards_service.call("start_test")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"CAMELCARDS_URL": camelcards_url, "CAMELCARDS_API_KEY": key}.items():
            patch.setenv(name, value)
            patch.delenv(f"{name}_FILE", raising=False)
        yield key
    _camelcards_service.call("end_test")


@pytest.fixture
def camelcards_client(camelcards_url: str, camelcards_api_key: str) -> Iterator[Client]:
    """Give a client of a new, empty project."""
    with Client(camelcards_url, camelcards_api_key) as client:
        yield client


@pytest.fixture
def camelcards_end_period(
    _camelcards_service: _Service, camelcards_api_key: str
) -> Callable[[str], Period | None]:
    """Call it with a board's slug to end its day, week or month, or else to reach its `closes_at`.

    It moves the service's clock until the end of the test. It returns the period, or None if the
    board never resets, once the standings are final and `standings.finalized` is in the feed.
    """

    def end_period(slug: str) -> Period | None:
        period = _camelcards_service.call("end_period", slug)
        return Period.model_validate(period) if period else None

    return end_period
