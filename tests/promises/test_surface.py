from pathlib import Path

from tests.promises.surface import surface


def test_the_public_surface_is_what_was_promised():
    promised, present = set(Path(__file__).with_name("surface.txt").read_text().splitlines()), set(surface())
    assert promised - present == set(), "users' programs rely on these, so they must stay"
    assert present - promised == set(), "if these are meant to last, add them as surface.py says"
