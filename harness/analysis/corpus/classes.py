"""`macro-f1`: the mean F1 of the classes. A reply that names no class is a miss for its target's, and no more."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from harness.analysis.corpus.base import Cells, Corpus, no_target, once, require_replies
from harness.analysis.metrics import Case, Metric
from harness.errors import InputError
from harness.records import Item, Score
from harness.scorers import LETTERS
from harness.scorers.choice import right_letters
from harness.scorers.text import bare
from harness.stats.corpus import CorpusStatistic, MacroF1
from harness.store.logged_items import targets_of
from harness.store.runs import Run

_NO_CLASS = -1
_NAMES_SHOWN = 6


class Answers(NamedTuple):
    right: list[str]
    """The names of the item's class. For an item with choices, its letter."""
    options: list[str]


class Classes(Corpus):
    def __init__(self, metric: Metric, runs: Sequence[Run], fill: bool) -> None:
        super().__init__(metric, runs, fill)
        self._answers = self.by_item(answers_of)
        if lacking := self.first_lacking(self._answers[0]):
            raise no_target(lacking[0], metric)
        every = [answers for own in self._answers for answers in own.values() if answers]
        self._by_letter = not _share_options(each.options for each in self._answers[0].values() if each)
        names = sorted({self._target(each) for each in every} | {n for e in every for n in self._offered(e)})
        self._names, self._number = names, {name: number for number, name in enumerate(names)}
        aliases = {name: self._number[e.right[0]] for e in every if not e.options for name in e.right[1:]}
        self._number = aliases | self._number
        for run in runs:
            require_replies(run, metric)
        self._said = [once(run, "wrong answers", _wrong_answers) for run in runs]

    def _offered(self, answers: Answers) -> Sequence[str]:
        return list(LETTERS[: len(answers.options)]) if self._by_letter else answers.options

    def _target(self, answers: Answers) -> str:
        return (
            self._offered(answers)[LETTERS.index(answers.right[0])] if answers.options else answers.right[0]
        )

    def _truth(self, side: int, id: str) -> int:
        answers = self._answers[side][id]
        assert answers
        return self._number[self._target(answers)]

    def _mistake(self, side: int, id: str, index: int) -> int:
        """The class of a reply that counts as wrong."""
        said, answers = self._said[side].get((id, index), ""), self._answers[side][id]
        if answers and answers.options:
            offered = self._offered(answers)
            names = dict(zip(answers.options, offered, strict=True))
            said = (names | dict(zip(LETTERS.lower(), offered, strict=False))).get(said, "")
        number = self._number.get(said, _NO_CLASS)
        return _NO_CLASS if number == self._truth(side, id) else number

    def figure(self, side: int, cells: Cells, case: Case = "found") -> CorpusStatistic:
        run, truth = self.runs[side], [self._truth(side, id) for id in cells]
        # A false positive costs most in the smallest class.
        sizes = np.bincount(truth)
        smallest = sorted(np.flatnonzero(sizes).tolist(), key=sizes.__getitem__)[:2]
        rows = []
        for place, ((id, cell), own) in enumerate(zip(cells.items(), truth, strict=True)):
            for index in range(cell.total):
                sample = run.items[id].sample(index) if id in run.items else None
                if sample and (grade := sample.on(None)).score is not None:
                    is_right = (
                        case == "right" if grade.doubtful and case in ("wrong", "right") else grade.score == 1
                    )
                    rows.append((place, own if is_right else self._mistake(side, id, index)))
                elif case == "low":
                    rows.append((place, next((other for other in smallest if other != own), _NO_CLASS)))
                elif case == "high" or self.fill:
                    rows.append((place, own if case == "high" else _NO_CLASS))
        items, predicted = np.array(rows, np.intp).T
        return MacroF1(np.array(truth, np.intp), items, predicted)

    def signature(self, ids: Sequence[str]) -> str:
        names = [self._names[number] for number in sorted({self._truth(0, id) for id in ids})]
        shown = ", ".join(f"{name:.30}" for name in names[:_NAMES_SHOWN]) + ", ..." * (
            len(names) > _NAMES_SHOWN
        )
        return f"{len(names):,} class{'es' * (len(names) > 1)} among the targets ({shown})"

    def remark(self, side: int) -> str | None:
        if not (
            lost := [id for id, index in self._said[side] if self._mistake(side, id, index) == _NO_CLASS]
        ):
            return None
        return (
            f"Of the wrong replies of {self.runs[side].name}, {len(lost):,} named no other class, as on item "
            f'"{lost[0]}". Each is a miss for its target\'s class only.'
        )


def answers_of(item: Item[Any]) -> Answers | None:
    if not (targets := targets_of(item)):
        return None
    if not item.choices:
        return Answers(list(map(_name, targets)), [])
    options, letters = list(map(_name, item.choices)), sorted(right_letters(item))
    if len({options[LETTERS.index(letter)] for letter in letters}) != 1:
        raise InputError(
            "macro-f1 needs one class for each item, and several choices are right. Use --metric mean."
        )
    return Answers(letters, options)


def _share_options(offered: Iterable[Sequence[str]]) -> bool:
    """Whether the options are classes. In an exam each question has its own, and only the letters recur."""
    sets = [frozenset(options) for options in offered if options]
    return len(set(sets)) < 2 or 2 * len(frozenset().union(*sets)) <= sum(map(len, sets))


def _name(text: str) -> str:
    """So that "Positive." is "positive", "(B)" is "b", and "1.0" is "1"."""
    name = bare(text)
    name = name[1:-1] if name.startswith("(") and name.endswith(")") and len(name) > 2 else name
    with suppress(ValueError):
        return f"{float(name):.15g}"
    return name


def _wrong_answers(run: Run) -> dict[tuple[str, int], str]:
    """What the scorer read in each wrong reply, or the whole reply if it does not say."""
    found = {}
    for id, item in run.items.items():
        for index, sample in enumerate(item.samples):
            if sample and sample.on(None).score not in (None, 1):
                grade = run.grade(id, index)
                said = grade.extracted if isinstance(grade, Score) else None
                found[id, index] = _name(said or (run.output(id, index) or "")[:1000])
    return found
