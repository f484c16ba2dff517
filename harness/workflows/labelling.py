"""Blind labels on randomly drawn items."""

import getpass
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from harness.analysis.checks.base import Setting
from harness.analysis.compare.correction import labels_wanted
from harness.analysis.compare.findings import labels_settle
from harness.analysis.compare.result import LABELS_NEEDED, Rule
from harness.analysis.pairs import Pairing, pair_up
from harness.errors import InputError
from harness.records import Item, Label, Message, Sample, digest, now
from harness.store.binding import BoundLabels, LabelFinder
from harness.store.draws import Draw, reply_pairs
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.turns import Opening, last_calls, steps
from harness.workflows.entries import recorded_comparison
from harness.workflows.verdicts import recorded_runs

Choice = Literal["left", "right", "tie"]


@dataclass(frozen=True)
class Card:
    """What a rater sees: no names, no grades, and the sides shuffled."""

    item: Item
    left: str
    right: str


def _as_shown(item: Item, sample: Sample | None) -> str:
    """A reply with the turns and tool calls that led to it, which a judge sees too."""
    if sample is None or sample.status != "ok":
        return ""
    opening = Opening.of(item.chat)
    last = Message(role="assistant", content=sample.output or "", tool_calls=last_calls(sample, opening))
    earlier = steps(sample, opening)
    return "\n\n".join(f"{turn.role}: {turn.text}" for turn in (*earlier, last)) if earlier else last.text


class Queue:
    """A verdict's judged items in a random order, which is the same for every rater and every sitting."""

    def __init__(self, logs: Logs, entry: Entry) -> None:
        self.logs = logs
        self.runs = runs = recorded_runs(logs, entry, as_recorded=False)
        self._rule = recorded_comparison(entry).rule
        self._store = logs.labels(runs.baseline.id, runs.candidate.id)
        self._finder = LabelFinder(logs, runs.both, runs.given_labels)
        replied = [pair for pair in pair_up(runs, Rule()) if any(reply_pairs(runs.both, pair.id))]
        graded = [pair for pair in replied if pair.difference is not None]
        pairs = [pair for pair in graded if pair.kind != "rule"] or graded
        if not pairs:
            raise InputError(
                f"Entry {entry.id} has no graded pair of replies to label. It needs runs with outputs."
            )
        kinds = {pair.kind for pair in pairs}
        self.draw = Draw(runs.both, [pair.id for pair in replied if pair.kind in kinds])
        self._kinds = {
            p.id: p.kind for p in sorted(pairs, key=lambda pair: self.draw.number("order", pair.id))
        }

    @property
    def needed(self) -> int:
        """The labels that would correct the verdict, those already given among them."""
        usual = sum(min(size, LABELS_NEEDED) for size in Counter(self._kinds.values()).values())
        done, first, _ = self._sorted()
        return max(usual, len(done) + len(first)) if first else usual

    def labelled(self) -> set[str]:
        """The items that have a label which may correct the estimate."""
        return self._labelled(self._finder.find())

    def _labelled(self, found: BoundLabels) -> set[str]:
        return {label.item for label in found.labels if label.random and label.item in self._kinds}

    def is_settled(self) -> bool:
        """Whether the labels so far name a winner, so that a rater may stop. It does not say which."""
        pairing = Pairing(replace(self.runs, labels=self._finder.find()), self._rule)
        kinds = set(self._kinds.values())
        pairs = [pair for pair in pairing.pairs() if pair.kind in kinds]
        return labels_settle(pairs, Setting(pairing, ("baseline", "candidate"), self._rule))

    def waiting(self) -> list[str]:
        """The items still to label, those that the verdict lacks first."""
        _, first, later = self._sorted()
        return first + later

    def _sorted(self) -> tuple[set[str], list[str], list[str]]:
        """The items that are labelled, that the correction lacks, and that would only narrow it.

        Each kind of item is corrected on its own, and within a kind each stratum. Strata fill at one rate.
        """
        done = self._labelled(found := self._finder.find())
        strata = {id: (kind, found.stratum(id)) for id, kind in self._kinds.items()}
        sizes, totals = Counter(strata.values()), Counter(self._kinds.values())
        given, in_kind = Counter(strata[id] for id in done), Counter(self._kinds[id] for id in done)
        place = {}
        for id in (id for id in self._kinds if id not in done):
            given[strata[id]] += 1
            place[id] = given[strata[id]]
        first: list[str] = []
        later: list[str] = []
        for id in (
            sorted(place, key=lambda id: place[id] / sizes[strata[id]]) if len(sizes) > len(totals) else place
        ):
            in_kind[kind := self._kinds[id]] += 1
            lacking = in_kind[kind] <= LABELS_NEEDED or place[id] <= labels_wanted(
                sizes[strata[id]], totals[kind]
            )
            (first if lacking else later).append(id)
        return done, first, later

    def next(self) -> Card | None:
        return next(map(self.card, self.waiting()), None)

    def card(self, item_id: str) -> Card:
        self._require(item_id)
        runs, index = self.runs.both, self.draw.sample(item_id) or 0
        item = runs[0].prompt(item_id).item
        outputs = [_as_shown(item, run.sample(item_id, index)) for run in runs]
        left, right = reversed(outputs) if self._candidate_is_left(item_id) else outputs
        # Metadata may name a system or hold a judge's grade.
        return Card(item.model_copy(update={"metadata": {}}), left, right)

    def label(self, item_id: str, choice: Choice, rater: str, random: bool = True) -> Label:
        """A choice between a card's sides, as a preference between the systems."""
        self._require(item_id)
        value = 0.5 if choice == "tie" else float((choice == "left") == self._candidate_is_left(item_id))
        return Label(item=item_id, rater=rater, value=value, random=random)

    def answer(self, item_id: str, choice: Choice, rater: str, random: bool = True) -> None:
        self.keep([self.label(item_id, choice, rater, random)])

    def undo(self, rater: str) -> str | None:
        """Take back a rater's last label from this queue, and say which item it was for."""
        labels = self._finder.find().labels
        given = [x for x in labels if x.rater == rater and x.random and x.replies and x.item in self._kinds]
        self.keep([label.model_copy(update={"value": None, "created": now()}) for label in given[-1:]])
        return given[-1].item if given else None

    def keep(self, labels: list[Label]) -> None:
        """Store labels with the hashes of what was shown, and the record of the draw that they name."""
        self.logs.prepare()
        batch = {"batch": digest(now())}
        labels = [
            label if label.replies else self.draw.bind(label.model_copy(update=batch)) for label in labels
        ]
        if any(label.random for label in labels):
            self.draw.save(self.logs.draw_path(self.draw.id))
        self._store.add(labels, lambda: self._finder.find().labels)

    def _require(self, item_id: str) -> None:
        if item_id not in self._kinds:
            raise InputError(
                f'"{item_id}" is not among the items to label. Leave the ids as they were given.'
            )

    def _candidate_is_left(self, item_id: str) -> bool:
        return self.draw.number("side", item_id) % 2 == 1


def default_rater() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "human"
