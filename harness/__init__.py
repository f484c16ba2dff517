"""Evaluate language models, and name a winner only when the evidence carries one."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness import judges, stats
    from harness.errors import HarnessError
    from harness.judges import judge
    from harness.records import Item
    from harness.scorers import Grade, scorer
    from harness.tasks.task import System, Task
    from harness.workflows.compare import compare
    from harness.workflows.export import export
    from harness.workflows.run import arun, run
    from harness.workflows.score import score

# Each name is imported on first use, so that `harness --help` need not load numpy.
_HOMES = {
    "Grade": "scorers",
    "HarnessError": "errors",
    "Item": "records",
    "System": "tasks.task",
    "Task": "tasks.task",
    "arun": "workflows.run",
    "compare": "workflows.compare",
    "export": "workflows.export",
    "judge": "judges",
    "run": "workflows.run",
    "score": "workflows.score",
    "scorer": "scorers",
}

__all__ = [
    "Grade",
    "HarnessError",
    "Item",
    "System",
    "Task",
    "arun",
    "compare",
    "export",
    "judge",
    "judges",
    "run",
    "score",
    "scorer",
    "stats",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)
        if name in __all__:
            return importlib.import_module(f"harness.{name}")
        raise AttributeError(f"module 'harness' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
