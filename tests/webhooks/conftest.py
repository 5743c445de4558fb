from contextlib import ExitStack

import pytest

from tests.support.in_process import InProcessStack
from tests.support.receiver import LOOPBACK, Receiver


@pytest.fixture
def new_receiver():
    with ExitStack() as receivers:
        yield lambda *args, **options: receivers.enter_context(Receiver(*args, **options))


# Not for the session: a request that hangs would log its timeout into some later test's output.
@pytest.fixture(scope="module")
def _service(tmp_path_factory):
    with InProcessStack(
        tmp_path_factory.mktemp("webhooks"), webhook_allowed_networks=LOOPBACK
    ) as stack:
        yield stack.start_all()


@pytest.fixture
def service(_service):
    """An embedded service that may reach loopback, and has no webhooks."""
    yield _service
    for webhook in _service.client.webhooks():
        _service.client.delete_webhook(webhook.id)
