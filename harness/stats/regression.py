"""Logistic regression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.errors import InputError
from harness.stats.inputs import Floats, Labels, check_share, finite, groups, numbers, same_length
from harness.stats.means import wald
from harness.stats.newton import solve
from harness.stats.results import Estimate, Undefined
from harness.stats.sampling import too_few

# Of a coefficient on unit-variance features. Only a fit that is running off to infinity comes near it.
_RUNAWAY_VARIANCE = 1e7


@dataclass(frozen=True)
class LogisticFit:
    """Each figure by its feature's name. With an intercept, that comes first, as "intercept"."""

    coefficients: dict[str, Estimate]
    standard_errors: dict[str, float]
    p_values: dict[str, float]
    odds_ratios: dict[str, Estimate]
    intercept: bool

    def predict(self, features: ArrayLike) -> list[float]:
        """The probability of success for each row of features."""
        design = _design(features, self.intercept)
        if design.shape[1] != len(self.coefficients):
            fitted, given = len(self.coefficients) - self.intercept, design.shape[1] - self.intercept
            raise InputError(f"the fit has {fitted} features, but each row has {given}.")
        return [float(p) for p in scipy.special.expit(design @ [c.value for c in self.coefficients.values()])]


def logistic(
    features: ArrayLike,
    outcomes: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    firth: bool = False,
    clusters: Labels | None = None,
    robust: bool = False,
    intercept: bool = True,
    level: float = 0.95,
) -> LogisticFit:
    """Regress outcomes in [0, 1] on a row of features each, by maximum likelihood or Firth's method.

    Errors are the model's own unless `robust` or `clusters` asks for the sandwich, which suits soft outcomes.
    Raises `Undefined` on collinear features, and on separation without `firth`.

    >>> fit = logistic([0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 1], names=["first"])
    >>> round(fit.odds_ratios["first"].value, 2)
    3.0
    """
    check_share(level)
    design, wins = _design(features, intercept), numbers(outcomes, "outcomes", (0, 1))
    same_length(features=design, outcomes=wins)
    n, codes = len(wins), groups(clusters, wins)
    labels = _names(names, design.shape[1] - intercept, intercept)
    if n <= len(labels):
        raise Undefined(f"{n} rows are too few for {len(labels)} coefficients. Add rows, or drop features.")
    if too_few(n, codes):
        raise Undefined("clustered errors need at least 2 clusters.")

    # The fit runs on uncorrelated columns of one size, so the features' units cannot upset it.
    norms = np.linalg.norm(design, axis=0)
    norms[norms == 0] = 1
    columns, sizes, axes = np.linalg.svd(design / norms, full_matrices=False)
    if sizes[-1] <= 1e-9 * sizes[0]:
        raise Undefined(
            f"collinear features: {_involved(axes[-1], labels)}. "
            "One of them is constant or follows from the others, so drop it."
        )
    back = axes.T / sizes * math.sqrt(n)
    fit = solve(columns * math.sqrt(n), wins, firth)
    variances, directions = np.linalg.eigh(fit.covariance)
    if not firth and variances[-1] > _RUNAWAY_VARIANCE:
        raise Undefined(
            f"separation: some outcomes follow exactly from {_involved(back @ directions[:, -1], labels)}, "
            "so the likelihood has no peak. Use Firth's method, or drop the feature."
        )
    covariance = fit.sandwich(codes) if robust or clusters is not None else fit.covariance
    values = back @ fit.coefficients / norms
    # The floor keeps rounding in a perfect fit from passing for an effect.
    errors = np.sqrt(np.diag(back @ (covariance + 1e-14 * fit.covariance) @ back.T)) / norms
    freedom = math.inf if codes is None else int(codes.max())
    tests = {
        label: wald(value, error, freedom, 0, level, "firth" if firth else "logistic", n)
        for label, value, error in zip(labels, values.tolist(), errors.tolist(), strict=True)
    }
    return LogisticFit(
        coefficients={label: test.difference for label, test in tests.items()},
        standard_errors=dict(zip(labels, errors.tolist(), strict=True)),
        p_values={label: test.p_value for label, test in tests.items()},
        odds_ratios={label: _odds(test.difference) for label, test in tests.items()},
        intercept=intercept,
    )


def _design(features: ArrayLike, intercept: bool) -> Floats:
    table = finite(features, "features")
    if table.ndim not in (1, 2):
        raise InputError(f"features must have a row for each outcome, not the shape {table.shape}.")
    return np.column_stack([np.ones(len(table)), table] if intercept else [table])


def _names(names: Sequence[str] | None, count: int, intercept: bool) -> list[str]:
    given = [f"x{i + 1}" for i in range(count)] if names is None else list(names)
    labels = ["intercept"] * intercept + given
    if not labels:
        raise InputError("there is nothing to fit. Give a feature, or keep the intercept.")
    if len(given) != count or len(set(labels)) < len(labels):
        raise InputError(f"names must give each of the {count} features a name of its own, not {given}.")
    return labels


def _involved(direction: Floats, labels: list[str]) -> str:
    sizes = np.abs(direction) / np.abs(direction).max()
    return ", ".join(f'"{label}"' for label, size in zip(labels, sizes, strict=True) if size > 1e-3)


def _odds(log_odds: Estimate) -> Estimate:
    # Capped below overflow, since JSON has no infinity.
    value, low, high = (math.exp(min(x, 700)) for x in (log_odds.value, log_odds.low, log_odds.high))
    return Estimate(value, low, high, log_odds.level, log_odds.method, log_odds.n)
