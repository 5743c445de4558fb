"""A browser, and the services to point it at.

A test that asks for `stack`, or for `keyed`, runs twice: on SQLite in this process, and on
PostgreSQL and Redis behind nginx, which sends each request to the other of two API processes.
If it also runs with and without scripts, it runs twice in all, not four times.
"""

import copy
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pages.actions import NAME
from tests.support.in_process import InProcessStack
from tests.support.nginx import Nginx
from tests.support.processes import free_port
from tests.support.servers import Redis, find_program
from tests.support.stack import Stack

_TIMEOUT_MILLISECONDS = 60_000
expect.set_options(timeout=_TIMEOUT_MILLISECONDS)

_LOCATION = """location / {
    proxy_pass http://api;
    proxy_set_header Host $http_host;
    client_max_body_size 80m;
}"""


def pytest_collection_modifyitems(items):
    def is_wanted(item):
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        service = chosen.get("stack") or chosen.get("keyed")
        return (service, chosen.get("scripts")) not in (("embedded", True), ("proxied", False))

    items[:] = filter(is_wanted, items)


@contextmanager
def _behind_nginx(first):
    """The same service with a second API, reached through nginx."""
    both = copy.copy(first)
    both.connect(free_port())
    both.start_api()
    servers = "".join(f"server {each.url.removeprefix('http://')};" for each in (first, both))
    with Nginx(_LOCATION, f"upstream api {{ {servers} }}") as nginx:
        both.connect(nginx.port)
        yield both


@pytest.fixture(scope="session")
def proxied(distributed):
    with _behind_nginx(distributed) as stack:
        yield stack


@pytest.fixture(params=["embedded", "proxied"])
def stack(request):
    """A shared service without keys."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def slug(stack):
    """A new race that players can join, with a title that looks like markup."""
    slug, closes_at = str(uuid4()), datetime.now(UTC) + timedelta(hours=1)
    stack.client.create_board(slug, kind="race", title=NAME, joining=True, closes_at=closes_at)
    return slug


@pytest.fixture(scope="session")
def keyed_embedded(tmp_path_factory):
    with InProcessStack(tmp_path_factory.mktemp("keyed"), api_keys="secret") as stack:
        yield stack.start_all()


@pytest.fixture(scope="session")
def keyed_proxied(tmp_path_factory, postgres):
    folder, database = tmp_path_factory.mktemp("keyed"), postgres.new_database()
    with (
        Redis() as redis,
        Stack(folder, database, broker_url=redis.url, api_keys="secret") as first,
        _behind_nginx(first.start_all()) as stack,
    ):
        yield stack


@pytest.fixture(params=["embedded", "proxied"])
def keyed(request):
    """A shared service whose key is `secret`. `new_key` gives a test a project of its own."""
    return request.getfixturevalue(f"keyed_{request.param}")


@pytest.fixture(scope="module")
def browser():
    program = find_program(
        "chromium", "chromium-browser", "google-chrome", debian_package="chromium"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page. Afterwards, no script may have failed and no policy may have been broken."""
    contexts, faults = [], []

    def visit(stack, path="/", **options):
        contexts.append(browser.new_context(base_url=stack.url, **options))
        contexts[-1].set_default_timeout(_TIMEOUT_MILLISECONDS)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(path)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
