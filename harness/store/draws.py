"""The random draw of replies to label, and the record of what it was drawn from.

Labels say nothing of replies that could not have been drawn, such as items added later.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import Field, TypeAdapter

from harness.records import FORMAT, Label, Stored, digest, short_hash
from harness.store import jsonl
from harness.store.runs import Run
from harness.store.summaries import hex_of

UNKNOWN_DRAW = "unknown"
"""The draw of labels that can speak only for their own items."""


class _Marks(Stored):
    format: int = FORMAT
    marks: str
    """A short hash for each item: of its question and its reply, or its two replies in either order."""
    questions: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """For one run's draw, a hash of all its questions."""


@dataclass(frozen=True)
class Draw:
    """Among some items of one run or two. It is the same for every rater and every sitting."""

    runs: Sequence[Run]
    items: Iterable[str]

    @cached_property
    def key(self) -> str:
        return draw_key(*(run.id for run in self.runs))

    def number(self, purpose: str, item: str) -> int:
        """Single runs all draw alike, so that two systems get their grades on the same items."""
        return int(digest([self.key if len(self.runs) > 1 else "", purpose, item]), 16)

    def sample(self, item: str) -> int | None:
        """The sample that a rater is shown. None if the systems have no pair of replies to the item."""
        shared = [index for index, _ in reply_pairs(self.runs, item)]
        if len(shared) > 1 and len(self.runs) > 1:
            return shared[self.number("sample", item) % len(shared)]
        # An audit holds a label against the judge's grade for the first sample.
        return next(iter(shared), None)

    def replies(self, item: str) -> list[str] | None:
        return dict(reply_pairs(self.runs, item)).get(self.sample(item) or 0)

    def mark(self, item: str) -> str | None:
        return _mark(self.runs, item, replies) if (replies := self.replies(item)) else None

    @cached_property
    def marks(self) -> frozenset[str]:
        return frozenset(filter(None, map(self.mark, self.items)))

    @cached_property
    def id(self) -> str:
        return digest(sorted(self.marks))

    @cached_property
    def questions(self) -> str:
        """Equal for draws from the same items, whatever the replies."""
        return digest(sorted((id, self.runs[0].items[id].with_choices) for id in self.items))

    def bind(self, label: Label) -> Label:
        """A label for what a rater was shown, with the hashes of that."""
        if (replies := self.replies(label.item)) is None:
            return label
        question = hex_of(self.runs[0].items[label.item].with_choices)
        return label.model_copy(
            update={"question": question, "replies": replies, "draw": self.id if label.random else None}
        )

    def save(self, path: Path) -> None:
        if not path.exists():
            questions = self.questions if len(self.runs) == 1 else None
            jsonl.create(path, [_Marks(marks=" ".join(sorted(self.marks)), questions=questions)])


def draw_key(*runs: str) -> str:
    """Names the draw for one run or two. It starts with a letter, so that no spreadsheet takes it for a number."""
    return f"s{digest(runs, 10)}"


def read_marks(path: Path) -> frozenset[str]:
    return frozenset(m for _, _, line in jsonl.read(path, TypeAdapter(_Marks)) for m in line.marks.split())


def read_questions(path: Path) -> str | None:
    """`Draw.questions`, if that is on record."""
    lines = jsonl.read(path, TypeAdapter(_Marks)) if path.is_file() else ()
    return next((line.questions for _, _, line in lines), None)


def items_among(runs: Sequence[Run], marks: frozenset[str]) -> frozenset[str]:
    """The items on which these runs have replies that a draw could have picked."""
    return frozenset(
        item
        for item in runs[0].items
        if any(_mark(runs, item, replies) in marks for _, replies in reply_pairs(runs, item))
    )


def reply_pairs(runs: Sequence[Run], item: str) -> Iterator[tuple[int, list[str]]]:
    """Each sample of an item that all these systems replied to, with the hashes of their replies."""
    held = [run.items[item] for run in runs if item in run.items]
    for index in range(len(held[0].samples) if held else 0):
        if len(replies := [reply for each in held if (reply := each.reply_hash(index))]) == len(runs):
            yield index, replies


def _mark(runs: Sequence[Run], item: str, replies: list[str]) -> str:
    return hex_of(short_hash(repr([runs[0].items[item].with_choices, *sorted(replies)])))[:10]
