"""Evaluate language models, and name a winner only when the evidence carries one."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness import judges, stats
    from harness.analysis.comparison import Comparison
    from harness.errors import HarnessError
    from harness.judges import judge
    from harness.records import Item
    from harness.render.report import report
    from harness.scorers import Grade, scorer
    from harness.tasks.task import System, Task
    from harness.workflows.agree import agree
    from harness.workflows.audit import audit
    from harness.workflows.compare import compare
    from harness.workflows.diagnose import diagnose
    from harness.workflows.export import export
    from harness.workflows.plan import plan
    from harness.workflows.register import register
    from harness.workflows.run import arun, run
    from harness.workflows.score import score
    from harness.workflows.verify import verify

__all__ = [
    "Comparison",
    "Grade",
    "HarnessError",
    "Item",
    "System",
    "Task",
    "agree",
    "arun",
    "audit",
    "compare",
    "diagnose",
    "export",
    "judge",
    "judges",
    "plan",
    "register",
    "report",
    "run",
    "score",
    "scorer",
    "stats",
    "verify",
]

# Each name is imported on first use, so that `harness --help` need not load numpy. A command's function
# lives in the workflow of its name.
_HOMES = {
    "Comparison": "analysis.comparison",
    "Grade": "scorers",
    "HarnessError": "errors",
    "Item": "records",
    "System": "tasks.task",
    "Task": "tasks.task",
    "arun": "workflows.run",
    "judge": "judges",
    "report": "render.report",
    "scorer": "scorers",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("judges", "stats"):
            return importlib.import_module(f"harness.{name}")
        if name in __all__:
            return getattr(importlib.import_module(f"harness.{_HOMES.get(name, f'workflows.{name}')}"), name)
        raise AttributeError(f"module 'harness' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
