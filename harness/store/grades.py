"""Finding the labels that grade one run's replies, whichever run they were given on."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness.errors import HarnessError
from harness.records import Label
from harness.store.draws import Draw, items_among, read_marks, read_questions, reply_pairs
from harness.store.folder import Logs
from harness.store.labels import Labels, last_words, subject
from harness.store.runs import Run
from harness.store.summaries import hex_of


class Questions:
    """A run's items, by the hash of their question that a label holds."""

    def __init__(self, run: Run) -> None:
        self._items = run.items

    def item_of(self, label: Label) -> str | None:
        """The item with the label's question: that of its own id, or else the only one."""
        own = self._items.get(label.item)
        if own and hex_of(own.with_choices) == label.question:
            return label.item
        found = self._by_question.get(label.question or "", [])
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_question(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for id, item in self._items.items():
            found[hex_of(item.with_choices)].append(id)
        return found


@dataclass
class Graded:
    """Its fields mean what those of `BoundLabels` do, but `labels` holds the criteria's too."""

    labels: list[Label] = field(default_factory=list)
    borrowed: list[Label] = field(default_factory=list)
    draws: list[frozenset[str]] = field(default_factory=list)
    sizes: dict[Path, int] = field(default_factory=dict)
    unapplied: int = 0


class Grades:
    """Another system's grades fall only on the items where it replied the same, so they are kept apart."""

    def __init__(self, logs: Logs, run: Run) -> None:
        self._logs, self._run, self._questions = logs, run, Questions(run)
        self._drawable: dict[str, tuple[frozenset[str], bool]] = {}

    def find(self) -> Graded:
        found = Graded()
        for file, stored in _files(self._logs, self._run):
            applied = [self._applied(label) for label in stored]
            if file.path.stem == self._run.id:
                others = (label for label, own in zip(stored, applied, strict=True) if not own)
                found.unapplied = sum(label.measure is None for label in last_words(others))
            if not (here := list(filter(None, applied))):
                continue
            if self._is_own(file.path.stem, here):
                found.labels += here
                found.sizes[file.path] = file.size
            else:
                found.borrowed += here
        known = {subject(_as_chosen(label)) for label in found.labels}
        found.labels = last_words(found.labels)
        found.borrowed = [x for x in map(_as_chosen, last_words(found.borrowed)) if subject(x) not in known]
        for id in sorted({label.draw for label in found.labels if label.draw}):
            # Without the record of their draw, labels can speak only for their own items.
            found.draws.append(self._draw(id)[0] | {x.item for x in found.labels if x.draw == id})
            if id in self._drawable:
                path = self._logs.draw_path(id)
                found.sizes[path] = path.stat().st_size
        return found

    def _applied(self, label: Label) -> Label | None:
        item = self._questions.item_of(label)
        if item is None or all(label.replies != replies for _, replies in reply_pairs([self._run], item)):
            return None
        return label.model_copy(update={"item": item, "run": self._run.id})

    def _is_own(self, id: str, labels: list[Label]) -> bool:
        """Whether the run with that id is this one, another of its system, or one whose every reply this one has."""
        header = self._logs.run_header(id)
        if id in (self._run.id, self._run.header.lineage) or (
            header and header.system == self._run.header.system
        ):
            return True
        return any(self._draw(draw)[1] for draw in {label.draw for label in labels} if draw)

    def _draw(self, id: str) -> tuple[frozenset[str], bool]:
        """The items here that a draw could have picked, and whether those are all that it was drawn from."""
        if id not in self._drawable and id.isalnum() and (path := self._logs.draw_path(id)).is_file():
            items = items_among([self._run], marks := read_marks(path))
            self._drawable[id] = items, marks <= Draw([self._run], items).marks
        return self._drawable.get(id, (frozenset(), False))


def _as_chosen(label: Label) -> Label:
    return label.model_copy(update={"random": False, "draw": None})


def _files(logs: Logs, run: Run) -> Iterator[tuple[Labels, list[Label]]]:
    for path in logs.grade_paths():
        file = logs.labels(path.stem)
        try:
            yield file, [label for _, label in file.lines()]
        except HarnessError as error:
            if path.stem == run.id:
                raise
            logging.getLogger("harness").warning("%s Its labels are left out.", error)


def drawn_for_other_runs(logs: Logs, draw: Draw) -> set[str]:
    """The items on which other runs' replies were graded, in random draws from the very same items."""
    others = (stored for file, stored in _files(logs, draw.runs[0]) if file.path.stem != draw.runs[0].id)
    labels = [
        label for stored in others for label in last_words(stored) if label.draw and label.draw.isalnum()
    ]
    ids = {label.draw or "" for label in labels}
    alike = {id for id in ids if read_questions(logs.draw_path(id)) == draw.questions}
    return {label.item for label in labels if label.draw in alike}
