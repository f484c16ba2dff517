"""The list of all runs, with what tells them apart."""

import json
from collections import defaultdict
from collections.abc import Hashable, Sequence

from harness.analysis.history.result import Point
from harness.analysis.summary import RunSummary
from harness.records import digest
from harness.render.blocks import Block, Paragraph, Table
from harness.render.present.base import present
from harness.render.present.runs import when
from harness.store.uses import DIRTY
from harness.workflows.results import RunList

NO_RUNS = Paragraph("No runs yet. --logs DIR reads another folder. To see some:", command="harness demo")

_LONGEST_VALUE = 24


@present.register
def _(result: RunList) -> list[Block]:
    if not (runs := result.runs):
        return [NO_RUNS]
    columns = {
        "run": [run.id for run in runs],
        "started (UTC)": [when(run.created) for run in runs],
        "commit": [short_commit(run.commit) for run in runs],
        "task": [run.task for run in runs],
        "system": [
            run.name + " (simulation)" * run.simulated + " (stopped early)" * bool(run.skipped)
            for run in runs
        ],
        "with": variations(runs, [(run.task, run.name) for run in runs]),
        "mean": [run.headline for run in runs],
        "scored": [f"{run.scored:,}/{run.total:,}" for run in runs],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells) or name not in ("commit", "with")}
    table = Table(
        list(shown), list(zip(*shown.values(), strict=True)), numeric=[len(shown) - 2, len(shown) - 1]
    )
    is_dirty = any(commit.endswith("+") for commit in columns["commit"])
    return [table, *[Paragraph("+ with uncommitted changes", quiet=True)] * is_dirty]


def short_commit(commit: str | None) -> str:
    """With + if there were uncommitted changes."""
    return commit[:7] + "+" * commit.endswith(DIRTY) if commit else ""


def variations(runs: Sequence[RunSummary | Point], groups: Sequence[Hashable]) -> list[str]:
    """For each run: the settings that not all runs share, and whatever else differs within its group."""
    settings = [{name: _short(value) for name, value in run.settings.items()} for run in runs]
    others = [_definition(run) for run in runs]
    seen = defaultdict(set)
    for group, own in zip(groups, others, strict=True):
        for name, value in own.items():
            seen[group, name].add(value)
    shared = set.intersection(*(set(own.items()) for own in settings)) if len(runs) > 1 else set()
    return [
        ", ".join(
            [f"{name}={value}" for name, value in own.items() if (name, value) not in shared]
            + [f"{name} {value}" for name, value in rest.items() if value and len(seen[group, name]) > 1]
        )
        for group, own, rest in zip(groups, settings, others, strict=True)
    ]


def _definition(run: RunSummary | Point) -> dict[str, str | None]:
    found = {"model": run.model, "prompt": run.prompt}
    if isinstance(run, RunSummary):
        found |= {
            "code": run.code,
            "shots": str(run.shots),
            "graded by": "nothing" if run.is_ungraded else "+".join(run.graded_by),
            "measures": "+".join(list(run.measures)[1:]),
        }
    return found


def _short(value: object) -> str:
    """A long value, such as a schema, is shown by its hash."""
    text = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"#{digest(value, 6)}"
