"""Gating a test suite on a verdict."""

from harness.analysis.compare.result import Comparison, GateKind
from harness.analysis.verdict import gate
from harness.errors import InputError
from harness.workflows.results import Runs

__all__ = ["assert_better", "assert_not_worse"]


def assert_better(result: Comparison | Runs) -> None:
    """Fail, showing the verdict, unless the candidate is better. Takes what `run` or `compare` returns."""
    __tracebackhide__ = True
    _assert_gate(result, "better")


def assert_not_worse(result: Comparison | Runs) -> None:
    """Fail, showing the verdict, unless a loss beyond the comparison's `margin` is ruled out."""
    __tracebackhide__ = True
    _assert_gate(result, "not-worse")


def _assert_gate(result: Comparison | Runs, kind: GateKind) -> None:
    __tracebackhide__ = True
    comparison = result.comparison if isinstance(result, Runs) else result
    if not isinstance(comparison, Comparison):
        raise InputError("There is no verdict to assert on. Run or compare exactly two systems, to the end.")
    if (decision := gate(comparison, comparison.rule, kind)).outcome != "passed":
        raise AssertionError(f"\n{comparison.model_copy(update={'gate': decision})}")
