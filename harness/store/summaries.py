"""What a run keeps in memory of each item, sample and grade. Their texts stay in the log.

It is all held in packed rows. The summaries here are made from those when they are asked for, and
`arrays.py` reads whole columns.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import isnan, nan
from typing import Any, NamedTuple, Self, TypeVar, cast, get_args

from harness.records import Kind, Prompt, Sample, Status, Stop, short_hash
from harness.store.formatting import markdown_marks
from harness.store.measures import MeasureKey
from harness.store.packed import Ids, Places, Rows
from harness.store.turns import Opening, earlier_words

T = TypeVar("T")

KINDS: tuple[Kind, ...] = get_args(Kind)
STOPS: tuple[Stop, ...] = get_args(Stop)
STATUSES: tuple[Status | None, ...] = (None, *get_args(Status))
RULE, RUBRIC, PAIRWISE = map(KINDS.index, ("rule", "rubric", "pairwise"))
OK = STATUSES.index("ok")

# What is unknown is -1 in a column of whole numbers, and NaN in the others.
_ITEM = {
    "offset": "q",
    "kind": "b",
    "cluster": "i",
    "question": "q",
    "with_choices": "q",
    "with_answers": "q",
    "metadata": "q",
    "has_target": "?",
}
_SAMPLE = {
    "offset": "q",
    "status": "b",
    "stop": "b",
    "length": "i",
    "earlier": "i",
    "hash": "q",
    "tallied": "i",
    "seconds": "d",
    "tokens": "d",
}
_GRADE = {"offset": "q", "status": "b", "score": "d", "doubtful": "?", "rechecked": "?"}
_MEMBER = {"took_part": "?", "score": "d"}
_STYLE = {"is_read": "?", "marks": "i", "wording": "q"}
_OPENING = {"is_chat": "?", "turns": "i", "hash": "q"}


class Style(NamedTuple):
    """What the checks on a judge need to know of a reply, besides its length."""

    marks: int
    """Of Markdown."""
    wording: int
    """A hash that ignores case and spacing."""

    @classmethod
    def of(cls, sample: Sample, opening: Opening | None) -> Self:
        text = (
            "\n\n".join([*earlier_words(sample, opening), sample.output or ""])
            if sample.trace
            else sample.output or ""
        )
        return cls(markdown_marks(text), short_hash("".join(text.casefold().split())))


@dataclass(slots=True)
class GradeSummary:
    grade_offset: int | None = None
    grade_status: Status | None = None
    score: float | None = None
    doubtful: bool = False
    rechecked: bool = False
    members: dict[str, float | None] | None = None
    """A jury's grades, by member."""


class MeasureGrades:
    """The grades on one measure, in the rows of their samples."""

    def __init__(self) -> None:
        self.rows = Rows(_GRADE)
        self.members: dict[str, Rows] = {}

    def get(self, row: int) -> GradeSummary:
        offset, status, score, doubtful, rechecked = self.rows[row]
        if not status:
            return GradeSummary()
        members = {
            name: None if isnan(grade[1]) else grade[1]
            for name, rows in self.members.items()
            if (grade := rows[row])[0]
        }
        value = None if isnan(score) else score
        return GradeSummary(offset, STATUSES[status], value, doubtful, rechecked, members or None)

    def set(self, row: int, grade: GradeSummary) -> None:
        status, score = STATUSES.index(grade.grade_status), nan if grade.score is None else grade.score
        self.rows[row] = grade.grade_offset or 0, status, score, grade.doubtful, grade.rechecked
        for rows in self.members.values():
            rows.clear(row)
        for name, value in (grade.members or {}).items():
            if name not in self.members:
                self.members[name] = Rows(_MEMBER)
            self.members[name][row] = True, nan if value is None else value


class SampleSummary:
    """A reply."""

    __slots__ = ("_held", "earlier", "hash", "length", "offset", "row", "status", "stop")

    def __init__(self, held: "ItemSummaries", row: int) -> None:
        offset, status, stop, length, earlier, hash, *_ = held.samples[row]
        self._held, self.row = held, row
        self.offset: int = offset
        self.status = cast(Status, STATUSES[status])
        self.stop: Stop = STOPS[stop]
        self.length: int | None = None if length < 0 else length
        """Characters in the output; None if only a score was imported."""
        self.earlier: int = earlier
        """Characters in the system's turns before the output."""
        self.hash: int | None = None if hash < 0 else hash

    @property
    def judged_length(self) -> int | None:
        """Characters in all that the system said, since a judge sees the whole conversation."""
        return None if self.length is None else self.length + self.earlier

    @property
    def measures(self) -> list[MeasureKey | None]:
        """Those on which it has a grade, or a failure to get one. None is the primary."""
        return [key for key, grades in self._held.grades.items() if grades.rows[self.row][1]]

    def on(self, measure: MeasureKey | None) -> GradeSummary:
        """Its grade on a measure. None is the primary."""
        grades = self._held.grades.get(measure)
        return grades.get(self.row) if grades else GradeSummary()


class ItemSummary:
    __slots__ = (
        "_held",
        "cluster",
        "has_target",
        "kind",
        "offset",
        "question",
        "row",
        "with_answers",
        "with_choices",
    )

    def __init__(self, held: "ItemSummaries", row: int) -> None:
        offset, kind, cluster, question, with_choices, with_answers, _, has_target = held.rows[row]
        self._held, self.row = held, row
        self.offset: int = offset
        self.kind: Kind = KINDS[kind]
        self.cluster: str | None = None if cluster < 0 else held.clusters.names[cluster]
        self.question: int | None = None if question < 0 else question
        """A hash of the question, to catch equal ids that hold different ones. None if it is unknown."""
        self.with_choices: int = with_choices
        """A hash of the question and its choices, which a label rests on."""
        self.with_answers: int = with_answers
        """A hash of those, the target and the metadata, which a judgment may rest on."""
        self.has_target: bool = has_target

    @property
    def opening(self) -> Opening | None:
        """Set if the question is a chat history."""
        return self._held.opening(self.row)

    @property
    def count(self) -> int:
        """The length of `samples`."""
        return self._held.places.count(self.row)

    @property
    def samples(self) -> list[SampleSummary | None]:
        """By sample index. None is a sample that has not been asked for yet."""
        return [self.sample(index) for index in range(self.count)]

    def sample(self, index: int) -> SampleSummary | None:
        row = self._held.places.find(self.row, index)
        return None if row < 0 else SampleSummary(self._held, row)

    def replied(self, index: int) -> bool:
        return self._held.status_of(self._held.places.find(self.row, index)) == "ok"

    def reply_hash(self, index: int) -> str | None:
        sample = self.sample(index)
        return None if sample is None or sample.hash is None else hex_of(sample.hash)


class ItemSummaries(Mapping[str, ItemSummary]):
    """By id, in the order of dispatch."""

    def __init__(self, prompts: Iterable[Prompt] = ()) -> None:
        self.ids, self.clusters = Ids(), Ids()
        self.rows, self._openings = Rows(_ITEM), Rows(_OPENING)
        self.places = Places()
        self.samples, self.styles = Rows(_SAMPLE), Rows(_STYLE)
        self.grades: dict[MeasureKey | None, MeasureGrades] = {None: MeasureGrades()}
        self._derived: dict[Hashable, Any] = {}
        for prompt in prompts:
            self.add_item(prompt, 0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_derived": {}}

    def __getitem__(self, id: str) -> ItemSummary:
        return ItemSummary(self, self.ids.rows[id])

    def __contains__(self, id: object) -> bool:
        return id in self.ids.rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids.names)

    def __len__(self) -> int:
        return len(self.ids)

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, kept until the next record is added."""
        if key not in self._derived:
            self._derived[key] = make()
        return cast(T, self._derived[key])

    def opening(self, item: int) -> Opening | None:
        is_chat, turns, hash = self._openings[item]
        return Opening(turns, hash) if is_chat else None

    def status_of(self, sample: int) -> Status | None:
        """Of a reply, by its row."""
        return STATUSES[int(self.samples[sample][1])]

    def grade_status(self, sample: int, measure: MeasureKey | None) -> Status | None:
        grades = self.grades.get(measure)
        return STATUSES[grades.rows[sample][1]] if grades else None

    def add_item(self, prompt: Prompt, offset: int) -> None:
        self._derived.clear()
        item = prompt.item
        if (row := self.ids.rows.get(item.id)) is None:
            row, self.ids = len(self.ids), self.ids.with_one_more(item.id)
        else:
            self.places.clear(row)
            self._openings.clear(row)
        if item.cluster and item.cluster not in self.clusters.rows:
            self.clusters = self.clusters.with_one_more(item.cluster)
        cluster = self.clusters.rows[item.cluster] if item.cluster else -1
        metadata = short_hash(repr(item.metadata)) if item.metadata else -1
        kind = KINDS.index(prompt.kind)
        self.rows[row] = offset, kind, cluster, *_hashes(prompt), metadata, bool(item.target)
        if not isinstance(item.input, str):
            self._openings[row] = True, *Opening.of(item.input)

    def add_sample(self, item: int, sample: Sample, offset: int, tallied: int) -> None:
        """`tallied` is its number in the run's tally. It replaces any earlier one, with its grades."""
        self._derived.clear()
        if (row := self.places.take(item, sample.sample)) < len(self.samples):
            self.styles.clear(row)
            for grades in self.grades.values():
                grades.rows.clear(row)
        output, hash, usage = sample.output, sample.reply_hash, sample.usage
        self.samples[row] = (
            offset,
            STATUSES.index(sample.status),
            STOPS.index(sample.stop),
            -1 if output is None else len(output),
            sum(map(len, earlier_words(sample, self.opening(item)))) if sample.trace else 0,
            -1 if hash is None else hash,
            tallied,
            nan if sample.seconds is None else sample.seconds,
            float(usage.input + usage.output) if usage else nan,
        )
        if hash is not None and self.rows[item][1] != RULE:
            self.styles[row] = True, *Style.of(sample, self.opening(item))

    def place(self, sample: int, measure: MeasureKey | None, grade: GradeSummary) -> None:
        """Set a sample's grade on a measure."""
        self._derived.clear()
        if measure not in self.grades:
            self.grades[measure] = MeasureGrades()
        self.grades[measure].set(sample, grade)

    def only(self, ids: Iterable[str]) -> "ItemSummaries":
        """Some of the items, for reading alone."""
        part = ItemSummaries()
        part.ids, part.clusters = Ids(ids), self.clusters
        rows = [self.ids.rows[id] for id in part.ids.names]
        for number, row in enumerate(rows):
            part.rows[number], part._openings[number] = self.rows[row], self._openings[row]
        part.places = self.places.of_items(rows)
        part.samples, part.styles, part.grades = self.samples, self.styles, self.grades
        return part


def hex_of(hash: int) -> str:
    """A summary's hash as a record holds it."""
    return f"{hash:014x}"


def status(item: ItemSummary, index: int) -> str:
    """That of a sample's reply, then of its grade, or "missing"."""
    held = item._held
    own = held.status_of(row := held.places.find(item.row, index))
    if own == "ok" and item.kind != "pairwise":
        own = held.grade_status(row, None)
    return own or "missing"


def _hashes(prompt: Prompt) -> tuple[int, int, int]:
    """An item's `question`, `with_choices` and `with_answers`."""
    item = prompt.item
    text = item.question
    words = " ".join(text.split())
    question = short_hash(words) if words else -1
    with_choices = (
        question if words and not item.choices else short_hash(repr([words or item.id, item.choices]))
    )
    # Spacing can be the point of a question, as in code.
    rest = item.target, item.test, item.metadata, text if text != words else None
    with_answers = short_hash(repr([with_choices, *rest])) if any(rest) else with_choices
    if item.tools:
        with_answers = short_hash(repr([with_answers, item.tools]))
    return question, with_choices, with_answers
