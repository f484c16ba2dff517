"""Evaluate language models, and name a winner only when the evidence carries one."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness import judges, stats
    from harness.analysis.agree.result import Agreement
    from harness.analysis.audit.result import Audit
    from harness.analysis.compare.result import Comparison
    from harness.analysis.diagnose.result import Diagnosis
    from harness.analysis.gate.floors import Floors
    from harness.analysis.gate.suite import Suite
    from harness.analysis.history.result import History
    from harness.analysis.leaderboard.result import Leaderboard
    from harness.analysis.plan.result import Plan
    from harness.analysis.registration import Registration
    from harness.analysis.summary import RunSummary
    from harness.api.agree import agree
    from harness.api.audit import audit
    from harness.api.compare import compare
    from harness.api.diagnose import diagnose
    from harness.api.export import export
    from harness.api.history import history
    from harness.api.items import items
    from harness.api.label import label
    from harness.api.plan import plan
    from harness.api.register import register
    from harness.api.report import report
    from harness.api.run import arun, run
    from harness.api.score import score
    from harness.api.verify import verify
    from harness.errors import BudgetSpent, CallError, HarnessError, InputError, ServiceError
    from harness.judges import judge
    from harness.models import Reply
    from harness.records import Item, Message, Sample, ToolCall, Usage
    from harness.scorers import Grade, scorer
    from harness.stats import Estimate
    from harness.tasks.task import System, Task, User
    from harness.workflows.lists.result import ItemList
    from harness.workflows.results import Runs, Verification, Written
    from harness.workflows.sheets.result import Labelled

__all__ = [
    "Agreement",
    "Audit",
    "BudgetSpent",
    "CallError",
    "Comparison",
    "Diagnosis",
    "Estimate",
    "Floors",
    "Grade",
    "HarnessError",
    "History",
    "InputError",
    "Item",
    "ItemList",
    "Labelled",
    "Leaderboard",
    "Message",
    "Plan",
    "Registration",
    "Reply",
    "RunSummary",
    "Runs",
    "Sample",
    "ServiceError",
    "Suite",
    "System",
    "Task",
    "ToolCall",
    "Usage",
    "User",
    "Verification",
    "Written",
    "agree",
    "arun",
    "audit",
    "compare",
    "diagnose",
    "export",
    "history",
    "items",
    "judge",
    "judges",
    "label",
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
    "Agreement": "analysis.agree.result",
    "Audit": "analysis.audit.result",
    "BudgetSpent": "errors",
    "CallError": "errors",
    "Comparison": "analysis.compare.result",
    "Diagnosis": "analysis.diagnose.result",
    "Estimate": "stats",
    "Floors": "analysis.gate.floors",
    "Grade": "scorers",
    "HarnessError": "errors",
    "History": "analysis.history.result",
    "InputError": "errors",
    "Item": "records",
    "ItemList": "workflows.lists.result",
    "Labelled": "workflows.sheets.result",
    "Leaderboard": "analysis.leaderboard.result",
    "Message": "records",
    "Plan": "analysis.plan.result",
    "Registration": "analysis.registration",
    "Reply": "models",
    "RunSummary": "analysis.summary",
    "Runs": "workflows.results",
    "Sample": "records",
    "ServiceError": "errors",
    "Suite": "analysis.gate.suite",
    "System": "tasks.task",
    "Task": "tasks.task",
    "ToolCall": "records",
    "Usage": "records",
    "User": "tasks.task",
    "Verification": "workflows.results",
    "Written": "workflows.results",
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
