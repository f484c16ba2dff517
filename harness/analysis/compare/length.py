"""The difference between two systems if their answers were equally long."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness import stats
from harness.analysis.compare.result import LengthCheck
from harness.analysis.pairs import Pair, clusters, differences
from harness.analysis.pooling import critical, extend
from harness.analysis.result import rescale, side
from harness.stats import Estimate

# Answers within a tenth, or a couple of words, of each other are as good as equally long.
_CLOSE_RATIO, _CLOSE_CHARACTERS = 1.1, 10
_GUARD = 10

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def at_equal_length(pairs: Sequence[Pair], raw: Estimate, span: float, as_wins: bool) -> LengthCheck | None:
    """For scored pairs of one judged kind. None if the answers' lengths are unknown."""
    known = [pair.baseline.length is not None and pair.candidate.length is not None for pair in pairs]
    if not any(known):
        return None
    check = _check([pair for pair, has in zip(pairs, known, strict=True) if has], raw, span, as_wins)
    if all(known) or check.difference == raw:
        return check
    # A missing reply that was given the lowest score has no length, and keeps that score.
    kept = [0 if has else pair.difference or 0 for pair, has in zip(pairs, known, strict=True)]
    return check.model_copy(
        update={"difference": extend(check.difference, pairs, known, kept, span).difference}
    )


def _check(pairs: Sequence[Pair], raw: Estimate, span: float, as_wins: bool) -> LengthCheck:
    data = _Lengths(pairs, span, raw.level, as_wins)
    ratio = float(np.exp(np.median(data.log_ratio)))
    difference, fit = data.fit(np.ones(len(pairs), bool))
    if data.close.mean() >= 0.95 and (fit.extrapolated or fit.slope is None):
        return LengthCheck(ratio=ratio, difference=raw)
    favours = (side(fit.slope) or data.trend()) * int(np.sign(data.log_ratio.mean()))
    leader = int(np.sign(raw.value))
    suspect = leader * data.log_ratio.mean() > 0 and (fit.extrapolated or favours == leader)
    return LengthCheck.model_validate(
        {
            "ratio": ratio,
            "difference": difference,
            "slope": fit.slope,
            "favours": favours,
            "extrapolated": fit.extrapolated,
            "confounded": bool(
                suspect and (data.sweeps(leader, fit.extrapolated) or data.rests_on_guard(leader))
            ),
        }
    )


@dataclass
class _Lengths:
    pairs: Sequence[Pair]
    span: float
    level: float
    as_wins: bool

    def __post_init__(self) -> None:
        self.differences: Floats = np.array(differences(self.pairs))
        self.baseline: Floats = np.array([pair.baseline.length for pair in self.pairs], float)
        self.candidate: Floats = np.array([pair.candidate.length for pair in self.pairs], float)
        self.log_ratio: Floats = np.log(np.maximum(self.candidate, 1) / np.maximum(self.baseline, 1))
        gap = np.abs(self.candidate - self.baseline)
        self.close: Mask = (np.abs(self.log_ratio) <= np.log(_CLOSE_RATIO)) | (gap <= _CLOSE_CHARACTERS)

    def _clusters(self, keep: Mask) -> list[str] | None:
        return clusters([pair for pair, kept in zip(self.pairs, keep, strict=True) if kept])

    def fit(self, keep: Mask) -> tuple[Estimate, stats.LengthControl]:
        lengths = self.baseline[keep], self.candidate[keep], self._clusters(keep)
        if self.as_wins:
            fit = stats.length_control((self.differences[keep] + 1) / 2, *lengths, level=self.level)
            return rescale(fit.estimate, 2, -1), fit
        bounds = (-self.span, self.span)
        fit = stats.length_control_scores(self.differences[keep], *lengths, bounds=bounds, level=self.level)
        return fit.estimate, fit

    def trend(self) -> int:
        """The slope's sign by the score test. Where length decides every pair, the fitted one has no precision."""
        if not (self.differences.std() > 1e-9 and self.log_ratio.std() > 1e-9):
            return 0
        correlation = np.corrcoef(self.differences, self.log_ratio)[0, 1]
        size = len(set(groups)) if (groups := clusters(self.pairs)) else len(self.pairs)
        return int(np.sign(correlation)) * bool(abs(correlation) * size**0.5 > critical(self.level))

    def sweeps(self, leader: int, extrapolated: bool) -> bool:
        """A judge that always picks the longer answer shows no slope if one system is always the longer."""
        longer = (leader * self.log_ratio > 0) & ~self.close
        decided = np.sign(leader * self.differences[longer & (self.differences != 0)])
        if not (extrapolated and decided.size and (decided > 0).mean() >= 0.9):
            return False
        if longer.all():
            return True
        bounds = (-self.span, self.span)
        rest = stats.difference(self.differences[~longer], bounds, self._clusters(~longer), level=self.level)
        return side(rest.difference) != leader

    def rests_on_guard(self, leader: int) -> bool:
        """Pairs over ten times apart keep their raw outcome, so a lead that needs them was never controlled.

        The estimator allows for them only when its slope is significant, which a clean sweep's is not.
        """
        controlled = leader * self.log_ratio <= np.log(_GUARD)
        return not controlled.all() and (not controlled.any() or side(self.fit(controlled)[0]) != leader)
