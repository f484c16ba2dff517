"""The random draw of pairs to label, and the record of what it was drawn from.

Labels say nothing of pairs that could not have been drawn, such as items added later.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from harness.records import FORMAT, Label, Stored, digest, short_hash
from harness.store import jsonl
from harness.store.judgings import TwoRuns
from harness.store.summaries import hex_of

UNKNOWN_DRAW = "unknown"
"""The draw of labels that can speak only for their own items."""


class _Marks(Stored):
    format: int = FORMAT
    marks: str
    """A short hash of each pair: its question and its two replies, in either order."""


@dataclass(frozen=True)
class Draw:
    """Among some items of two runs. It is the same for every rater and every sitting."""

    runs: TwoRuns
    items: Iterable[str]

    @cached_property
    def key(self) -> str:
        return draw_key(*(run.id for run in self.runs))

    def number(self, purpose: str, item: str) -> int:
        return int(digest([self.key, purpose, item]), 16)

    def sample(self, item: str) -> int | None:
        """The sample that a rater is shown. None if the systems have no pair of replies to the item."""
        shared = [index for index, _ in reply_pairs(self.runs, item)]
        return (
            shared[self.number("sample", item) % len(shared)] if len(shared) > 1 else next(iter(shared), None)
        )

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

    def bind(self, label: Label) -> Label:
        """A label for what a rater was shown, with the hashes of that."""
        if (replies := self.replies(label.item)) is None:
            return label
        if label.run:
            replies = [reply for run, reply in zip(self.runs, replies, strict=True) if run.id == label.run][
                :1
            ]
        question = hex_of(self.runs[0].items[label.item].with_choices)
        return label.model_copy(
            update={"question": question, "replies": replies, "draw": self.id if label.random else None}
        )

    def save(self, path: Path) -> None:
        if not path.exists():
            jsonl.create(path, [_Marks(marks=" ".join(sorted(self.marks)))])


def draw_key(baseline: str, candidate: str) -> str:
    """Seeds the draw for two runs. It starts with a letter, so that no spreadsheet takes it for a number."""
    return f"s{digest([baseline, candidate], 10)}"


def read_marks(path: Path) -> frozenset[str]:
    return frozenset(m for _, _, line in jsonl.read(path, TypeAdapter(_Marks)) for m in line.marks.split())


def items_among(runs: TwoRuns, marks: frozenset[str]) -> frozenset[str]:
    """The items on which these runs have a pair of replies that a draw could have picked."""
    return frozenset(
        item
        for item in runs[0].items
        if any(_mark(runs, item, replies) in marks for _, replies in reply_pairs(runs, item))
    )


def reply_pairs(runs: TwoRuns, item: str) -> Iterator[tuple[int, list[str]]]:
    """Each sample of an item that both systems replied to, with the hashes of their replies."""
    first, second = (run.items.get(item) for run in runs)
    if first and second:
        for index in range(len(first.samples)):
            if (one := first.reply_hash(index)) and (other := second.reply_hash(index)):
                yield index, [one, other]


def _mark(runs: TwoRuns, item: str, replies: list[str]) -> str:
    return hex_of(short_hash(repr([runs[0].items[item].with_choices, *sorted(replies)])))[:10]
