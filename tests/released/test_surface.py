from fnmatch import fnmatchcase

from tests.released.breaks import REMOVED
from tests.released.surface import LAST_RELEASE, SURFACE, current_surface


def test_all_that_was_released_is_still_there_but_for_the_listed_breaks():
    released = (LAST_RELEASE / "surface.txt").read_text().splitlines()
    removed = {line for line in released for pattern in REMOVED if fnmatchcase(line, pattern)}
    assert set(released) - current_surface() == removed


def test_nothing_becomes_public_by_accident():
    assert current_surface() == set(SURFACE.read_text().splitlines())
