"""Evaluate language models, and name a winner only when the evidence carries one."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness import judges, stats
    from harness.analysis.compare.result import Comparison
    from harness.api.agree import agree
    from harness.api.audit import audit
    from harness.api.compare import compare
    from harness.api.diagnose import diagnose
    from harness.api.export import export
    from harness.api.plan import plan
    from harness.api.register import register
    from harness.api.report import report
    from harness.api.run import arun, run
    from harness.api.score import score
    from harness.api.verify import verify
    from harness.errors import HarnessError
    from harness.judges import judge
    from harness.records import Item
    from harness.scorers import Grade, scorer
    from harness.tasks.task import System, Task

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
# lives in the api module of its name.
_HOMES = {
    "Comparison": "analysis.compare.result",
    "Grade": "scorers",
    "HarnessError": "errors",
    "Item": "records",
    "System": "tasks.task",
    "Task": "tasks.task",
    "arun": "api.run",
    "judge": "judges",
    "scorer": "scorers",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("judges", "stats"):
            return importlib.import_module(f"harness.{name}")
        if name in __all__:
            return getattr(importlib.import_module(f"harness.{_HOMES.get(name, f'api.{name}')}"), name)
        raise AttributeError(f"module 'harness' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
