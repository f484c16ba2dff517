"""Diagnoses of runs in which there is nothing to find, and of the same with a planted effect."""

import pytest

from tests.support import studies


@pytest.mark.slow
@pytest.mark.parametrize("alarm", studies.DIAGNOSES)
def test_a_diagnosis_is_mostly_quiet_without_an_effect_and_finds_a_large_one(alarm):
    assert studies.alarms(alarm, trials=60, items=100) <= 0.1  # More has a chance of 3% at the level of 5%.
    assert studies.alarms(alarm, trials=3, items=300, effect=0.4) == 1
