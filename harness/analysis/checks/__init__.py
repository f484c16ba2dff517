"""The checks that a claim must survive. Each module has one, from `Evidence` to a `CheckResult`."""

from collections.abc import Callable

from harness.analysis.checks import cross_check, doubt, failures, features, labels, matches, order, provenance
from harness.analysis.checks.base import CheckResult, Evidence

CHECKS: list[Callable[[Evidence], CheckResult | None]] = [
    doubt.check,
    labels.check,
    order.check,
    failures.check,
    features.check,
    matches.check,
    cross_check.check,
    provenance.check,
]
"""Where several stand against a claim, the first gives the reason."""
