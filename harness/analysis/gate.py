"""Turning a verdict into a decision to ship."""

from harness.analysis.compare.result import Comparison, Gate, GateKind


def gate(comparison: Comparison, kind: GateKind) -> Gate:
    """ "better" needs that verdict. "not-worse" needs a loss beyond the margin to be ruled out."""
    verdict = comparison.verdict
    if verdict == "better" or (kind == "not-worse" and _loss_ruled_out(comparison)):
        return Gate(kind=kind, outcome="passed")
    return Gate(kind=kind, outcome="refused" if verdict in ("worse", "equivalent") else "undecided")


def _loss_ruled_out(comparison: Comparison) -> bool:
    """By the interval, whatever the failures would have been, and at equal length if the judge minds it."""
    if comparison.verdict == "equivalent":
        return True
    if comparison.verdict == "withheld" or comparison.difference is None:
        return False
    intervals = [comparison.difference]
    if comparison.failures and comparison.rule.missing == "worst":
        intervals.append(comparison.failures.pessimistic)
    corrected = comparison.labels and comparison.labels.difference
    if comparison.length and comparison.length.favours > 0 and not corrected:
        intervals.append(comparison.length.difference)
    margin = 0 if comparison.by_preference else comparison.rule.margin or 0
    return all(interval.low > -margin for interval in intervals)
