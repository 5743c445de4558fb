"""The hooks and fixtures of every test. conftest.py loads this where tests run."""

import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from camelcards.infra.runtime import Runtime
from camelcards.infra.settings import Settings
from tests.support import forking, servers
from tests.support.in_process import InProcessStack
from tests.support.servers import MissingProgram, Postgres, Redis
from tests.support.stack import Stack, new_sqlite_database

pytest_plugins = ["camelcards.testing"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A suite that a script starts in the background ignores Ctrl-C, and its children would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    servers.disabled = config.getoption("--no-servers")
    # The fast tier starts too few processes to repay the fork server's imports.
    forking.enabled = not servers.disabled


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(call.excinfo.value))
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"No skips are allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _long_idle_limit():
    """Tests hold locks, and wait for the CPU. The processes that they start keep the real limit."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("camelcards.infra.database.postgresql._IDLE_LIMIT_SECONDS", 600)
        yield


@pytest.fixture
def service_log(caplog):
    """`caplog`, with what the services in this process log at their default level."""
    caplog.set_level("INFO", "camelcards")
    return caplog


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off", "max_connections=200") as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """A new database of each kind. It is empty, unless the test also asks for `runtime`."""
    migrated = "runtime" in request.fixturenames
    if request.param == "sqlite":
        return new_sqlite_database(tmp_path) if migrated else f"sqlite:///{tmp_path}/test.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.new_migrated_database() if migrated else postgres.new_database()


@pytest.fixture
def runtime(database_url):
    """The service's functions in this process, on each database, with no worker."""
    runtime = Runtime(Settings(database_url=database_url, broker_url=None))
    yield runtime
    runtime.database.close()


@pytest.fixture
def new_stack(tmp_path):
    """Makes a stack of the test's own, with nothing started."""
    with ExitStack() as stacks:
        yield lambda *args, **settings: stacks.enter_context(Stack(tmp_path, *args, **settings))


@pytest.fixture
def new_service(tmp_path):
    """Starts a service of the test's own in this process, which is much quicker than a stack."""
    with ExitStack() as services:
        yield lambda *args, **settings: services.enter_context(
            InProcessStack(tmp_path, *args, **settings)
        ).start_all()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """A shared service on SQLite, in this process."""
    with InProcessStack(tmp_path_factory.mktemp("embedded")) as stack:
        yield stack.start_all()


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgres):
    """A shared service on PostgreSQL and Redis, with a separate worker."""
    folder = tmp_path_factory.mktemp("distributed")
    with Redis() as redis, Stack(folder, postgres.new_database(), broker_url=redis.url) as stack:
        yield stack.start_all()


@pytest.fixture(params=["embedded", "distributed"])
def stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def http(stack):
    return stack.http
