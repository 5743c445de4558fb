from tests.released.surface import RELEASED, current_surface


def test_all_that_was_released_is_still_there():
    assert set(RELEASED.read_text().splitlines()) - current_surface() == set()


def test_nothing_becomes_public_by_accident():
    assert current_surface() - set(RELEASED.read_text().splitlines()) == set()
