"""What every measure gives to its verdict and its guard, wherever its numbers came from."""

from dataclasses import dataclass

from harness.analysis.compare.result import MeasureVerdict
from harness.analysis.pair_values import Pairs
from harness.analysis.verdict import Test
from harness.stats import Estimate


@dataclass(frozen=True)
class Measured:
    figures: MeasureVerdict
    """With the verdict that it would have if it were the only measure."""
    pairs: Pairs
    gain: Test
    """The difference, with its sign turned if lower is better."""
    relative_gain: Test | None = None
    """The same as a share of the baseline's value."""
    with_worst_again: tuple[Estimate | None, Estimate | None] = (None, None)
    """For a measure without bounds: both gains, one-sided, had one more item lost as much as the worst did."""
