"""A run's log: it takes in records, and answers for one item at a time. `arrays.py` answers for all at once."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from harness.errors import InputError
from harness.records import (
    PRIMARY,
    Judgment,
    Kind,
    Prompt,
    RunHeader,
    Sample,
    Score,
    Source,
)
from harness.store import format_1
from harness.store.log import Line, Log, read_header
from harness.store.measures import MeasureKey, name_measures
from harness.store.summaries import GradeSummary, ItemSummaries, ItemSummary, Style
from harness.store.tally import Tally


class ProbeKey(NamedTuple):
    """Names a rubric judge's grade for an altered copy of a reply."""

    item: str
    sample: int
    measure: str | None
    probe: str
    repeats: int | None


_SUMMARY = (
    "items",
    "tally",
    "judge_tally",
    "measure_tallies",
    "oldest",
    "reused",
    "last_reused",
    "has_context",
    "probes",
    "recheck_error",
    "_first_key",
    "_others",
    "_parts",
    "_probed_criteria",
)


class Run(Log):
    """One system on one task. `items` is in the order of dispatch."""

    header: RunHeader

    def __init__(self, header: RunHeader, path: Path = Path(), start: int = 0) -> None:
        super().__init__(path, start)
        self.header = header
        self.items = ItemSummaries()
        self.tally = Tally()
        self.judge_tally = Tally()
        self.measure_tallies: defaultdict[str, Tally] = defaultdict(Tally)
        """Of the judges of further measures, by their names in the header."""
        self.oldest: str | None = None
        """When its oldest reply was made; empty if that is unknown."""
        self.reused, self.last_reused = 0, ""
        """How many of its replies were made before it, and when the newest of those was."""
        self.has_context = False
        """Whether any reply came with passages, or with an empty list of them."""
        self.probes: dict[ProbeKey, float | None] = {}
        """None is a judgment that failed. Read a measure's with `probed`."""
        self.recheck_error: str | None = None
        """Why the judge of doubtful scores last failed."""
        self._first_key: str | None = None
        self._others: dict[MeasureKey, None] = {}
        self._parts: dict[MeasureKey, Kind] = {}
        """The measures that lie inside their grader's one record: a judge's criteria, and a score's parts."""
        self._probed_criteria: dict[ProbeKey, dict[str, float]] = {}

    @classmethod
    def open(cls, path: Path, end: int | None = None) -> Self:
        header, start = read_header(path)
        if not isinstance(header, RunHeader):
            raise InputError(f"{path} holds judgments, not a run. `harness list` shows the runs.")
        return cls(header, path, start).load(end)

    def refresh(self, end: int | None = None) -> Self:
        super().refresh(end)
        self.items.ids = self.items.ids.shared()
        return self

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SUMMARY}

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def name(self) -> str:
        return self.header.system.name

    @property
    def primary(self) -> str:
        return MeasureKey(self.header.primary, self._first_key).name

    @property
    def primary_key(self) -> str | None:
        """If the primary grader returns a mapping, the name of the first key that it gave."""
        return self.primary if self._first_key else None

    @property
    def measures(self) -> dict[str, MeasureKey | None]:
        """By name, the primary first."""
        keys = [
            key
            for grader in (self.header.primary, *self.header.measures)
            for key in self._keys_of(grader) or [MeasureKey(grader)] * (grader != self.header.primary)
        ]
        return name_measures(MeasureKey(self.header.primary, self._first_key), keys)

    def bounds(self, measure: MeasureKey | None = None) -> tuple[float, float] | None:
        declared = self.header.measures.get(measure.grader) if measure else None
        return (declared or self.header).bounds

    def kind(self, id: str, measure: MeasureKey | None = None) -> Kind | None:
        """How an item is graded on a measure; None if the measure does not apply to it.

        Only a grade can show that it does not, so an item that has none yet may still lose its kind.
        """
        item = self.items[id]
        if measure is None:
            return item.kind
        kind = self.graded_by(measure)
        if kind != item.kind and measure.grader not in self.header.measures:
            return None
        if kind != "rule":
            return kind
        (own, told), has_grade = self.applicability_keys(measure), False
        for sample in filter(None, map(item.sample, range(item.count))):
            if sample.on(own).grade_status == "ok":
                if sample.on(told).score is not None:
                    return kind
                has_grade = True
        return None if has_grade else kind

    def graded_by(self, measure: MeasureKey) -> Kind:
        """How a further measure is graded, on the items to which it applies."""
        declared = self.header.measures.get(measure.grader)
        return declared.kind if declared else self._parts.get(measure, "rule")

    def applicability_keys(self, measure: MeasureKey) -> tuple[MeasureKey | None, MeasureKey | None]:
        """A scorer's measure does not apply to an item with a grade under the first and no value under the second."""
        own = self._own(measure.grader)
        return own, measure if measure in self._parts else own

    def has_keys_of(self, grader: str) -> bool:
        """Whether a grader that returns a mapping has yet returned one."""
        return any(each.grader == grader and each.key for each in self._others)

    def add(self, record: Line, offset: int = 0) -> None:
        if isinstance(record, Prompt):
            self.items.add_item(record, offset)
        elif (item := self.items.ids.rows.get(record.item)) is None:
            raise InputError(f'{self.path} has lost the item "{record.item}". Restore it, or use --fresh.')
        elif isinstance(record, Sample):
            self.items.add_sample(item, record, offset, self.tally.add(record))
            self.has_context |= record.context is not None
            if record.status == "ok":
                made = self.made(record) or ""
                self.oldest = made if self.oldest is None else min(made, self.oldest)
                if made and made < self.header.created:
                    self.reused, self.last_reused = self.reused + 1, max(made, self.last_reused)
        elif isinstance(record, Judgment) and record.probe == "recheck":
            self.judge_tally.add(record)
            self.recheck_error = record.error or self.recheck_error
        elif isinstance(record, Judgment) and record.probe:
            key = ProbeKey(record.item, record.sample, record.measure, record.probe, record.repeats)
            self.probes[key] = record.value if record.status == "ok" else None
            if record.criteria:
                self._probed_criteria[key] = record.criteria
            self._tally_of(record).add(record)
        elif (sample := self.items.places.find(item, record.sample)) >= 0:
            record = format_1.as_format_2(record) if self.header.format == 1 else record
            if isinstance(record, Score):
                self._add_score(record, sample, offset)
            else:
                self._add_judgment(record, sample, offset)

    def _tally_of(self, judgment: Judgment) -> Tally:
        name = judgment.measure or PRIMARY
        return self.judge_tally if name == self.header.primary else self.measure_tallies[name]

    def _add_score(self, score: Score, sample: int, offset: int) -> None:
        name, is_read = score.measure or PRIMARY, score.status == "ok"
        if score.grader == self.header.primary:
            self._first_key = self._first_key or name
        key = self._key(score.grader, name) if score.grader else self._own(name)
        # A grader that fails outright has not shown whether it gives one number or a mapping.
        if key and (score.grader or (is_read and score.value is not None)):
            self._others[key] = None
        value, doubtful, rechecked = (
            score.value if is_read else None,
            bool(score.doubtful),
            bool(score.rechecked),
        )
        self.items.place(sample, key, GradeSummary(offset, score.status, value, doubtful, rechecked))
        for part, value in (score.parts or {}).items():
            key = MeasureKey(name, part)
            self._others[key], self._parts[key] = None, "rule"
            # A recheck grades the whole, and leaves the parts as they were guessed.
            self.items.place(sample, key, GradeSummary(offset, "ok", value, doubtful or rechecked))

    def _add_judgment(self, judgment: Judgment, sample: int, offset: int) -> None:
        name, is_read = judgment.measure or PRIMARY, judgment.status == "ok"
        own, members = self._own(name), (judgment.members or {}).items()
        criteria = (is_read and judgment.criteria) or {}
        # One that was read is written again only to add its criteria, which is no new call.
        if self.items.grade_status(sample, own) != "ok":
            self._tally_of(judgment).add(judgment)
        grade = GradeSummary(offset, judgment.status, judgment.value if is_read else None)
        grade.members = {member: each.value for member, each in members}
        self.items.place(sample, own, grade)
        if criteria and judgment.keyed:
            if own is None:
                self._first_key = self._first_key or (name if name in criteria else next(iter(criteria)))
                self.items.place(sample, None, replace(grade, grade_status="unreadable", score=None))
        elif own and is_read:
            self._others[own] = None
        for criterion, value in criteria.items():
            if key := self._key(name, criterion):
                self._others[key], self._parts[key] = None, "rubric"
            grades = {member: (each.criteria or {}).get(criterion) for member, each in members}
            self.items.place(sample, key, GradeSummary(offset, "ok", value, members=grades))

    def probed(self, probe: ProbeKey, measure: MeasureKey | None = None) -> float | None:
        """The grade of an altered copy on a measure. None if it has none."""
        key, criteria = measure.key if measure else self._first_key, self._probed_criteria.get(probe, {})
        return criteria.get(key) if key and (measure or criteria) else self.probes.get(probe)

    def styles(self, id: str) -> dict[int, Style]:
        """Of an item's replies, by sample."""
        samples = enumerate(self.items[id].samples if id in self.items else ())
        rows = {index: each.row for index, each in samples if each and each.hash is not None}
        return {index: self.read_style(self.items[id].row, row) for index, row in rows.items()}

    def read_style(self, item: int, sample: int) -> Style:
        """By their rows. Most runs graded by rule never need it, so theirs are read from the log on demand."""
        if not self.items.styles[sample][0]:
            record = self.read(Sample, self.items.samples[sample][0])
            self.items.styles[sample] = True, *Style.of(record, self.items.opening(item))
        return Style(*self.items.styles[sample][1:])

    def judge(self, measure: MeasureKey | None = None) -> Source | None:
        """The grader of a measure that is graded by rubric."""
        declared = self.header.measures.get(measure.grader) if measure else None
        return declared.grader if declared else self.header.judge

    def made(self, sample: Sample) -> str | None:
        """When a reply was made. One that was asked for this log counts as being as old as the log."""
        return sample.created or (None if sample.cached else self.header.created)

    def _own(self, grader: str) -> MeasureKey | None:
        """Where a grader's own record is held. None is the primary."""
        return None if grader == self.header.primary else MeasureKey(grader)

    def _key(self, grader: str, key: str) -> MeasureKey | None:
        return None if (grader, key) == (self.header.primary, self._first_key) else MeasureKey(grader, key)

    def _keys_of(self, grader: str) -> list[MeasureKey]:
        return [key for key in self._others if key.grader == grader]

    def ungraded(self, id: str, index: int) -> list[str]:
        """The graders of which a sample lacks a value on some measure, by name."""
        item, primary = self.items[id], self.header.primary
        sample, found = self.items.places.find(item.row, index), []
        for grader in (*[primary] * (item.kind != "pairwise"), *self.header.measures):
            keys: list[MeasureKey | None] = [
                key for key in self._keys_of(grader) if key not in self._parts and self.kind(id, key)
            ]
            keys += [self._own(grader)] * (grader == primary or not keys)
            if any(self.items.grade_status(sample, key) != "ok" for key in keys):
                found.append(grader)
        return found

    def doubted(self, id: str, index: int) -> list[MeasureKey | None]:
        """The measures on which a sample's score is doubtful. None is the primary."""
        sample = self.items[id].sample(index)
        if sample is None:
            return []
        return [key for key in sample.measures if sample.on(key).doubtful and key not in self._parts]

    def recheckable(self, id: str, index: int) -> list[MeasureKey | None]:
        """Those that a judge's one grade can settle. It cannot be several figures, such as recall and precision."""
        doubted = self.doubted(id, index)
        graders = [key.grader if key else self.header.primary for key in doubted]
        return [key for key, grader in zip(doubted, graders, strict=True) if graders.count(grader) == 1]

    def expected(self, item: ItemSummary) -> int:
        """How many samples an item should have."""
        return self.header.samples or max(1, item.count)

    def prompt(self, item: str) -> Prompt:
        return self.read(Prompt, self.items[item].offset)

    def sample(self, item: str, index: int) -> Sample | None:
        summary = self.items[item].sample(index)
        return self.read(Sample, summary.offset) if summary else None

    def output(self, item: str, index: int) -> str | None:
        sample = self.sample(item, index)
        return sample.output if sample and sample.status == "ok" else None

    def grade(self, item: str, index: int, measure: MeasureKey | None = None) -> Score | Judgment | None:
        """The record of a grade, or of the failure that left a sample without one.

        For a criterion or a part it is a copy with that value, to be shown. Only `stored_grades` can go in a log.
        """
        if (sample := self.items[item].sample(index)) is None:
            return None
        if measure and measure not in self._parts:
            known = measure if sample.on(measure).grade_status else MeasureKey(measure.grader)
            return self._read_grade(item, measure.grader, sample.on(known))
        if not self.kind(item, measure):
            return None
        record = self.stored_grade(item, index, measure.grader if measure else self.header.primary)
        if record is None or record.status != "ok":
            return record
        if (value := sample.on(measure).score) is None:
            error = f'The grader gave no "{measure.key if measure else self.primary}".'
            return record.model_copy(update={"status": "unreadable", "value": None, "error": error})
        return record.model_copy(update={"value": value}) if measure else record

    def stored_grade(self, item: str, index: int, grader: str) -> Score | Judgment | None:
        """A grader's own record, with its criteria or parts."""
        sample = self.items[item].sample(index)
        return self._read_grade(item, grader, sample.on(self._own(grader))) if sample else None

    def stored_grades(self, item: str, index: int, graders: Collection[str]) -> list[Score | Judgment]:
        """Each record in force of these graders, the primary's first: what a copy of the run needs."""
        if (sample := self.items[item].sample(index)) is None:
            return []
        grades = {key or MeasureKey(self.header.primary): sample.on(key) for key in sample.measures}
        wanted = [(key.grader, grade) for key, grade in grades.items() if key not in self._parts]
        found = (self._read_grade(item, *each) for each in wanted if each[0] in graders)
        return list(filter(None, found))

    def _read_grade(self, item: str, grader: str, grade: GradeSummary) -> Score | Judgment | None:
        if grade.grade_offset is None:
            return None
        if (self.header.measures.get(grader) or self.items[item]).kind == "rubric":
            return self.read(Judgment, grade.grade_offset)
        return self.read(Score, grade.grade_offset)
