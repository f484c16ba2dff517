"""Figures that are exact functions of counts or p-values."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.errors import InputError
from harness.stats.inputs import binary, numbers, same_length
from harness.stats.sampling import two_sided


@dataclass(frozen=True)
class McNemar:
    """The items that only one system passed, and three two-sided p-values for their balance."""

    baseline_only: int
    candidate_only: int
    p_exact: float
    p_corrected: float
    p_uncorrected: float


def mcnemar(baseline: ArrayLike, candidate: ArrayLike) -> McNemar:
    """McNemar's test on pass/fail scores: exact, with the continuity correction, and without it.

    >>> round(mcnemar([0] * 5, [1] * 5).p_exact, 4)
    0.0625
    """
    before, after = binary(baseline, "baseline"), binary(candidate, "candidate")
    same_length(baseline=before, candidate=after)
    lost, gained = int((before > after).sum()), int((after > before).sum())
    if lost == gained:
        return McNemar(lost, gained, 1.0, 1.0, 1.0)
    exact = min(1.0, 2 * float(scipy.special.betainc(max(lost, gained), min(lost, gained) + 1, 0.5)))
    gap, error = abs(gained - lost), math.sqrt(lost + gained)
    return McNemar(lost, gained, exact, two_sided((gap - 1) / error), two_sided(gap / error))


def pass_at_k(n: int, c: int, k: int) -> float:
    """The chance that any of `k` samples passes, given `c` passes in `n`: 1 - C(n-c, k) / C(n, k).

    >>> round(pass_at_k(n=5, c=2, k=2), 2)
    0.7
    """
    _check_samples(n, c, k)
    return 1 - pass_all_k(n, n - c, k)


def pass_all_k(n: int, c: int, k: int) -> float:
    """pass^k, the chance that all of `k` samples pass, given `c` passes in `n`: C(c, k) / C(n, k).

    >>> round(pass_all_k(n=5, c=2, k=2), 2)
    0.1
    """
    _check_samples(n, c, k)
    return float(math.prod((c - i) / (n - i) for i in range(int(k)))) if c >= k else 0.0


def holm(p_values: ArrayLike) -> list[float]:
    """Holm's adjusted p-values, in the order given.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    raw = numbers(p_values, "p_values", (0, 1), empty=True)
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(1.0, p) for p in adjusted.tolist()]


def _check_samples(n: int, c: int, k: int) -> None:
    if not all(float(count).is_integer() for count in (n, c, k)) or k < 1 or not 0 <= c <= n:
        raise InputError(
            f"n={n}, c={c} and k={k} must be whole numbers, with c from 0 to n and k at least 1."
        )
    if k > n:
        raise InputError(f"k={k} is more than the {n} samples of an item. Lower k, or draw more samples.")
