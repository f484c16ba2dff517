"""Where length and Markdown both help the leader, each one's check can pass on what the other gains."""

from harness.analysis.checks.asking_again import by_rejudging, is_lost
from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.features import FORMATTING, LENGTH, log_ratios, without_both
from harness.analysis.compare.rejudged import can_ask_again, rejudged
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.pooling import at_level, clipped
from harness.analysis.result import Remedy, side
from harness.stats import Estimate

_CAUSE, _WITHOUT = "the two differ in both length and Markdown", "without either"
_REMEDY = Remedy(
    action="label", message="Use --length report or --formatting report if that is part of quality here"
)


def check(evidence: Evidence) -> CheckResult | None:
    leader = side(evidence.figures.difference)
    # A feature that is only reported, or that labels answer for, has no interval.
    binding = {check.code: check for check in evidence.checks if check.binds("lead")}
    found = {
        each: binding[each.name].figures[each.name] for each in (LENGTH, FORMATTING) if each.name in binding
    }
    if evidence.parts or len(found) < 2 or is_lost(evidence, leader):
        return None
    if not any(
        own.favours == leader or (own.rejudged and rejudged(evidence, [each.alteration], leader).helped)
        for each, own in found.items()
    ):
        return None
    altered = [
        each
        for each, own in found.items()
        if own.rejudged or (own.extrapolated and own.favours != leader and can_ask_again(evidence))
    ]
    mirrored = [each for each in found if each not in altered]
    if not altered:
        return _by_regression(evidence, found[LENGTH].difference, leader)
    ratios = log_ratios(mirrored[0], evidence) if mirrored else None
    again = rejudged(evidence, [each.alteration for each in altered], leader, ratios)
    fields = by_rejudging(evidence, again, _CAUSE, _WITHOUT, _REMEDY)
    facts = [_fact(evidence, each) for each in fields.get("intervals", ())]
    return CheckResult(code="formatting", facts=facts, **fields)


def _by_regression(evidence: Evidence, at_equal_length: Estimate, leader: int) -> CheckResult:
    """The lead has passed three tests, so this fourth is one-sided, and a leaderboard does not correct it."""
    figures, left = evidence.figures, without_both(evidence, at_equal_length)
    tested = left if evidence.order else at_level(left, max(0.5, 2 * left.level - 1))
    outcome = f"{_CAUSE}. {_WITHOUT.capitalize()}, it {result(figures, clipped(left, evidence.span()))}."
    objection = None if side(tested) == leader else but(figures, outcome)
    return CheckResult(
        code="formatting", objection=objection, remedy=_REMEDY, facts=[_fact(evidence, tested)]
    )


def _fact(evidence: Evidence, estimate: Estimate) -> tuple[str, str]:
    shown = figure(evidence.figures, clipped(estimate, evidence.span()))
    return "both", f"{_WITHOUT}: {shown} ({100 * estimate.level:.4g}% interval)"
