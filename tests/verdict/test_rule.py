"""The verdict rule, step by step, on evidence written by hand."""

from functools import partial

import pytest

from harness.analysis.checks import failures as failures_check
from harness.analysis.checks import order
from harness.analysis.compare.result import (
    FailureCheck,
    Figures,
    LabelCheck,
    OrderCheck,
    Rule,
    Side,
)
from harness.analysis.verdict import decide
from harness.stats import Estimate


def interval(low, high):
    return Estimate((low + high) / 2, low, high, 0.95, "score", 300)


def decided(difference, corrected=False, slot_decides=False, failures=None, margin=None):
    """The verdict and its code, by the built-in checks on these figures."""
    side, rule = Side(name="system", run="run", score=None, scored=300, total=300), Rule(margin=margin)
    figures = Figures(
        baseline=side,
        candidate=side,
        difference=difference,
        p_value=None,
        raw_difference=interval(0.8, 0.9) if corrected else difference,
        labels=LabelCheck(random=50 if corrected else 30, difference=difference if corrected else None),
    )
    swaps = OrderCheck(
        pairs=300, flipped=200, flip_rate=interval(0.6, 0.7), first_slot=None, slot_decides=slot_decides
    )
    checks = [
        order.assess(figures, swaps),
        failures_check.assess(figures, rule, failures),
    ]
    decision = decide(difference, [check for check in checks if check], margin)
    return decision.verdict, decision.code


def mirrored(estimate, sign):
    return interval(*sorted((sign * estimate.low, sign * estimate.high)))


AHEAD, LEVEL, BEHIND, TIGHT = (
    interval(0.05, 0.15),
    interval(-0.05, 0.15),
    interval(-0.15, -0.05),
    interval(-0.01, 0.01),
)


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        (partial(decided, AHEAD), ("better", "significant")),
        (partial(decided, BEHIND), ("worse", "significant")),
        (partial(decided, LEVEL), ("inconclusive", "noise")),
        (partial(decided, interval(0, 0.1)), ("inconclusive", "noise")),
        (partial(decided, None), ("withheld", "failures")),
        (partial(decided, TIGHT), ("inconclusive", "noise")),
        (partial(decided, TIGHT, margin=0.02), ("equivalent", "margin")),
        (partial(decided, LEVEL, margin=0.1), ("inconclusive", "noise")),
        (partial(decided, mirrored(LEVEL, -1), margin=0.1), ("inconclusive", "noise")),
        (partial(decided, TIGHT, slot_decides=True, margin=0.02), ("withheld", "position")),
        (partial(decided, AHEAD, slot_decides=True), ("better", "significant")),
    ],
)
def test_the_interval_and_the_judges_checks_decide(verdict, expected):
    assert verdict() == expected


def test_enough_labels_replace_the_check_on_position():
    assert decided(LEVEL, corrected=True, slot_decides=True)[0] == "inconclusive"


@pytest.mark.parametrize(("sign", "win"), [(1, "better"), (-1, "worse")])
class TestEitherLeader:
    def test_a_lead_must_survive_the_worst_outcome_of_its_failures(self, sign, win):
        def verdict(worst):
            ends = [mirrored(worst, sign), mirrored(AHEAD, sign)][::sign]
            failures = FailureCheck(items=9, pessimistic=ends[0], optimistic=ends[1])
            return decided(mirrored(AHEAD, sign), failures=failures)

        assert verdict(AHEAD) == (win, "significant")
        assert verdict(LEVEL) == verdict(BEHIND) == ("withheld", "failures")


def test_equivalence_must_survive_failures_too():
    for failures in ((BEHIND, TIGHT), (TIGHT, AHEAD)):
        check = FailureCheck(items=40, pessimistic=failures[0], optimistic=failures[1])
        assert decided(TIGHT, failures=check, margin=0.02) == ("withheld", "failures")
