"""`bleu` and `chrf` of a whole corpus. They are computed from the replies, so no scorer's grade counts."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from harness.analysis.corpus.base import Cells, Corpus, no_target, once, require_replies
from harness.analysis.metrics import Case, Cell, Metric, typical_length
from harness.errors import InputError
from harness.records import Item, Sample
from harness.scorers.translation import BOUNDS, LONGEST, OVERLAPS, options_in, overlap
from harness.stats.corpus import CorpusStatistic, OfTotals
from harness.store.logged_items import targets_of
from harness.store.runs import Run


class Translation(Corpus):
    def __init__(self, metric: Metric, runs: Sequence[Run], fill: bool) -> None:
        super().__init__(metric, runs, fill)
        self._references = self.by_item(_references)
        if lacking := self.first_lacking(self._references[0]):
            raise no_target(lacking[0], metric)
        texts = (text for own in self._references[0].values() for text in own or ())
        self._overlap = overlap(metric.kind, options_in(metric.name), texts)
        for run in runs:
            require_replies(run, metric)
        self._counts = [once(run, self._overlap, partial(self._count, side)) for side, run in enumerate(runs)]

    def _count(self, side: int, run: Run) -> dict[str, dict[int, list[int]]]:
        found: dict[str, dict[int, list[int]]] = {id: {} for id in run.items}
        for sample in run.records(Sample):
            if len(sample.output or "") > LONGEST:
                self._require_failed(run, sample)
            elif sample.status == "ok" and run.items[sample.item].replied(sample.sample):
                found[sample.item][sample.sample] = self._against(side, sample.item, sample.output or "")
        return found

    def _require_failed(self, run: Run, sample: Sample) -> None:
        """A reply that is too long to count is left out only where the scorer has shown it as a failure."""
        if not any(scorer.definition.get("builtin") in OVERLAPS for scorer in run.header.scorers):
            raise InputError(
                f'{run.name}\'s reply to item "{sample.item}" has over {LONGEST:,} characters, which '
                f"{self.metric.kind} does not read. Use --scorer {self.metric.kind}, which counts it as a failure."
            )

    def _against(self, side: int, id: str, reply: str) -> list[int]:
        return self._overlap.counts(reply, self._references[side][id] or ())

    def cell(self, side: int, id: str) -> Cell:
        """Its sentence score, which serves to list the items."""
        run, scores = self.runs[side], list(map(self._overlap.of_sentence, self._replies(side, id)))
        total = run.expected(run.items[id]) if id in run.items else 1
        low = sum(scores) / total
        high = low + BOUNDS[1] * (1 - len(scores) / total)
        value = low if self.fill else fmean(scores) if scores else None
        return Cell(value, low, high, len(scores), total, typical_length(run.items[id]) if scores else None)

    def _replies(self, side: int, id: str) -> list[list[int]]:
        return list(self._counts[side].get(id, {}).values())

    def figure(self, side: int, cells: Cells, case: Case = "found") -> CorpusStatistic:
        rows, most = [], max(cell.total for cell in cells.values())
        for id, cell in cells.items():
            own = self._replies(side, id)
            if cell.scored < cell.total and (self.fill or case in ("low", "high")):
                own += [self._stand_in(side, id, case)] * (cell.total - cell.scored)
            # Every item weighs as if it had the same number of samples.
            rows.append(own[0] if most == 1 else np.sum(own, axis=0) * most / len(own))
        return OfTotals(np.array(rows, float), self._overlap.of_corpus)

    def _stand_in(self, side: int, id: str, case: Case) -> list[int]:
        """For a failed reply. At best it is the reference, and at worst as long as that with nothing in common."""
        reference = max(self._references[side][id] or (), key=len)
        if case != "low":
            return self._against(side, id, reference if case == "high" else "")
        return self._overlap.unmatched(self._against(side, id, reference))

    def signature(self, ids: Sequence[str]) -> str:
        return self._overlap.signature({len(self._references[0][id] or ()) for id in ids})

    def remark(self, side: int) -> str | None:
        replies = [counts for own in self._counts[side].values() for counts in own.values()]
        if self.metric.kind != "bleu" or not replies or any(counts[-1] for counts in replies):
            return None
        return f"No reply of {self.runs[side].name} has four words, so its BLEU is 0. chrf suits short texts."


def _references(item: Item[Any]) -> list[str] | None:
    return targets_of(item) or None
