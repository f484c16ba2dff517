"""`harness import` and `export`: results in and out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from harness.analysis.result import Result
from harness.store.runs import Run, status
from harness.store.tables import write_table
from harness.workflows.context import Context, Options
from harness.workflows.importing import resolve_run
from harness.workflows.results import Runs, summaries


class Written(Result):
    """Files that a command wrote."""

    files: list[str]
    next: str | None = None


def import_runs(source: str | Path, **options: Unpack[Options]) -> Runs:
    """Store a table of scores as a run."""
    context = Context(options)
    return Runs(runs=summaries(context, [resolve_run(context, source)]))


def export(run: str | Path, out: str | Path, **options: Unpack[Options]) -> Written:
    """Write one row for each sample of a run."""
    found = resolve_run(Context(options), run)
    clustered = any(item.cluster for item in found.items.values())
    write_table(
        out, ["id", "sample", "status", "output", "score"] + ["cluster"] * clustered, _rows(found, clustered)
    )
    return Written(files=[str(out)])


def _rows(run: Run, clustered: bool) -> Iterator[dict[str, object]]:
    for id, item in run.items.items():
        for index in range(run.expected(item)):
            sample = item.sample(index)
            row = {"id": id, "sample": index, "status": status(item, index), "output": run.output(id, index)}
            yield (
                row
                | {"score": sample.score if sample else None}
                | ({"cluster": item.cluster} if clustered else {})
            )
