"""The verdict, the gate and "is this final", on planted intervals and checks."""

import pytest

from harness.analysis import verdict
from harness.analysis.checks.every import CHECKS
from harness.analysis.compare.result import Check, LabelCheck, Rule
from harness.analysis.gate.result import Floor, Gate, Guard
from tests.support.evidence import (
    AHEAD,
    BEHIND,
    LEVEL,
    TIGHT,
    comparison,
    either_leader,
    finding,
    interval,
    measure,
    turned,
    with_p,
)

WINNER, NOISE = ("better", "significant"), ("inconclusive", "noise")
EQUIVALENT, TOO_FEW = ("equivalent", "margin"), ("inconclusive", "too_few")


def check(*intervals, code="a", **fields):
    return Check(code=code, intervals=list(intervals), **fields)


def test_the_checks_are_made_in_the_order_in_which_they_give_reasons():
    names = [f"{each.__module__.rpartition('.')[2]}{each.__name__.removeprefix('check')}" for each in CHECKS]
    assert " ".join(names) == (
        "doubt metric labels order failures repeated jury features_length features_formatting both_features "
        "matches selection cross_check provenance"
    )


@either_leader
@pytest.mark.parametrize(
    ("difference", "margin", "checks", "expected"),
    [
        (AHEAD, None, [], WINNER),
        (AHEAD, 0.2, [], WINNER),
        (LEVEL, None, [], NOISE),
        (interval(0, 0.1), None, [], NOISE),
        (TIGHT, None, [], NOISE),
        (TIGHT, 0.01, [], EQUIVALENT),
        (LEVEL, 0.149, [], NOISE),
        (AHEAD, None, [check(AHEAD, AHEAD)], WINNER),
        (AHEAD, None, [check(AHEAD, LEVEL)], ("withheld", "a")),
        (AHEAD, None, [check(BEHIND)], ("withheld", "a")),
        (AHEAD, 0.2, [check(TIGHT, claims=["lead"])], ("withheld", "a")),
        (AHEAD, None, [check(LEVEL, claims=["equivalence", "no_loss"])], WINNER),
        (AHEAD, None, [check(LEVEL), check(LEVEL, code="b")], ("withheld", "a")),
        (AHEAD, None, [check(LEVEL, needs_items=True)], TOO_FEW),
        (AHEAD, None, [check(LEVEL, needs_items=True), check(LEVEL, code="b")], ("withheld", "b")),
        (AHEAD, None, [check(LEVEL), check(code="b", objection="No.")], ("withheld", "b")),
        (LEVEL, None, [check(objection="No."), check(code="b", objection="No.")], ("withheld", "a")),
        (LEVEL, None, [check(AHEAD)], NOISE),
        (TIGHT, 0.02, [check(interval(0.01, 0.02))], EQUIVALENT),
        (TIGHT, 0.02, [check(LEVEL, claims=["equivalence"])], ("withheld", "a")),
        (TIGHT, 0.02, [check(LEVEL, claims=["lead", "no_loss"])], EQUIVALENT),
    ],
)
def test_a_claim_must_survive_every_check_that_binds_it(sign, difference, margin, checks, expected):
    checks = [c.model_copy(update={"intervals": [turned(e, sign) for e in c.intervals]}) for c in checks]
    found = verdict.decide(turned(difference, sign), checks, margin)
    assert (found.verdict, found.code) == (
        ("worse", WINNER[1]) if (expected, sign) == (WINNER, -1) else expected
    )


def test_no_difference_is_within_no_margin():
    assert verdict.decide(None, [], 0.1).verdict == "inconclusive"


def test_a_withheld_finding_names_the_check_that_decided_among_those_with_its_code():
    passed, short, objecting = check(AHEAD), check(LEVEL), check(objection="No.")
    assert finding("withheld", checks=[passed, short, check(code="b")], code="a").withheld_by == short
    assert finding("withheld", checks=[passed, objecting, short], code="a").withheld_by == objecting


def planted(p, *checks):
    return verdict.Test(with_p(p), p, checks)


CLEAR, STOPPED = planted(1e-6), planted(1e-6, check(objection="No."))


@pytest.mark.parametrize(
    ("first", "second", "expected", "adjusted"),
    [
        (planted(0.02), planted(0.5), WINNER, 0.04),
        (planted(0.03), planted(0.5), NOISE, 0.06),
        (planted(0.03), CLEAR, WINNER, 0.03),
        (planted(0.03), verdict.Test(None, None), NOISE, 0.06),
        (verdict.Test(None, None), CLEAR, NOISE, None),
        (verdict.Test(TIGHT, 0.9, margin=0.02), CLEAR, EQUIVALENT, 0.9),
        (STOPPED, CLEAR, ("withheld", "a"), 2e-6),
        (planted(0.03, check(with_p(0.01))), STOPPED, TOO_FEW, 0.03),
        (planted(0.03), STOPPED, TOO_FEW, 0.03),
        (planted(1e-6, check(with_p(0.02))), STOPPED, WINNER, 2e-6),
        (planted(1e-6, check(with_p(0.03))), CLEAR, WINNER, 2e-6),
        (planted(1e-6, check(with_p(0.01)), check(with_p(0.03), code="b")), STOPPED, ("withheld", "b"), 2e-6),
        (planted(1e-6, check(with_p(0.03)), check(with_p(0.03), code="b")), STOPPED, ("withheld", "a"), 2e-6),
        (planted(1e-6, check(with_p(0.03), needs_items=True)), STOPPED, TOO_FEW, 2e-6),
        (planted(1e-6, check(with_p(0.03), claims=["no_loss"])), STOPPED, WINNER, 2e-6),
        (verdict.Test(with_p(0.03), 1e-6, [check(with_p(0.03))]), STOPPED, WINNER, 2e-6),
    ],
)
def test_differences_tested_together_share_the_error_rate_in_their_checks_too(
    first, second, expected, adjusted
):
    for place, tests in enumerate(([first, second], [second, first])):
        found, p = verdict.decide_together(tests, 0.95)[place]
        assert ((found.verdict, found.code), p) == (expected, pytest.approx(adjusted))


@pytest.mark.parametrize(("other", "expected"), [(planted(0.5), "noise"), (STOPPED, "too_few")])
def test_a_p_value_on_the_limit_names_no_winner(other, expected):
    assert verdict.decide_together([verdict.Test(AHEAD, 0.125), other], 0.75)[0][0].code == expected


@pytest.mark.parametrize(
    ("found", "margin", "better", "not_worse"),
    [
        (finding("better"), None, "passed", "passed"),
        (finding("worse", BEHIND), None, "refused", "refused"),
        (finding("worse", BEHIND), 0.149, "refused", "refused"),
        (finding("worse", BEHIND), 0.15, "refused", "passed"),
        (finding("equivalent", TIGHT), 0.02, "refused", "passed"),
        (finding("inconclusive", LEVEL), None, "undecided", "undecided"),
        (finding("inconclusive", LEVEL), 0.049, "undecided", "undecided"),
        (finding("inconclusive", LEVEL), 0.05, "undecided", "passed"),
        (finding("inconclusive", interval(0, 0.1)), None, "undecided", "undecided"),
        (finding("inconclusive", AHEAD, [check(LEVEL, claims=["lead"])]), None, "undecided", "passed"),
        (finding("inconclusive", LEVEL, [check(BEHIND, claims=["no_loss"])]), 0.1, "undecided", "undecided"),
        (finding("inconclusive", LEVEL, [check(AHEAD)]), 0.04, "undecided", "undecided"),
        (
            finding("inconclusive", LEVEL, labels=LabelCheck(random=50, preferences=True)),
            0.1,
            *["undecided"] * 2,
        ),
        (finding("inconclusive", None), 0.1, "undecided", "undecided"),
        (finding("withheld"), 0.1, "undecided", "undecided"),
    ],
)
def test_a_gate_asks_for_a_win_or_for_a_loss_ruled_out(found, margin, better, not_worse):
    for kind, outcome in {"better": better, "not-worse": not_worse}.items():
        assert verdict.gate(found, Rule(margin=margin), kind) == Gate(kind=kind, outcome=outcome)


def guarded(outcome, margin=0.1, verdict="inconclusive", **fields):
    return measure(verdict, guard=Guard(outcome=outcome, message="", margin=margin), **fields)


def floored(outcome):
    return measure(
        "inconclusive", floor=Floor(outcome=outcome, message="", at_least=0.5, score=None, bounds=None)
    )


PROVISIONAL, GATE = [check(provisional=True)], Gate(kind="better", outcome="undecided")


@pytest.mark.parametrize(
    ("primary", "measures", "fields", "expected"),
    [
        ("better", [], {}, True),
        ("worse", [], {}, True),
        ("equivalent", [], {}, True),
        ("inconclusive", [], {}, False),
        ("withheld", [], {}, False),
        ("better", [], {"checks": [check(), *PROVISIONAL]}, False),
        ("better", [], {"kinds": {"rubric": finding(checks=PROVISIONAL)}}, False),
        ("better", [guarded("holds"), floored("holds")], {"gate": GATE}, True),
        ("better", [guarded("holds"), floored("undecided")], {}, False),
        ("better", [guarded("undecided"), floored("holds")], {}, False),
        ("better", [guarded("holds", checks=[check(), *PROVISIONAL])], {}, False),
        ("better", [guarded("holds", None)], {}, False),
        ("better", [guarded("holds", None, "better")], {}, True),
        ("inconclusive", [guarded("holds")], {"gate": GATE}, False),
        ("inconclusive", [guarded("broken"), floored("holds"), floored("undecided")], {"gate": GATE}, True),
        ("inconclusive", [guarded("broken", checks=PROVISIONAL)], {"gate": GATE}, False),
        ("inconclusive", [guarded("broken")], {}, False),
    ],
)
def test_a_run_may_stop_once_its_gate_is_refused_or_all_is_settled(primary, measures, fields, expected):
    named = {str(n): each for n, each in enumerate(measures)}
    rule = Rule(
        guards={name: each.guard.margin for name, each in named.items() if each.guard},
        at_least={name: 0.5 for name, each in named.items() if each.floor},
    )
    assert verdict.is_final(comparison(primary, rule=rule, measures=named, **fields)) == expected
