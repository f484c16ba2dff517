"""Judgments that were stored with only their mean still hold each criterion's grade in their text."""

from collections.abc import Iterator
from typing import Any

from harness.judges import Judge
from harness.records import Item, Judgment
from harness.store.measures import MeasureKey
from harness.store.runs import Run
from harness.tasks.grading import Grading


def with_criteria(run: Run, grading: Grading, item: Item[Any], index: int) -> Iterator[Judgment]:
    """A sample's judgments that lacked their criteria, with those filled in. It makes no call."""
    if not (grading.all_judges and (sample := run.items[item.id].sample(index))):
        return
    for name, judge in grading.graders(item).items():
        if not (isinstance(judge, Judge) and judge.criterion_names):
            continue
        if sample.on(MeasureKey(name, judge.criterion_names[0])).grade_status:
            continue
        stored = run.stored_grade(item.id, index, name)
        if (
            isinstance(stored, Judgment)
            and stored.status == "ok"
            and (found := judge.criteria_in(stored.text))
        ):
            yield stored.model_copy(update={"criteria": found})
