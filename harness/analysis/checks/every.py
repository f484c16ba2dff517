"""The checks, in the order in which they are made."""

from collections.abc import Callable

from harness.analysis.checks import (
    both_features,
    cross_check,
    doubt,
    failures,
    features,
    jury,
    labels,
    matches,
    metric,
    order,
    provenance,
    repeated,
    selection,
)
from harness.analysis.checks.base import CheckResult, Evidence

CHECKS: list[Callable[[Evidence], CheckResult | None]] = [
    doubt.check,
    metric.check,
    labels.check,
    order.check,
    failures.check,
    repeated.check,
    jury.check,
    features.check_length,
    features.check_formatting,
    both_features.check,
    matches.check,
    selection.check,
    cross_check.check,
    provenance.check,
]
"""Where several stand against a claim, the first gives the reason."""
