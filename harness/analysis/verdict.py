"""The verdict, the gate and "is this final", from a difference and its checks. No check is known by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness import stats
from harness.analysis.compare.result import Check, Claim, Comparison, Finding, MeasureVerdict, Rule, Verdict
from harness.analysis.gate.result import Floor, Gate, GateKind, Guard
from harness.analysis.pooling import tested
from harness.analysis.result import side
from harness.stats import Estimate

CLAIMS: tuple[Verdict, ...] = ("better", "worse", "equivalent")


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    code: str
    """Of the check that decided, or else "significant", "noise", "margin" or "too_few"."""
    check: Check | None = None
    interval: Estimate | None = None
    """The check's interval that fell short, if that is what decided."""


@dataclass(frozen=True)
class Test:
    """One of several differences that are tested together."""

    difference: Estimate | None
    p_value: float | None
    checks: Sequence[Check] = ()
    margin: float | None = None


def decide(difference: Estimate | None, checks: Sequence[Check], margin: float | None = None) -> Decision:
    """The first check that objects, or whose interval does not bear the claim out, decides."""
    leader = side(difference)
    claim: Claim | None = "lead" if leader else "equivalence" if within(difference, margin) else None
    for check in checks:
        if check.objection:
            return Decision("withheld", check.code, check)
    short = [
        (check, interval)
        for check, interval in _binding(checks, claim)
        if not (side(interval) == leader if leader else within(interval, margin))
    ]
    if short:
        check, interval = min(short, key=lambda each: each[0].needs_items)
        if check.needs_items:
            return Decision("inconclusive", "too_few", check, interval)
        return Decision("withheld", check.code, check, interval)
    if leader:
        return Decision("better" if leader > 0 else "worse", "significant")
    return Decision("equivalent", "margin") if claim else Decision("inconclusive", "noise")


def decide_together(tests: Sequence[Test], level: float) -> list[tuple[Decision, float | None]]:
    """Each decision allowing for all the others, with its p-value by Holm's method."""
    alone = [decide(test.difference, test.checks, test.margin) for test in tests]
    raw = [1.0 if test.p_value is None else test.p_value for test in tests]
    weakest = [_weakest(test) for test in tests]
    # A biased judge makes every raw p-value tiny. The checks then do the testing, so they need correcting too.
    checked = [
        max(p, p_of_check) if decision.code == "significant" else 1.0
        for decision, p, (p_of_check, _) in zip(alone, raw, weakest, strict=True)
    ]
    found = []
    for number, (adjusted, adjusted_checked) in enumerate(
        zip(stats.holm(raw), stats.holm(checked), strict=True)
    ):
        decision, (p_of_check, check) = alone[number], weakest[number]
        if decision.code == "significant" and adjusted >= 1 - level:
            decision = Decision("inconclusive", "noise")
        elif decision.code == "significant" and adjusted_checked >= 1 - level:
            blamed = check if check and not check.needs_items and p_of_check > raw[number] else None
            decision = (
                Decision("withheld", blamed.code, blamed) if blamed else Decision("inconclusive", "too_few")
            )
        found.append((decision, None if tests[number].p_value is None else adjusted))
    return found


def _weakest(test: Test) -> tuple[float, Check | None]:
    """The largest p-value that a check leaves a lead with."""
    found = [(tested(e).p_value, check) for check, e in _binding(test.checks, "lead") if e != test.difference]
    return max(found, key=lambda each: each[0], default=(0.0, None))


def gate(finding: Finding, rule: Rule, kind: GateKind) -> Gate:
    """ "better" needs that verdict. "not-worse" needs a loss beyond the margin to be ruled out."""
    verdict = finding.verdict
    if verdict == "better" or (kind == "not-worse" and _loss_ruled_out(finding, rule)):
        return Gate(kind=kind, outcome="passed")
    return Gate(kind=kind, outcome="refused" if verdict in ("worse", "equivalent") else "undecided")


def _loss_ruled_out(finding: Finding, rule: Rule) -> bool:
    if finding.verdict == "withheld" or finding.difference is None:
        return False
    intervals = [finding.difference, *(interval for _, interval in _binding(finding.checks, "no_loss"))]
    lowest, margin = min(interval.low for interval in intervals), finding.margin(rule)
    return lowest >= -margin if margin else lowest > 0


def is_final(comparison: Comparison) -> bool:
    """Whether a run may stop on it: a condition of its gate is broken, or all of them are settled."""
    conditions = [(each, found) for each in comparison.measures.values() for found in each.conditions]
    settled = [found for each, found in conditions if _is_settled(each, found)]
    if comparison.gate and any(found.outcome == "broken" for found in settled):
        return True
    if len(settled) < len(comparison.rule.guards) + len(comparison.rule.at_least):
        return False
    checks = (check for finding in (comparison, *comparison.kinds.values()) for check in finding.checks)
    return comparison.verdict in CLAIMS and not any(check.provisional for check in checks)


def _is_settled(measure: MeasureVerdict, condition: Guard | Floor) -> bool:
    if condition.outcome == "undecided" or any(check.provisional for check in measure.checks):
        return False
    # Without a margin a guard holds until a loss is shown, and the items still to come could show one.
    return not (isinstance(condition, Guard) and condition.margin is None) or measure.verdict in CLAIMS


def _binding(checks: Sequence[Check], claim: Claim | None) -> Iterator[tuple[Check, Estimate]]:
    return ((check, interval) for check in checks for interval in check.binds(claim))


def within(estimate: Estimate | None, margin: float | None) -> bool:
    return estimate is not None and margin is not None and -margin <= estimate.low and estimate.high <= margin
