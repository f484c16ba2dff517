"""The verdict rule, step by step, on evidence written by hand."""

import pytest

from harness.analysis.compare.result import FailureCheck, LengthCheck
from harness.analysis.verdict import Evidence, decide
from harness.stats import Estimate


def interval(low, high):
    return Estimate((low + high) / 2, low, high, 0.95, "score", 300)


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
    ("evidence", "expected"),
    [
        (Evidence(AHEAD), ("better", "significant")),
        (Evidence(BEHIND), ("worse", "significant")),
        (Evidence(LEVEL), ("inconclusive", "noise")),
        (Evidence(interval(0, 0.1)), ("inconclusive", "noise")),
        (Evidence(None), ("withheld", "failures")),
        (Evidence(TIGHT), ("inconclusive", "noise")),
        (Evidence(TIGHT, margin=0.02), ("equivalent", "margin")),
        (Evidence(LEVEL, margin=0.1), ("inconclusive", "noise")),
        (Evidence(mirrored(LEVEL, -1), margin=0.1), ("inconclusive", "noise")),
        (Evidence(TIGHT, slot_decides=True, margin=0.02), ("withheld", "position")),
        (Evidence(AHEAD, slot_decides=True), ("better", "significant")),
        (Evidence(AHEAD, kappa=POOR_KAPPA), ("withheld", "agreement")),
        (Evidence(AHEAD, kappa=interval(0.1, 0.61)), ("better", "significant")),
    ],
)
def test_the_interval_and_the_judges_checks_decide(evidence, expected):
    assert decide(evidence) == expected


def test_enough_labels_replace_the_checks_on_the_judge():
    length = LengthCheck(ratio=2, difference=LEVEL, favours=1)
    assert decide(Evidence(AHEAD, corrected=True, kappa=POOR_KAPPA, length=length))[0] == "better"
    assert decide(Evidence(LEVEL, corrected=True, slot_decides=True))[0] == "inconclusive"


@pytest.mark.parametrize(("sign", "win"), [(1, "better"), (-1, "worse")])
class TestEitherLeader:
    def test_a_lead_must_survive_the_worst_outcome_of_its_failures(self, sign, win):
        def verdict(worst):
            ends = [mirrored(worst, sign), mirrored(AHEAD, sign)][::sign]
            failures = FailureCheck(items=9, pessimistic=ends[0], optimistic=ends[1])
            return decide(Evidence(mirrored(AHEAD, sign), failures=failures))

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
        assert decide(Evidence(mirrored(AHEAD, sign), length=length)) == (verdict, code)


def test_equivalence_must_survive_failures_and_length_too():
    for failures in ((BEHIND, TIGHT), (TIGHT, AHEAD)):
        check = FailureCheck(items=40, pessimistic=failures[0], optimistic=failures[1])
        assert decide(Evidence(TIGHT, failures=check, margin=0.02)) == ("withheld", "failures")
    length = LengthCheck(ratio=2, difference=BEHIND, favours=1)
    assert decide(Evidence(TIGHT, length=length, margin=0.02)) == ("withheld", "length")
