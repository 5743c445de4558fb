import pytest

from tests.support.stack import FRAGILE_COMMAND

LEASE_SECONDS = 3


@pytest.fixture(params=["false", "true"], ids=["unmonitored", "monitored"])
def monitoring_off_and_on(request, monkeypatch):
    """For faults that reach a worker's other connections to Redis, which only monitoring opens."""
    monkeypatch.setenv("CAMELCARDS_CELERY_MONITORING", request.param)


@pytest.fixture
def fragile(new_stack, postgres, redis):
    """The API on PostgreSQL and Redis, with a short lease and no worker yet."""
    url = postgres.new_migrated_database()
    stack = new_stack(url, FRAGILE_COMMAND, broker_url=redis.url, lease_seconds=LEASE_SECONDS)
    stack.start_api()
    return stack


@pytest.fixture
def steady(new_stack, postgres, redis):
    """The same with a lease of an hour, so that nothing can be the work of its expiry."""
    url = postgres.new_migrated_database()
    stack = new_stack(url, FRAGILE_COMMAND, broker_url=redis.url, lease_seconds=3600)
    stack.start_api()
    return stack


@pytest.fixture
def hold(tmp_path):
    """Until this file is removed, slow jobs stay running."""
    (tmp_path / "hold").touch()
    return tmp_path / "hold"
