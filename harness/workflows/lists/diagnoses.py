"""The items behind a diagnosis: its slices, its wordings, or its findings of contamination."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.diagnose.observations import cells_of
from harness.analysis.diagnose.result import Contamination, Diagnosis
from harness.analysis.diagnose.variants import wording_names
from harness.analysis.filters import ItemFilter
from harness.analysis.pair_values import Pair, Pairs
from harness.analysis.pairs import RunPair, pair_up
from harness.records import Item, Prompt, RunHeader, Source
from harness.store import jsonl
from harness.store.arrays import sample_counts
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.runs import Run
from harness.workflows.entries import cited_path
from harness.workflows.lists.base import Lists, named_systems
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.members import Mark, Member, Sides
from harness.workflows.lists.runs import every_member, run_listing
from harness.workflows.lists.verdicts import pair_listing
from harness.workflows.opening import content_hash

_GROUP_SHOWN = 8


class DiagnosisItems(Lists):
    def __init__(self, logs: Logs, entry: Entry, diagnosis: Diagnosis) -> None:
        paths = [(cited_path(logs, entry, each), each) for each in entry.evidence]
        runs = [Run.open(path, each.bytes) for path, each in paths if not each.path.startswith("judgings/")]
        self._diagnosis, self._judging = diagnosis, None
        if len(runs) < len(paths):
            self._judging = logs.judging(paths[-1][0], (runs[0], runs[1]), paths[-1][1].bytes)
        names = diagnosis.slices.systems if diagnosis.slices else wording_names(runs)
        if diagnosis.contamination and (fresh := diagnosis.contamination.rewording):
            names = ["original", fresh.name + " (reworded)" * (fresh.name == "original")]
        self._runs = dict(zip(names, runs, strict=True))
        super().__init__(logs, {"pair": names} if len(runs) > 1 and not diagnosis.slices else {})

    def chosen(self, wanted: ItemFilter) -> ItemFilter:
        """Contamination is of the first run, unless its rewording is asked for."""
        names = named_systems(wanted.pair, {name: run.id for name, run in self._runs.items()})
        usual = tuple(self._runs)[: 1 if self._diagnosis.contamination else 2] if self.choices else ()
        return super().chosen(replace(wanted, pair=names or usual))

    def open(self, chosen: ItemFilter) -> Listing:
        names = chosen.pair or tuple(self._runs)
        runs, rule = [self._runs[name] for name in names], self._diagnosis.rule or Rule()
        sides = Sides(runs, names, self._judging)
        if self._diagnosis.slices and len(runs) == 2:
            listing = pair_listing(pair_up(RunPair(runs[0], runs[1], self._judging), rule), sides)
            listing.metadata.by_first_run = {each.field for each in self._diagnosis.slices.slices}
            return listing
        if self._diagnosis.slices:
            return run_listing(runs[0], ids=cells_of(runs[0], rule))
        if len(runs) == 2:
            before, after = (cells_of(run, rule) for run in runs)
            shared = (id for id in before if id in after)
            return pair_listing(
                Pairs.of(Pair(id, runs[0].items[id].kind, None, before[id], after[id]) for id in shared),
                sides,
            )
        if (part := self._diagnosis.contamination) and names[0] == next(iter(self._runs)):
            return _contaminated(runs[0], part)
        return run_listing(runs[0])


def _contaminated(run: Run, part: Contamination) -> Listing:
    marks: defaultdict[str, list[Mark]] = defaultdict(list)
    remarks: defaultdict[str, list[str]] = defaultdict(list)
    place: dict[str, int] = {}
    for each in part.corpus.overlapping if part.corpus else ():
        marks[each.item].append(("finding", "overlap"))
        remarks[each.item].append(f"{each.share:.0%} of its words are in the corpus, first in {each.file}.")
        place[each.item] = len(place)
    for group in part.duplicates:
        for id in group:
            others = [other for other in group[: _GROUP_SHOWN + 1] if other != id][:_GROUP_SHOWN]
            marks[id].append(("finding", "duplicates"))
            remarks[id].append(
                f"The same question as {', '.join(others)}{'…' if len(group) > len(others) + 1 else '.'}"
            )
            place.setdefault(id, len(place))
    has_replies, members = bool(sample_counts(run).any()), every_member(run)
    for mark in [mark for mark in members.marks if mark[0] != "kind" and not has_replies]:
        del members.marks[mark]
    members.marks.add_each(
        (run.items[id].row, mark) for id, own in marks.items() if id in run.items for mark in own
    )

    def found(position: int) -> Member:
        member = members.at(position)
        remark = " ".join(remarks.get(member.id, ()))
        return replace(member, cells=member.cells if has_replies else (), remark=remark)

    return Listing(
        replace(members, at=found),
        {"only": ["wrong", "failed"] * has_replies, "finding": ["overlap", "duplicates"]},
        "The findings first."
        if has_replies
        else "The task's items that were found. The others were not kept.",
        run.primary,
        [np.array([place.get(id, len(place)) for id in members.ids])],
    )


def keep_found(logs: Logs, task: str, items: Iterable[Item], part: Contamination) -> Sequence[Run]:
    """A task has no log, so the items that a diagnosis found in it get one, apart from the runs."""
    ids = {id for group in part.duplicates for id in group}
    ids |= {each.item for each in part.corpus.overlapping} if part.corpus else set()
    if not (prompts := [Prompt(item=item, kind="rule") for item in items if item.id in ids]):
        return []
    id = content_hash(prompts)[:16]
    path = logs.root / "runs" / "items" / f"{id}.jsonl"
    logs.prepare()
    if not path.exists():
        jsonl.create(path, [RunHeader(id=id, task=Source(name=task), system=Source(name=task)), *prompts])
    return [Run.open(path)]
