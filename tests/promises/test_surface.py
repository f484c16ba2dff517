from tests.promises.surface import listed, surface


def test_everything_released_is_still_offered():
    assert listed("surface.txt") - set(surface()) == set()


def test_nothing_is_offered_by_accident():
    assert set(surface()) - listed("surface.txt") == listed("unreleased.txt"), "see surface.py"
