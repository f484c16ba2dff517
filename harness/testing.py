"""Gating a test suite on a verdict."""

from harness.analysis.compare.result import Comparison
from harness.analysis.gate.decision import gate_of_two
from harness.analysis.gate.result import GateKind
from harness.errors import InputError
from harness.workflows.results import Runs

__all__ = ["assert_better", "assert_gate", "assert_not_worse"]


def assert_better(result: Comparison | Runs) -> None:
    """Fail, showing the verdict, unless the candidate is better and every guard and floor holds.

    It takes what `run` or `compare` returns. In a suite, this must be so on every task.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(40)])
    >>> assert_better(harness.run(task, ["mock:accuracy=0.2", "mock:accuracy=0.9"]))
    """
    __tracebackhide__ = True
    _assert_verdict(result, "better")


def assert_not_worse(result: Comparison | Runs) -> None:
    """The same, but it is enough that a loss beyond the comparison's `margin` is ruled out.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(40)])
    >>> assert_not_worse(harness.run(task, ["mock:accuracy=1", "mock:accuracy=1,seed=1"], margin=0.1))
    """
    __tracebackhide__ = True
    _assert_verdict(result, "not-worse")


def assert_gate(result: Comparison | Runs) -> None:
    """Fail, showing the result, unless the gate that was asked for passed: by `gate`, `at_least` or the task.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(40)])
    >>> assert_gate(harness.run(task, "mock:accuracy=1", at_least={"score": 0.9}))
    """
    __tracebackhide__ = True
    if result.gate is None:
        raise InputError("There is no gate to assert on. Give gate or at_least, and run to the end.")
    if result.gate.outcome != "passed":
        raise AssertionError(f"\n{result}")


def _assert_verdict(result: Comparison | Runs, kind: GateKind) -> None:
    __tracebackhide__ = True
    if isinstance(result, Runs) and result.suite:
        for task in result.tasks:
            _assert_verdict(task, kind)
    elif isinstance(result, Runs) and result.floors:
        assert_gate(result)
    elif isinstance(found := result.comparison if isinstance(result, Runs) else result, Comparison):
        assert_gate(found.model_copy(update={"gate": gate_of_two(found, found.measures, found.rule, kind)}))
    else:
        raise InputError("There is no verdict to assert on. Run or compare exactly two systems, to the end.")
