"""Coefficients and odds ratios as people read them."""

from harness.stats import Estimate


def coefficient(estimate: Estimate) -> str:
    """As in 0.57 [0.31, 0.78]."""
    value, low, high = (f"{round(x, 2) + 0:.2f}" for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} [{low}, {high}]"


def times(ratio: Estimate) -> str:
    """As in 2.31x [1.40, 3.80]."""
    value, low, high = (
        f"{x:.2f}" if 0.01 <= x < 10 else f"{x:.0f}" if 10 <= x < 1000 else f"{x:.0e}"
        for x in (ratio.value, ratio.low, ratio.high)
    )
    return f"{value}x [{low}, {high}]"
