"""Blind labels on randomly drawn items, and the verdict that they correct."""

import getpass
from collections import Counter
from dataclasses import dataclass
from typing import Literal, Unpack, cast

from harness.analysis.compare.result import LABELS_NEEDED, Comparison
from harness.analysis.metrics import Metric
from harness.analysis.pairs import pair_up
from harness.errors import InputError
from harness.records import Item, Label, digest
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.workflows.context import Context, Options
from harness.workflows.entries import recorded_comparison
from harness.workflows.verdicts import RunPair, conclude

Choice = Literal["left", "right", "tie"]


@dataclass(frozen=True)
class Card:
    """What a rater sees: no names, no grades, and the sides shuffled."""

    item: Item
    left: str
    right: str


class Queue:
    """A verdict's judged items in a random order, which is the same for every rater and every sitting."""

    def __init__(self, logs: Logs, entry: Entry) -> None:
        self.logs = logs
        self.match = match = RunPair.of(logs, entry, as_recorded=False)
        self.key = queue_key(match.baseline.id, match.candidate.id)
        self._store = logs.labels(match.baseline.id, match.candidate.id)
        pairs = pair_up(match.baseline, match.candidate, match.judging, Metric())
        pairs = [
            p
            for p in pairs
            if p.difference is not None and None not in (p.baseline.length, p.candidate.length)
        ]
        pairs = [pair for pair in pairs if pair.kind != "rule"] or pairs
        if not pairs:
            raise InputError(
                f"Entry {entry.id} has no graded pair of replies to label. It needs runs with outputs."
            )
        self._kinds = {
            pair.id: pair.kind for pair in sorted(pairs, key=lambda pair: self._draw("order", pair.id))
        }
        self.needed = sum(min(size, LABELS_NEEDED) for size in Counter(self._kinds.values()).values())

    def labelled(self) -> set[str]:
        """The items that have a label which may correct the estimate."""
        labels = (label for file in self.match.label_files(self.logs) for label in file.current())
        return {label.item for label in labels if label.random and label.item in self._kinds}

    def waiting(self) -> list[str]:
        """The items still to label. Each kind of item is corrected on its own, so those it lacks come first."""
        done = self.labelled()
        counts = Counter(self._kinds[id] for id in done)
        first: list[str] = []
        later: list[str] = []
        for id, kind in self._kinds.items():
            if id not in done:
                counts[kind] += 1
                (first if counts[kind] <= LABELS_NEEDED else later).append(id)
        return first + later

    def next(self) -> Card | None:
        return next(map(self.card, self.waiting()), None)

    def card(self, item_id: str) -> Card:
        self._require(item_id)
        runs = self.match.baseline, self.match.candidate
        first, second = (run.items[item_id] for run in runs)
        shared = [
            index for index in range(len(first.samples)) if first.replied(index) and second.replied(index)
        ]
        index = shared[self._draw("sample", item_id) % len(shared)] if shared else 0
        outputs = [run.output(item_id, index) or "" for run in runs]
        left, right = reversed(outputs) if self._candidate_is_left(item_id) else outputs
        # Metadata may name a system or hold a judge's grade.
        return Card(runs[0].prompt(item_id).item.model_copy(update={"metadata": {}}), left, right)

    def label(self, item_id: str, choice: Choice, rater: str, random: bool = True) -> Label:
        """A choice between a card's sides, as a preference between the systems."""
        self._require(item_id)
        value = 0.5 if choice == "tie" else float((choice == "left") == self._candidate_is_left(item_id))
        return Label(item=item_id, rater=rater, value=value, random=random)

    def answer(self, item_id: str, choice: Choice, rater: str, random: bool = True) -> None:
        self.keep([self.label(item_id, choice, rater, random)])

    def undo(self, rater: str) -> str | None:
        """Take back a rater's last label from this queue, and say which item it was for."""
        given = [label for label in self._store.current() if label.rater == rater and label.random]
        self.keep([Label(item=label.item, rater=rater) for label in given[-1:]])
        return given[-1].item if given else None

    def keep(self, labels: list[Label]) -> None:
        self.logs.prepare()
        self._store.add(labels)

    def _require(self, item_id: str) -> None:
        if item_id not in self._kinds:
            raise InputError(
                f'"{item_id}" is not among the items to label. Leave the ids as they were given.'
            )

    def _candidate_is_left(self, item_id: str) -> bool:
        return self._draw("side", item_id) % 2 == 1

    def _draw(self, purpose: str, item_id: str) -> int:
        return int(digest([self.key, purpose, item_id]), 16)


def queue_key(baseline: str, candidate: str) -> str:
    """Names the draw for two runs. It starts with a letter, so that no spreadsheet takes it for a number."""
    return f"s{digest([baseline, candidate], 10)}"


def default_rater() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "human"


def settle(entry_id: str, **options: Unpack[Options]) -> Comparison:
    """Decide a recorded verdict again, by the same rule, with the labels given since."""
    logs = Logs(options.get("logs"))
    entry = logs.ledger.find(entry_id)
    rule = cast(Options, recorded_comparison(entry).rule.model_dump())
    return conclude(Context(rule | options), RunPair.of(logs, entry, as_recorded=False))
