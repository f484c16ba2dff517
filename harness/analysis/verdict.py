"""The verdict rule."""

from dataclasses import dataclass

from harness.analysis.compare.result import FailureCheck, LengthCheck, Verdict
from harness.analysis.result import side
from harness.stats import Estimate

KAPPA_NEEDED = 0.6


@dataclass(frozen=True)
class Evidence:
    difference: Estimate | None
    """None if nothing could be graded."""
    corrected: bool = False
    """Enough random labels stand behind `difference` that the judge's faults no longer matter."""
    kappa: Estimate | None = None
    slot_decides: bool = False
    failures: FailureCheck | None = None
    length: LengthCheck | None = None
    margin: float | None = None


def decide(evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict, and the code of the reason for it."""
    difference, failures = evidence.difference, evidence.failures
    length = None if evidence.corrected else evidence.length

    # 1. Does the judge agree with people?
    if not evidence.corrected and evidence.kappa and evidence.kappa.high < KAPPA_NEEDED:
        return "withheld", "agreement"

    # 2. Does the interval exclude zero?
    if difference is None:
        return "withheld", "failures"
    if not (leader := side(difference)):
        if evidence.slot_decides and not evidence.corrected:
            return "withheld", "position"
        if not within(difference, evidence.margin):
            return "inconclusive", "noise"
        # Equivalence is a claim too, so it faces the same two checks as a win.
        if failures and not all(
            within(e, evidence.margin) for e in (failures.pessimistic, failures.optimistic)
        ):
            return "withheld", "failures"
        if length and length.favours and not within(length.difference, evidence.margin):
            return "withheld", "length"
        return "equivalent", "margin"

    # 3. Does it survive the failures?
    if failures and side(failures.pessimistic if leader > 0 else failures.optimistic) != leader:
        return "withheld", "failures"

    # 4. Does it survive length control?
    if length:
        helped = length.favours == leader
        if length.confounded or (helped and length.extrapolated):
            return "withheld", "length"
        if side(length.difference) != leader:
            return ("withheld", "length") if helped or length.extrapolated else ("inconclusive", "too_few")

    # 5. It is real.
    return "better" if leader > 0 else "worse", "significant"


def within(estimate: Estimate, margin: float | None) -> bool:
    return margin is not None and -margin <= estimate.low and estimate.high <= margin
