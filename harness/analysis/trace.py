"""Everything that happened to one item."""

from collections.abc import Sequence

from pydantic import Field

from harness.analysis.diagnose.fields import differ
from harness.analysis.pairs import distinct_names
from harness.analysis.result import Frozen, Result
from harness.errors import InputError, unknown
from harness.records import Item, Judgment, Label, Message, Sample, Score
from harness.store.criteria import Criterion, criteria_of
from harness.store.judgings import Judging
from harness.store.runs import Run


class TracedSample(Frozen):
    sample: Sample
    grade: Score | Judgment | None
    measures: dict[str, Score | Judgment] = {}
    """Its grades on the measures besides the primary."""


class TracedRun(Frozen):
    id: str
    name: str
    messages: list[Message]
    samples: list[TracedSample]
    criteria: list[Criterion] = Field(default=[], exclude=True)
    """Those that a person can label its replies on."""


class Trace(Result):
    item: Item
    runs: list[TracedRun]
    judgments: list[Judgment]
    """Pairwise ones, with the first run as the baseline."""
    judges: dict[str, list[Judgment]] = {}
    """In an audit, the other judges' judgments, by name: pairwise ones, or grades of the run's replies."""
    labels: list[Label] = []
    """Each rater's last word on these replies. A preference has the first run as the baseline."""


def trace(id: str, runs: Sequence[Run], judging: Judging | None = None) -> Trace:
    holders = [run for run in runs if id in run.items]
    if not holders:
        examples = list(runs[0].items)[:8]
        raise InputError(
            f"{runs[0].name}: {unknown('item', id, examples).replace('Choose from', 'Its ids begin')}"
        )
    indices = range(max(run.items[id].count for run in holders))
    return Trace(
        item=merged_item(id, holders),
        runs=[_traced(run, id) for run in holders],
        judgments=[judgment for i in indices if judging for judgment in judging.judgments(id, i)],
    )


def merged_item(id: str, runs: Sequence[Run]) -> Item:
    """An item with all that any of the runs holds of it. Metadata on which they differ is named after each."""
    holders = [run for run in runs if id in run.items]
    items = [run.prompt(id).item for run in holders]
    item, metadata = merged(items), dict[str, object]()
    for key, value in item.metadata.items():
        values = [each.metadata.get(key) for each in items]
        if any(not _is_blank(each) and each != value and differ(each, value) for each in values):
            metadata |= {
                own_field(key, name): own for name, own in zip(distinct_names(holders), values, strict=True)
            }
        else:
            metadata[key] = value
    return item.model_copy(update={"metadata": metadata})


def own_field(name: str, system: str) -> str:
    return f"{name} ({system})"


def merged(items: Sequence[Item]) -> Item:
    """Several logs' records of one item, as one. Where they differ, the earliest that has a value wins."""
    first, *others = items
    for other in others:
        lacking = {name: value for name, value in other if _is_blank(getattr(first, name))}
        added = {key: value for key, value in other.metadata.items() if _is_blank(first.metadata.get(key))}
        first = first.model_copy(update=lacking | {"metadata": first.metadata | added})
    return first


def _is_blank(value: object) -> bool:
    return value in (None, "", [])


def _traced(run: Run, id: str) -> TracedRun:
    prompt = run.prompt(id)
    samples = (run.sample(id, index) for index in range(run.items[id].count))
    return TracedRun(
        id=run.id,
        name=run.name,
        messages=prompt.messages or prompt.item.chat,
        criteria=criteria_of(run),
        samples=[
            TracedSample(
                sample=sample,
                grade=run.grade(id, sample.sample),
                measures={
                    name: grade
                    for name, key in run.measures.items()
                    if key and (grade := run.grade(id, sample.sample, key))
                },
            )
            for sample in samples
            if sample
        ],
    )
