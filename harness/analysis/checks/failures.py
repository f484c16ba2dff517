"""Would the claim hold, whatever the failed and missing samples would have scored?"""

import numpy as np

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.result import FailureCheck, Figures, Rule
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.pair_values import Pairs
from harness.analysis.pooling import extend
from harness.analysis.result import Remedy, caveats, side
from harness.analysis.units import count
from harness.stats import Estimate
from harness.store.packed import Mask

RETRY = "Repeat the command that made the failures, to try them again, or fill the gaps in the table."


def check(evidence: Evidence) -> CheckResult | None:
    return assess(evidence.figures, evidence.rule, _measure(evidence))


def assess(figures: Figures, rule: Rule, failures: FailureCheck | None) -> CheckResult | None:
    if (difference := figures.difference) is None:
        objection = "No item could be graded for both systems."
        return CheckResult(code="failures", objection=objection, remedy=Remedy(action="retry", message=RETRY))
    if failures is None:
        return None
    ends = [failures.pessimistic, failures.optimistic]
    against = difference.value >= 0 if side(difference) else -ends[0].low >= ends[1].high
    worst, best = (figure(figures, end, figures.by_preference) for end in ends)
    items = count(failures.items, "item")
    return CheckResult(
        code="failures",
        intervals=ends if rule.missing == "worst" else [],
        shortfall=but(
            figures,
            f"{items} failed or went missing. Had those gone {'against it' if against else 'its way'}, "
            f"it {result(figures, ends[0] if against else ends[1])}.",
        ),
        remedy=Remedy(action="retry", message=f"{RETRY} --missing drop or zero decides without them."),
        facts=[("failures", f"{items}; at worst {worst}, at best {best}")],
        caveats=caveats(
            missing=rule.missing != "worst"
            and f"--missing {rule.missing} overrides the check on {count(failures.items, 'failed item')}."
        ),
        figures={"failures": failures},
    )


def _measure(evidence: Evidence) -> FailureCheck | None:
    pairs, figures = evidence.pairs, evidence.figures
    if not (figures.difference and (failed := int(pairs.failed.sum()))):
        return None
    if figures.is_corrected:
        preferred = pairs.are(
            *(kind for kind in pairs.kinds if evidence.parts.get(kind, figures).by_preference)
        )
        span = max(evidence.span(), 1) if evidence.parts else evidence.span()
        return _failures_beside(figures.difference, pairs, span, preferred)
    worst, best = evidence.gap(pairs, "high", "low"), evidence.gap(pairs, "low", "high")
    assert worst and best
    return FailureCheck(items=failed, pessimistic=worst.difference, optimistic=best.difference)


def _failures_beside(estimate: Estimate, pairs: Pairs, span: float, preferred: Mask) -> FailureCheck:
    """The reach of the failures around an estimate that was made on the scored items.

    Among the `preferred` pairs, which labels decide by preference, a failure is a whole loss or win.
    """
    whole, found = preferred & pairs.failed, np.nan_to_num(pairs.differences)
    covered = pairs.has_difference & ~whole
    worst = np.where(whole, -1, pairs.candidate["low"] - pairs.baseline["high"] - found)
    best = np.where(whole, 1, pairs.candidate["high"] - pairs.baseline["low"] - found)
    span = max(span, float(preferred.any()), -estimate.low, estimate.high)
    return FailureCheck(
        items=int(pairs.failed.sum()),
        pessimistic=extend(estimate, pairs, covered, worst, span).difference,
        optimistic=extend(estimate, pairs, covered, best, span).difference,
    )
