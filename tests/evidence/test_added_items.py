import pytest

from benchmarks.added_items import SCENARIOS, measure


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_labels_drawn_before_items_were_added_keep_the_error_rate(name):
    named, covered = measure(SCENARIOS[name], 60)
    # Of 60 trials at a true 5%, more than 8 happen less than once in 300.
    assert covered >= 52 / 60
    assert named <= 8 / 60 if SCENARIOS[name].wins == 0.5 else named > 0.5
