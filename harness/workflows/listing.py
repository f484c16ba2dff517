"""The items behind a verdict or a run, indexed once so that any page of them is cheap to read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from harness.analysis.compare.result import Comparison
from harness.analysis.curves import Curve, pass_curves, wins_by_length
from harness.analysis.diagnose.result import Slices
from harness.analysis.diagnose.slices import slices
from harness.analysis.metrics import Cell, Metric, cell, extremes
from harness.analysis.pairs import Pair, RunPair, flipped, pair_up
from harness.analysis.trace import Trace, trace
from harness.errors import InputError
from harness.records import Item, Kind, Prompt, Sample, Score
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.ledger import Entry
from harness.store.log import hash_prefix
from harness.store.runs import Run
from harness.store.summaries import status
from harness.workflows.context import Context
from harness.workflows.entries import recorded_comparison
from harness.workflows.results import summaries
from harness.workflows.verdicts import recorded_runs


@dataclass(frozen=True)
class ListedReply:
    """One system on one item: its value over all samples, and the first of them."""

    name: str
    cell: Cell
    sample: Sample | None
    extracted: str | None


@dataclass(frozen=True)
class Row:
    number: int
    """The item's place in the log, from 1. Unlike an id, it is always fit for an address."""
    item: Item
    kind: Kind
    tags: Sequence[str]
    answers: Sequence[ListedReply]


class Listing:
    """`groups` holds the items' numbers under "all" and under each tag, in the order to show them."""

    def __init__(
        self,
        runs: Sequence[Run],
        names: Sequence[str],
        judging: Judging | None,
        cells: Mapping[str, tuple[Kind, Sequence[Cell]]],
        tags: Sequence[Sequence[str]],
        groups: Mapping[str, Sequence[int]],
    ) -> None:
        self.runs, self.names, self.judging, self.groups = runs, names, judging, groups
        self.ids = list(cells)
        self._cells, self._tags = cells, tags
        self.find = lru_cache(32)(self._find)
        self.places = lru_cache(8)(self._places)
        self._matching = lru_cache(8)(self._scan)

    def row(self, number: int) -> Row:
        id = self.ids[number - 1]
        kind, cells = self._cells[id]
        item = next(run for run in self.runs if id in run.items).prompt(id).item
        answers = [_answer(id, *each) for each in zip(self.runs, self.names, cells, strict=True)]
        return Row(number, item, kind, self._tags[number - 1], answers)

    def trace(self, number: int) -> Trace:
        return trace(self.ids[number - 1], self.runs, self.judging)

    def _find(self, group: str, text: str) -> list[int]:
        """The items of a group that hold a text in their id, question, target or replies."""
        found = self._matching(text.casefold()) if text else None
        return [n for n in self.groups[group] if found is None or self.ids[n - 1] in found]

    def _places(self, group: str, text: str) -> dict[int, int]:
        """Where each of those items stands among them."""
        return {number: place for place, number in enumerate(self.find(group, text))}

    def _scan(self, text: str) -> set[str]:
        items = (prompt.item for run in self.runs for prompt in run.records(Prompt))
        samples = (sample for run in self.runs for sample in run.records(Sample))
        asked = {i.id for i in items if any(text in t.casefold() for t in (i.id, i.question, *i.targets))}
        return asked | {sample.item for sample in samples if text in (sample.output or "").casefold()}


def _answer(id: str, run: Run, name: str, value: Cell) -> ListedReply:
    if id not in run.items:
        return ListedReply(name, value, None, None)
    grade = run.grade(id, 0)
    return ListedReply(name, value, run.sample(id, 0), grade.extracted if isinstance(grade, Score) else None)


def _grouped(
    names: Sequence[str], tags: Sequence[Sequence[str]], order: Sequence[int]
) -> dict[str, Sequence[int]]:
    return {"all": order} | {name: [n for n in order if name in tags[n - 1]] for name in names}


class PairListing(Listing):
    """A verdict's items as they stood when it was recorded, disagreements first."""

    def __init__(self, logs: Logs, entry: Entry) -> None:
        self.comparison: Comparison = recorded_comparison(entry)
        self.match = match = recorded_runs(logs, entry)
        _require_unchanged(logs, entry, match)
        rule = self.comparison.rule
        self._pairs = pairs = pair_up(match, rule)
        tags = [_pair_tags(pair, match.judging) for pair in pairs]
        urgency = [(-abs(p.difference or 0), t == ["tied"]) for p, t in zip(pairs, tags, strict=True)]
        order = sorted(range(1, len(pairs) + 1), key=lambda number: urgency[number - 1])
        self.has_replies = any(None not in (pair.baseline.length, pair.candidate.length) for pair in pairs)
        swapped = any(finding.order for finding in (self.comparison, *self.comparison.kinds.values()))
        names = ["won", "lost", "tied", *["flipped"] * swapped, "failed"]
        super().__init__(
            [match.baseline, match.candidate],
            [self.comparison.baseline.name, self.comparison.candidate.name],
            match.judging,
            {pair.id: (pair.kind, (pair.baseline, pair.candidate)) for pair in pairs},
            tags,
            _grouped(names, tags, order),
        )

    @cached_property
    def slices(self) -> Slices:
        return slices(self.match.baseline, self.match.candidate, self.judging, self.comparison.rule)

    @cached_property
    def length_curve(self) -> Curve:
        return wins_by_length(self._pairs, self.comparison.rule.level)


def _require_unchanged(logs: Logs, entry: Entry, match: RunPair) -> None:
    """Items from an edited log would pass for the evidence behind the recorded figures."""
    shown = {log.path for log in (match.baseline, match.candidate, match.judging) if log}
    for evidence in entry.evidence:
        path = logs.root / evidence.path
        if path in shown and hash_prefix(path, evidence.bytes) != evidence.sha256:
            raise InputError(f"{path} has changed since entry {entry.id} was recorded. Restore it.")


def _pair_tags(pair: Pair, judging: Judging | None) -> list[str]:
    tags = []
    if pair.difference is not None:
        gap = round(pair.difference, 9)
        tags.append("won" if gap > 0 else "lost" if gap < 0 else "tied")
    if judging and any(flipped(judging.pairs.get((pair.id, i), {})) for i in range(pair.baseline.total)):
        tags.append("flipped")
    return tags + ["failed"] * pair.failed


class RunListing(Listing):
    """A run's items in the order of dispatch."""

    def __init__(self, context: Context, run: Run) -> None:
        self.run = run
        self.summary = summaries(context, [run])[0]
        bounds = extremes([run])
        cells = {id: (item.kind, [cell(run, id, Metric(), bounds)]) for id, item in run.items.items()}
        tags = [_run_tags(run, id) for id in cells]
        graded = any(item.kind != "pairwise" for item in run.items.values())
        groups = _grouped([*["wrong"] * graded, "failed", "missing"], tags, range(1, len(tags) + 1))
        super().__init__([run], [run.name], None, cells, tags, groups)

    @cached_property
    def pass_curves(self) -> dict[str, Curve]:
        return pass_curves(self.run, self.summary)


def _run_tags(run: Run, id: str) -> list[str]:
    item = run.items[id]
    statuses = {status(item, index) for index in range(run.expected(item))}
    lowest = run.header.bounds and any(s and s.score == run.header.bounds[0] for s in item.samples)
    found = {"wrong": lowest, "failed": statuses - {"ok", "missing"}, "missing": "missing" in statuses}
    return [tag for tag, holds in found.items() if holds]
