"""Replies that scored 0 by default, though they hold the target among other words."""

from collections.abc import Sequence

from harness.analysis.units import count
from harness.store.runs import Run

REMEDY = "Run again with --scorer short_answer:contains to accept them, or short_answer:exact to refuse them."
_NEGLIGIBLE = 0.01


def doubt(runs: Sequence[Run]) -> str | None:
    """How many there are, and where to see one."""
    if not (found := [run for run in runs if run.doubted]):
        return None
    counts = " and ".join(f"{count(len(run.doubted), 'answer')} of {run.name}" for run in found)
    return (
        f'{counts} scored 0 for giving the target among other words, as on item "{min(found[0].doubted)[0]}".'
    )


def matters(runs: Sequence[Run]) -> bool:
    return any(
        len(run.doubted) > _NEGLIGIBLE * sum(len(i.samples) for i in run.items.values() if i.kind == "rule")
        for run in runs
        if run.doubted
    )
