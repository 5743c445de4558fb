from uuid import uuid4

import pytest


@pytest.fixture
def slug():
    return str(uuid4())
