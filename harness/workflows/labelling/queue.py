"""Blind labels on randomly drawn items: preferences for a verdict, or grades for one run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from harness.analysis.checks.base import Setting
from harness.analysis.compare.correction import labels_wanted
from harness.analysis.compare.findings import labels_settle
from harness.analysis.compare.result import LABELS_NEEDED, Rule
from harness.analysis.pairs import Pairing, RunPair, pair_up
from harness.errors import InputError
from harness.records import Kind, Label, digest, now
from harness.store.binding import BoundLabels, LabelFinder
from harness.store.criteria import criteria_of, with_scale
from harness.store.draws import Draw, reply_pairs
from harness.store.folder import Logs
from harness.store.grades import drawn_for_other_runs
from harness.store.ledger import Entry
from harness.store.overlap import read_overlap, write_overlap
from harness.store.runs import Run
from harness.store.summaries import KINDS
from harness.workflows.entries import recorded_comparison
from harness.workflows.labelling.cards import Card, card_for
from harness.workflows.labelling.raters import QueuePart, interleave, own_order, shared_items
from harness.workflows.verdicts import recorded_runs

Choice = Literal["left", "right", "tie", "pass", "fail"]


class Queue:
    """The judged items of a verdict or of one run, in a random order that is the same at every sitting."""

    def __init__(self, logs: Logs, subject: Entry | Run) -> None:
        self.logs = logs
        self.pair: RunPair | None = None
        """None for one run."""
        self.runs: Sequence[Run]
        if isinstance(subject, Run):
            self.runs, self.criteria = [subject], criteria_of(subject)
            kinds, drawable = _items_of_run(subject)
        else:
            self.pair = recorded_runs(logs, subject, as_recorded=False)
            self.runs, self.criteria = self.pair.both, []
            self._rule = recorded_comparison(subject).rule
            kinds, drawable = _items_of_verdict(self.pair, subject)
        self._given = self.pair.given_labels if self.pair else ()
        self._store = logs.labels(*(run.id for run in self.runs))
        self._finder = LabelFinder(logs, self.runs, self._given)
        self.draw = Draw(self.runs, drawable)
        self._kinds = {id: kinds[id] for id in sorted(kinds, key=lambda id: self.draw.number("order", id))}
        self._held: dict[str, str] = {}
        """The item that each rater was last handed."""
        self._read: tuple[object, BoundLabels] | None = None

    def _found(self) -> BoundLabels:
        """The labels are read again only when a file has changed."""
        paths = filter(Path.exists, (*self.paths, self.logs.draw_path("any").parent))
        stamp = [(path, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths]
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, self._finder.find()
        return self._read[1]

    @property
    def labels(self) -> list[Label]:
        """Each rater's current ones: those for the whole, and then those for criteria."""
        found = self._found()
        return [*found.labels, *found.criteria]

    @property
    def paths(self) -> list[Path]:
        """The files that it may read or write besides the runs."""
        own = self._store.path, self.logs.draw_path("any"), self._overlap_path
        return [*own, *self.logs.label_paths(), *self.logs.grade_paths(), *(f.path for f in self._given)]

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._kinds

    @property
    def size(self) -> int:
        return len(self._kinds)

    @property
    def needed(self) -> int:
        """The labels that would correct the verdict, those already given among them."""
        usual = sum(min(size, LABELS_NEEDED) for size in Counter(self._kinds.values()).values())
        found = self._found()
        first, _ = self._by_need(found, self._kinds)
        return max(usual, len(self._raters(found)) + len(first)) if first else usual

    @property
    def overlap(self) -> float:
        """The share of the items that every rater gets. It is kept with the labels, so it holds for the team."""
        return read_overlap(self._overlap_path)

    @property
    def shared(self) -> Sequence[str]:
        return shared_items(list(self._kinds), self.overlap)

    def set_overlap(self, share: float) -> None:
        write_overlap(self.logs, self._overlap_path, share)

    @property
    def _overlap_path(self) -> Path:
        return self.logs.overlap_path(*(run.id for run in self.runs))

    def labelled(self, rater: str | None = None) -> set[str]:
        """The items that have a label which may correct the estimate: anyone's, or that rater's."""
        return {id for id, raters in self._raters(self._found()).items() if rater in (None, *raters)}

    def _raters(self, found: BoundLabels) -> dict[str, set[str]]:
        """Of each labelled item. In a verdict, a grade counts once both replies have one."""
        given: dict[str, list[Label]] = defaultdict(list)
        for label in found.labels:
            if label.random and label.item in self._kinds:
                given[label.item].append(label)
        return {
            id: {label.rater for label in labels}
            for id, labels in given.items()
            if None in (graded := {label.run for label in labels}) or len(graded) == len(self.runs)
        }

    def is_settled(self) -> bool:
        """Whether the labels so far name a winner, so that a rater may stop. It does not say which."""
        if self.pair is None:
            return False
        pairing = Pairing(replace(self.pair, labels=self._found()), self._rule)
        pairs = pairing.pairs()
        pairs = pairs.where(pairs.are(*set(self._kinds.values())))
        return labels_settle(pairs, Setting(pairing, ("baseline", "candidate"), self._rule))

    def waiting(self, rater: str | None = None, part: QueuePart | None = None) -> list[str]:
        """The items still to label, those that the verdict lacks first.

        A rater gets an order of their own, with the shared items among them even if others have labelled those.
        """
        found, order = self._found(), list(self._kinds)
        raters = self._raters(found)
        if rater is not None:
            shared = self.shared
            given = {id for id in raters if rater in raters[id]}
            own = own_order(order[len(shared) :], rater, part or QueuePart())
            held = {id for other, id in self._held.items() if other != rater}
            own = sorted((id for id in own if id in given or id not in raters), key=held.__contains__)
            order = interleave(shared, own, given, self.overlap)
        else:
            order = [id for id in order if id not in raters]
        unlabelled = [id for id in order if id not in raters]
        if self.pair is None:
            # Grades correct a verdict only on the items where both systems have one.
            elsewhere = drawn_for_other_runs(self.logs, self.draw)
            taken = set(self._held.values()) - {self._held.get(rater or "")}
            unlabelled.sort(key=lambda id: id not in elsewhere or id in taken)
        first, later = self._by_need(found, unlabelled)
        by_need = iter(first + later)
        return [id if id in raters else next(by_need) for id in order]

    def _by_need(self, found: BoundLabels, order: Iterable[str]) -> tuple[list[str], list[str]]:
        """The unlabelled items that the correction lacks, and those that would only narrow it.

        Each kind of item is corrected on its own, and within a kind each stratum. Strata fill at one rate.
        """
        done = self._raters(found)
        strata = {id: (kind, found.stratum(id)) for id, kind in self._kinds.items()}
        sizes, totals = Counter(strata.values()), Counter(self._kinds.values())
        given, in_kind = Counter(strata[id] for id in done), Counter(self._kinds[id] for id in done)
        place = {}
        for id in (id for id in order if id not in done):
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
        return first, later

    def next(self, rater: str | None = None, part: QueuePart | None = None) -> Card | None:
        """While a rater holds a card that is not shared, the others get it only when nothing else is left."""
        id = next(iter(self.waiting(rater, part)), None)
        if rater is not None and id is not None:
            self._held[rater] = id
        return None if id is None else self.card(id)

    def card(self, item_id: str) -> Card:
        self._require(item_id)
        runs = self.runs[::-1] if self._candidate_is_left(item_id) else self.runs
        return card_for(runs, item_id, self.draw.sample(item_id) or 0)

    def label(self, item_id: str, choice: Choice, rater: str, note: str | None = None) -> Label:
        """A choice between a card's sides as a preference between the systems, or one run's pass or fail."""
        self._require(item_id)
        if (choice in ("pass", "fail")) != (self.pair is None):
            offered = "left, right or tie" if self.pair else "pass or fail"
            raise InputError(f'"{choice}" is not on offer. Give {offered}.')
        if self.pair is None:
            return self.grade(item_id, float(choice == "pass"), rater, note=note)
        value = 0.5 if choice == "tie" else float((choice == "left") == self._candidate_is_left(item_id))
        return Label(
            item=item_id,
            rater=rater,
            value=value,
            note=note or None,
            shown_first="candidate" if self._candidate_is_left(item_id) else "baseline",
        )

    def grade(
        self, item_id: str, value: float, rater: str, measure: str | None = None, note: str | None = None
    ) -> Label:
        """A grade from 0 to 1 for one run's reply: on a criterion, or as a whole."""
        self._require(item_id)
        if self.pair:
            raise InputError("A verdict's queue takes preferences. To grade replies, label one of its runs.")
        label = Label(
            item=item_id, rater=rater, run=self.runs[0].id, value=value, measure=measure, note=note or None
        )
        return with_scale(label, self.runs)

    def last(self, rater: str) -> list[Label]:
        """A rater's last label from this queue, and then those that they gave to that reply's criteria."""
        own = [
            label
            for label in self.labels
            if label.rater == rater and label.random and label.replies and label.item in self._kinds
            if bool(label.run) == (self.pair is None)
        ]
        item = max(own, key=lambda label: label.created).item if own else None
        return [label for label in own if label.item == item]

    def take_back(self, labels: Iterable[Label]) -> None:
        self.keep([], instead_of=labels)

    def keep(self, labels: Sequence[Label], instead_of: Iterable[Label] = ()) -> None:
        """Store labels with the hashes of what was shown, and the record of the draw that they name."""
        self.logs.prepare()
        # Another label for an item that has one does not add to the sample, so it joins that label's batch.
        batches = {(x.item, x.run): x.batch for x in reversed(self._found().labels) if x.random}
        new = digest(now())
        labels = [
            *(x.model_copy(update={"value": None, "note": None, "created": now()}) for x in instead_of),
            *(
                self.draw.bind(x.model_copy(update={"batch": batches.get((x.item, x.run), new)}))
                for x in labels
            ),
        ]
        if any(label.random for label in labels):
            self.draw.save(self.logs.draw_path(self.draw.id))
        self._store.add(labels, lambda: self.labels)

    def _require(self, item_id: str) -> None:
        if item_id not in self._kinds:
            raise InputError(
                f'"{item_id}" is not among the items to label. Leave the ids as they were given.'
            )

    def _candidate_is_left(self, item_id: str) -> bool:
        return self.draw.number("side", item_id) % 2 == 1


def _items_of_verdict(runs: RunPair, entry: Entry) -> tuple[dict[str, Kind], list[str]]:
    """Those to label, and those that the draw speaks for. Items graded by rule count only if all are."""
    every = pair_up(runs, Rule())
    replied = every.where(every.among([id for id in every.ids if any(reply_pairs(runs.both, id))]))
    pairs = replied.scored.where(~replied.scored.are("rule")) or replied.scored
    if not pairs:
        raise InputError(
            f"Entry {entry.id} has no graded pair of replies to label. It needs runs with outputs."
        )
    kinds = {id: KINDS[kind] for id, kind in zip(pairs.ids, pairs.kind.data, strict=True)}
    return kinds, replied.where(replied.are(*pairs.kinds)).ids


def _items_of_run(run: Run) -> tuple[dict[str, Kind], list[str]]:
    replied = {id: item.kind for id, item in run.items.items() if any(reply_pairs([run], id))}
    if not replied:
        raise InputError(f"Run {run.id} has no reply to label. It needs outputs, not only scores.")
    judged: dict[str, Kind] = {id: kind for id, kind in replied.items() if kind != "rule"}
    kinds = judged or replied
    return kinds, list(kinds)
