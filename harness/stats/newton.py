"""The solver under every logistic fit."""

from dataclasses import dataclass

import numpy as np
import scipy

from harness.stats.inputs import Codes, Floats

_STEPS = 200
_HALVINGS = 40


@dataclass(frozen=True)
class Solution:
    """A logistic model at one set of coefficients."""

    design: Floats
    outcomes: Floats
    firth: bool
    coefficients: Floats
    fitted: Floats
    weights: Floats
    covariance: Floats
    leverage: Floats
    objective: float

    def sandwich(self, codes: Codes | None) -> Floats:
        """The covariance that holds whatever the outcomes' variance, and their likeness within clusters."""
        scores = self.design * (self.outcomes - self.fitted)[:, None]
        if codes is not None:
            scores = np.column_stack([np.bincount(codes, column) for column in scores.T])
            n, k = self.design.shape
            scores *= np.sqrt(len(scores) / (len(scores) - 1) * (n - 1) / (n - k))
        meat = scores.T @ scores
        if self.firth:
            # Firth's penalty adds half a win and half a loss for each coefficient. Counting their
            # residuals keeps a perfect fit from claiming to have no error.
            meat += (self.design.T * (self.leverage * (0.5 - self.weights))) @ self.design
        return self.covariance @ meat @ self.covariance


def solve(design: Floats, outcomes: Floats, firth: bool) -> Solution:
    """Maximise the likelihood, with Firth's penalty or without. The columns must be independent."""
    best = _at(design, outcomes, firth, np.zeros(design.shape[1]))
    assert best is not None
    for _ in range(_STEPS):
        residuals = outcomes - best.fitted + (best.leverage * (0.5 - best.fitted) if firth else 0)
        gradient = residuals @ design
        step = best.covariance @ gradient
        if gradient @ step < (1e-12 if firth else 1e-18):
            break
        for _ in range(_HALVINGS):
            trial = _at(design, outcomes, firth, best.coefficients + step)
            # Asking for a share of the promised gain stops the steps from swinging across the peak.
            slack = 1e-14 * abs(best.objective)
            if trial is not None and trial.objective - best.objective >= 0.2 * (gradient @ step) - slack:
                best = trial
                break
            step = step / 2
        else:
            break
    return best


def _at(design: Floats, outcomes: Floats, firth: bool, coefficients: Floats) -> Solution | None:
    """None where the fit is so extreme that no information is left."""
    logits = design @ coefficients
    fitted = scipy.special.expit(logits)
    weights = fitted * (1 - fitted)
    information = (design.T * weights) @ design
    scales, axes = np.linalg.eigh(information)
    if scales[0] <= 1e-15 * scales[-1]:
        return None
    covariance = (axes / scales) @ axes.T
    leverage = weights * ((design @ axes) ** 2 @ (1 / scales))
    objective = float(outcomes @ logits - np.logaddexp(0, logits).sum())
    if firth:
        objective += float(np.log(scales).sum()) / 2
    return Solution(design, outcomes, firth, coefficients, fitted, weights, covariance, leverage, objective)
