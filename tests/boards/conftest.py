from uuid import uuid4

import pytest

from camelcards.infra.clock import now


@pytest.fixture
def slug():
    return str(uuid4())


@pytest.fixture
def daily_reset():
    """The settings of a daily board on which it is noon, so that no day ends during the test."""
    return {"reset": "daily", "time_zone": f"Etc/GMT{now().hour - 12:+d}"}
