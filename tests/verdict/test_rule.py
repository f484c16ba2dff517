"""The verdict rule, step by step, on evidence written by hand."""

from functools import partial

import pytest

from harness.analysis.checks import failures as failures_check
from harness.analysis.checks import features, labels, order
from harness.analysis.compare.result import (
    FailureCheck,
    Figures,
    LabelCheck,
    LengthCheck,
    OrderCheck,
    Rule,
    Side,
)
from harness.analysis.verdict import decide
from harness.stats import Estimate


def interval(low, high):
    return Estimate((low + high) / 2, low, high, 0.95, "score", 300)


def decided(
    difference, corrected=False, kappa=None, slot_decides=False, failures=None, length=None, margin=None
):
    """The verdict and its code, by the built-in checks on these figures."""
    side, rule = Side(name="system", run="run", score=None, scored=300, total=300), Rule(margin=margin)
    figures = Figures(
        baseline=side,
        candidate=side,
        difference=difference,
        p_value=None,
        raw_difference=interval(0.8, 0.9) if corrected else difference,
        labels=LabelCheck(
            random=50 if corrected else 30, kappa=kappa, difference=difference if corrected else None
        ),
    )
    swaps = OrderCheck(
        pairs=300, flipped=200, flip_rate=interval(0.6, 0.7), first_slot=None, slot_decides=slot_decides
    )
    checks = [
        labels.assess(figures),
        order.assess(figures, swaps),
        failures_check.assess(figures, rule, failures),
        features.assess(figures, rule, length),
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
POOR_KAPPA = interval(0.1, 0.59)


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
        (partial(decided, AHEAD, kappa=POOR_KAPPA), ("withheld", "agreement")),
        (partial(decided, AHEAD, kappa=interval(0.1, 0.61)), ("better", "significant")),
    ],
)
def test_the_interval_and_the_judges_checks_decide(verdict, expected):
    assert verdict() == expected


def test_enough_labels_replace_the_checks_on_the_judge():
    length = LengthCheck(ratio=2, difference=LEVEL, favours=1)
    assert decided(AHEAD, corrected=True, kappa=POOR_KAPPA, length=length)[0] == "better"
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

    @pytest.mark.parametrize(
        ("controlled", "favours", "flags", "code"),
        [
            (AHEAD, 1, {}, "significant"),
            (LEVEL, 1, {}, "length"),
            (BEHIND, 1, {}, "length"),
            (LEVEL, 0, {}, "too_few"),
            (LEVEL, -1, {}, "too_few"),
            (AHEAD, 1, {"extrapolated": True}, "length"),
            (AHEAD, -1, {"extrapolated": True}, "significant"),
            (AHEAD, 0, {"extrapolated": True}, "significant"),
            (LEVEL, 0, {"extrapolated": True}, "length"),
            (AHEAD, 0, {"confounded": True}, "length"),
        ],
    )
    def test_a_lead_must_survive_length_control(self, sign, win, controlled, favours, flags, code):
        length = LengthCheck(
            ratio=1.5, difference=mirrored(controlled, sign), favours=sign * favours, **flags
        )
        verdict = {"significant": win, "length": "withheld", "too_few": "inconclusive"}[code]
        assert decided(mirrored(AHEAD, sign), length=length) == (verdict, code)


def test_equivalence_must_survive_failures_and_length_too():
    for failures in ((BEHIND, TIGHT), (TIGHT, AHEAD)):
        check = FailureCheck(items=40, pessimistic=failures[0], optimistic=failures[1])
        assert decided(TIGHT, failures=check, margin=0.02) == ("withheld", "failures")
    length = LengthCheck(ratio=2, difference=BEHIND, favours=1)
    assert decided(TIGHT, length=length, margin=0.02) == ("withheld", "length")
