"""Finding the labels that were made for the replies of one run or two, wherever they were stored."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.records import Label
from harness.store.draws import Draw, items_among, read_marks, reply_pairs
from harness.store.evidence import examine, line_mark
from harness.store.folder import Logs
from harness.store.grades import Grades, Questions
from harness.store.judgings import TwoRuns
from harness.store.labels import Labels, last_words
from harness.store.ledger import Entry
from harness.store.runs import Run


class LabelFile(NamedTuple):
    """A file of labels or of a draw, and how many bytes of it were read."""

    path: Path
    size: int


@dataclass(frozen=True)
class BoundLabels:
    """The labels of one comparison, in its own terms: its ids, and its baseline and candidate."""

    labels: Sequence[Label] = ()
    """Those for a reply or a pair as a whole."""
    draws: Sequence[frozenset[str]] = ()
    """For each draw behind the labels, the items that it could have picked."""
    unapplied: int = 0
    """Labels for these systems that were made for other replies."""
    files: Sequence[LabelFile] = ()
    ahead: int = 0
    """Labels for these very systems, on items that the runs have yet to reply to."""
    criteria: Sequence[Label] = ()
    """Those for one criterion of a reply."""
    borrowed: Sequence[Label] = ()
    """Grades for another system's reply that is the same as one of these. They are no random draw from these."""

    def stratum(self, item: str) -> tuple[bool, ...]:
        """Equal for items that were equally likely to be labelled."""
        return tuple(item in draw for draw in self.draws)


class LabelFinder:
    """For one run or two. `given` came with the command, and were checked against the runs when they were read."""

    def __init__(self, logs: Logs, runs: Sequence[Run], given: Sequence[Labels] = ()) -> None:
        self._ids, self._given = {run.id for run in runs}, given
        self._preferences = _Preferences(logs, (runs[0], runs[1])) if len(runs) > 1 else None
        self._grades = [Grades(logs, run) for run in runs]

    def find(self) -> BoundLabels:
        found = self._preferences.find() if self._preferences else BoundLabels()
        labels, draws, sizes = list(found.labels), list(found.draws), dict(found.files)
        borrowed, unapplied, draws_of_grades = [], found.unapplied, []
        for graded in (each.find() for each in self._grades):
            labels += graded.labels
            draws_of_grades += graded.draws
            borrowed += graded.borrowed
            unapplied += graded.unapplied
            sizes |= graded.sizes
        for file in self._given:
            labels += (given := file.current())
            sizes[file.path] = file.size
            # Without the record of their draw, labels can speak only for their own items.
            draws += filter(None, [frozenset(label.item for label in given if label.draw)])
        # Grades for one run of two give no difference, so their draw must not divide the items.
        if self._ids <= {label.run for label in labels}:
            draws += draws_of_grades
        return BoundLabels(
            [label for label in labels if label.measure is None],
            draws,
            unapplied,
            [LabelFile(*each) for each in sizes.items()],
            found.ahead,
            [label for label in labels if label.measure is not None],
            borrowed,
        )


class _Preferences:
    """The labels that were collected for pairs of replies."""

    def __init__(self, logs: Logs, runs: TwoRuns) -> None:
        self._logs, self._runs = logs, runs
        self._item_of = Questions(runs[0]).item_of
        self._drawable: dict[str, frozenset[str]] = {}
        self._old: dict[tuple[str, ...], _OldLabels] = {}

    def find(self) -> BoundLabels:
        sizes: dict[Path, int] = {}
        collected: list[Label] = []
        unapplied: set[tuple[str | None, str]] = set()
        ahead = 0
        for file, ids, stored in self._files():
            is_reversed = self._logs.are_reversed(ids, self._runs)
            applied = [self._applied(label, is_reversed) for label in stored]
            collected += filter(None, applied)
            if any(applied):
                sizes[file.path] = file.size
            if not all(applied) and self._logs.are_like(ids, self._runs):
                others = last_words(label for label, found in zip(stored, applied, strict=True) if not found)
                here = [(self._item_of(x) if x.replies else x.item, x.rater) for x in others]
                here = [each for each in here if each[0] in self._runs[0].items]
                replied = {each for each in here if any(reply_pairs(self._runs, each[0] or ""))}
                unapplied |= replied
                ahead += len(here) - len(replied) if not replied and self._are_the_same_systems(ids) else 0
        labels = last_words(collected)
        draws = []
        for id in sorted({label.draw for label in labels if label.draw}):
            path = self._logs.draw_path(id)
            if id.isalnum() and path.is_file():
                sizes[path] = path.stat().st_size
                if id not in self._drawable:
                    self._drawable[id] = items_among(self._runs, read_marks(path))
            # Without the record of their draw, labels can speak only for their own items.
            draws.append(self._drawable.get(id, frozenset()) | {x.item for x in labels if x.draw == id})
        unapplied -= {(label.item, label.rater) for label in labels}
        return BoundLabels(labels, draws, len(unapplied), [LabelFile(*each) for each in sizes.items()], ahead)

    def _are_the_same_systems(self, ids: Sequence[str]) -> bool:
        """Whether these runs will reuse the replies of the runs with those ids."""
        systems = [header.system for header in map(self._logs.run_header, ids) if header]
        return all(run.header.system in systems and not run.header.fresh for run in self._runs)

    def _files(self) -> Iterator[tuple[Labels, tuple[str, ...], list[Label]]]:
        for path in self._logs.label_paths():
            ids = tuple(path.stem.split("-"))
            file = self._logs.labels(*ids)
            try:
                lines = file.lines()
            except HarnessError as error:
                if self._logs.are_like(ids, self._runs):
                    raise
                logging.getLogger("harness").warning("%s Its labels are left out.", error)
                continue
            yield file, ids, [self._with_hashes(label, line, ids) for line, label in lines]

    def _with_hashes(self, label: Label, line: bytes, ids: tuple[str, ...]) -> Label:
        if label.replies is not None:
            return label
        if ids not in self._old:
            old = self._old[ids] = _OldLabels(self._logs, ids, self._runs)
            if old.draw:
                self._drawable[old.draw.id] = items_among(self._runs, old.draw.marks)
        return self._old[ids].bind(label, line)

    def _applied(self, label: Label, is_reversed: bool) -> Label | None:
        """A stored label in this comparison's terms; None if it was made for other replies."""
        if label.run or (item := self._item_of(label)) is None:
            return None
        pairs = [replies for _, replies in reply_pairs(self._runs, item)]
        # Short replies can fit either way round, and are then read the way that the systems stand.
        for reverse in (is_reversed, not is_reversed):
            if (turned := label.reversed() if reverse else label).replies in pairs:
                return turned.model_copy(update={"item": item})
        return None


class _OldLabels:
    """Labels of format 1 name two runs and hold no hashes, but the ledger has hashes of those runs' logs."""

    def __init__(self, logs: Logs, ids: tuple[str, ...], compared: TwoRuns) -> None:
        self.draw: Draw | None = None
        self._verdicts: list[tuple[Entry, bool]] = []
        """Those on runs with these ids, and whether each was on the logs that are here."""
        if not (runs := logs.runs_by_id(ids, compared) if logs.are_like(ids, compared) else None):
            return
        judged = [id for id, item in runs[0].items.items() if item.kind != "rule"]
        self.draw = Draw(runs, judged or list(runs[0].items))
        self._live = [run for run in runs if run.header.is_live]
        for entry in logs.ledger.entries(ids[0]) if self._live else ():
            sides = [
                entry.result[side]["run"] for side in ("baseline", "candidate") if entry.kind == "verdict"
            ]
            if set(sides) == set(ids):
                cited = dict(zip(sides, entry.evidence, strict=False))
                here = all(examine(run.path, cited[run.id]) == "intact" for run in self._live)
                self._verdicts.append((entry, here))

    def bind(self, label: Label, line: bytes) -> Label:
        if self.draw and (not self._live or self._is_for_these_logs(label, line_mark(line))):
            return self.draw.bind(label)
        return label

    def _is_for_these_logs(self, label: Label, mark: str) -> bool:
        """A label was given for one of the verdicts before it."""
        before = {here for entry, here in self._verdicts if entry.created <= label.created}
        if len(before) < 2:
            return before == {True}
        # Some were on another machine's logs, so only the verdict that its rater went on to record can tell.
        for entry, here in self._verdicts:
            if any(mark in (evidence.lines or "") for evidence in entry.evidence):
                by_rater = (entry.command or "harness view").startswith(("harness label", "harness view"))
                return here and (by_rater or bool(entry.result.get("follows")))
        return False
