import pytest

from tests.released.surface import SURFACE, current_surface

RELEASED = sorted(SURFACE.parent.glob("*/surface.txt"))


@pytest.mark.parametrize("released", RELEASED, ids=lambda file: file.parent.name)
def test_all_that_was_released_is_still_there(released):
    assert set(released.read_text().splitlines()) - current_surface() == set()


def test_nothing_becomes_public_by_accident():
    assert current_surface() == set(SURFACE.read_text().splitlines())
