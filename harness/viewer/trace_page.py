"""A trace, laid out for its page: a column for each run, and a row for each sample."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from harness.analysis.trace import Trace, TracedRun, TracedSample
from harness.records import Judgment, Order
from harness.render import transcript
from harness.render.names import told_apart
from harness.render.present import trace as wording
from harness.render.replies.differences import differences
from harness.workflows.lists.result import ListedItem

_SECONDS_TO_COMPARE = 2.0
_LONGEST_NAME = 120


@dataclass(frozen=True)
class SystemColumn:
    name: str
    side: str
    """The word "baseline" or "candidate"; empty if the run stands alone."""
    run: TracedRun | None
    prompt: Sequence[transcript.Step]
    listed: int
    """The sample that the list showed."""


@dataclass(frozen=True)
class ShownSample:
    traced: TracedSample
    steps: Sequence[transcript.Step]
    facts: wording.Named
    compared: Markup | None
    slots: Sequence[tuple[str, str]]
    """The letter under which a judge saw it, and the side that came first then."""


@dataclass(frozen=True)
class SampleGrid:
    columns: Sequence[SystemColumn]
    rows: Sequence[Sequence[ShownSample | None]]
    """The samples that the list showed come first."""
    judges: Sequence[tuple[str, Sequence[Judgment]]]
    """Under their headings."""
    words = wording

    @property
    def has_one_prompt(self) -> bool:
        prompts = [column.prompt for column in self.columns if column.run]
        return prompts[0] == prompts[-1]

    @property
    def has_differences(self) -> bool:
        return any(shown and shown.compared for row in self.rows for shown in row)

    @property
    def names(self) -> dict[str, str]:
        return {"baseline": self.columns[0].name, "candidate": self.columns[-1].name}


def lay_out(trace: Trace, row: ListedItem) -> SampleGrid:
    columns = _columns(trace, row)
    ordered = [
        sorted(column.run.samples if column.run else [], key=lambda each: each.sample.sample != column.listed)
        for column in columns
    ]
    deadline = time.thread_time() + _SECONDS_TO_COMPARE
    rows = []
    for place in range(max(1, *map(len, ordered))):
        samples = [each[place] if place < len(each) else None for each in ordered]
        # A run that stands alone has each later sample compared with its first.
        pair = samples if len(samples) > 1 or not place else [ordered[0][0], samples[0]]
        texts = [each.sample.output for each in pair if each and each.sample.output]
        marked = (len(texts) == 2 and differences(texts[0], texts[1], deadline)) or [None] * len(samples)
        cells = zip(columns, samples, marked[-len(samples) :], strict=True)
        rows.append(
            [
                _shown(trace, column, traced, compared) if traced else None
                for column, traced, compared in cells
            ]
        )
    listed = columns[-1].listed
    return SampleGrid(columns, rows, wording.judgments_by_heading(trace, first=listed))


def _columns(trace: Trace, row: ListedItem) -> list[SystemColumn]:
    runs, columns = {run.id: run for run in trace.runs}, []
    names = told_apart([answer.name for answer in row.answers], _LONGEST_NAME)
    sides = ("baseline", "candidate") if len(row.answers) == 2 else ("",) * len(row.answers)
    for answer, side in zip(row.answers, sides, strict=True):
        run, listed = runs.get(answer.run), answer.sample.sample if answer.sample else 0
        columns.append(
            SystemColumn(names[answer.name], side, run, wording.prompt_of(run) if run else [], listed)
        )
    return columns or [SystemColumn(run.name, "", run, wording.prompt_of(run), 0) for run in trace.runs]


def _shown(trace: Trace, column: SystemColumn, traced: TracedSample, compared: Markup | None) -> ShownSample:
    sample = traced.sample
    judgments = [*trace.judgments, *(each for own in trace.judges.values() for each in own)]
    orders: set[Order | None] = {j.order for j in judgments if j.sample == sample.sample and not j.probe}
    seen = [sides for order, sides in wording.SIDES.items() if order in orders and column.side]
    length = None if sample.output is None else f"{len(sample.output):,} characters"
    return ShownSample(
        traced,
        transcript.answered(sample, trace.item, column.run.messages if column.run else []),
        wording.sample_facts(traced) | {"length": length},
        compared,
        [("AB"[sides.index(column.side)], sides[0]) for sides in seen],
    )
