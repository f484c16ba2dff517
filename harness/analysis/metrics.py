"""From an item's samples to one value for the item."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Literal, Self

import numpy as np

from harness import stats
from harness.errors import InputError
from harness.scorers import translation
from harness.stats import Estimate
from harness.stats.inputs import Labels, encode
from harness.store.arrays import Samples
from harness.store.measures import MeasureKey
from harness.store.packed import Floats, Ints, known_range
from harness.store.runs import Run
from harness.store.summaries import ItemSummary

Bounds = tuple[float, float]

Case = Literal["found", "low", "high", "wrong", "right"]
"""The scores as they are, with every failure at its worst or best, or with every doubtful one wrong or right."""

_OTHER_SPELLINGS = {"f1-macro": "macro-f1", "chrf++": "chrf:word_order=2"}


@dataclass(frozen=True)
class Metric:
    name: str = "mean"
    k: int = 1

    @classmethod
    def parse(cls, text: str | None) -> Self:
        kind, _, detail = (part.strip() for part in (text or "mean").partition(":"))
        if (kind := kind.lower().replace("_", "-")) == "macro" and detail:
            return cls(f"macro:{detail}")
        if kind in translation.OVERLAPS:
            return cls(translation.spelt(kind, translation.options_in(f"{kind}:{detail}")))
        name = kind if not detail else ""
        if name in _OTHER_SPELLINGS:
            return cls(_OTHER_SPELLINGS[name])
        if not (match := re.fullmatch(r"mean|macro-f1|pass[@^]([1-9]\d{0,5})", name)):
            raise InputError(
                f'unknown metric "{text}". Use mean, pass@K (any of K pass), pass^K (all K pass), '
                "macro:COLUMN (each of its values weighs equally), macro-f1, bleu or chrf."
            )
        return cls(name, int(match[1] or 1))

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def detail(self) -> str:
        """A macro average's column, or sacrebleu's options."""
        return self.name.partition(":")[2]

    @property
    def is_mean(self) -> bool:
        """Whether it is a plain mean of one value for each item, as pass@k is too."""
        return self.name.startswith(("mean", "pass"))

    @property
    def reads_replies(self) -> bool:
        """Whether it is computed from the replies, whatever their scores are."""
        return self.kind in translation.OVERLAPS

    def bounds(self, of_scores: Bounds | None) -> Bounds | None:
        return (
            translation.BOUNDS if self.reads_replies else (0.0, 1.0) if self.kind == "macro-f1" else of_scores
        )

    def require_mean(self, purpose: str) -> None:
        if not self.is_mean:
            raise InputError(
                f"{purpose} needs a plain mean over items, which {self.name} is not. Use --metric mean."
            )

    def require(self, samples: int, place: str) -> None:
        if self.k > samples:
            raise InputError(
                f"{self.name} needs {self.k} samples an item, but {place} has {samples}. "
                f"Use a smaller k, or run the task with --samples {self.k} or more."
            )

    def of(self, scores: Sequence[float]) -> float | None:
        if len(scores) < self.k:
            return None
        if not self.name.startswith("pass"):
            return math.fsum(scores) / len(scores)
        if odd := [score for score in scores if score not in (0, 1)]:
            raise InputError(f"{self.name} needs scores of 0 or 1, and one is {odd[0]:g}. Use --metric mean.")
        estimator = stats.pass_at_k if "@" in self.name else stats.pass_all_k
        return estimator(len(scores), int(sum(scores)), self.k)


@dataclass(frozen=True, slots=True)
class Cell:
    """One system's value on one item, and the range in which its failures leave it."""

    value: float | None
    low: float
    high: float
    scored: int
    total: int
    length: float | None = None
    doubtful: int = 0
    if_doubtful: tuple[float, float] | None = None
    """Its value if all of its doubtful samples are wrong, and if they are all right."""

    def under(self, case: Case) -> float:
        if case in ("low", "high"):
            return self.low if case == "low" else self.high
        return (
            self.if_doubtful[case == "right"] if self.if_doubtful and case != "found" else self.value or 0.0
        )


def cell(
    run: Run,
    id: str,
    metric: Metric,
    bounds: Bounds,
    failures_score_low: bool = False,
    measure: MeasureKey | None = None,
) -> Cell:
    item = run.items.get(id)
    if item is None:
        return lacking_cell(bounds, failures_score_low)
    total = run.expected(item)
    if item.count:
        metric.require(total, f'item "{id}" of {run.name}')
    grades = [sample.on(measure) for sample in item.samples if sample]
    scores = [grade.score for grade in grades if grade.score is not None]
    sure = [grade.score for grade in grades if grade.score is not None and not grade.doubtful]
    value, doubtful, if_doubtful = metric.of(scores), len(scores) - len(sure), None
    if doubtful and value is not None:
        wrong, right = (metric.of(sure + [end] * doubtful) or 0.0 for end in bounds)
        if_doubtful = wrong, right
    rest = typical_length(item), doubtful, if_doubtful
    if value is not None and len(scores) == total:
        return Cell(value, value, value, total, total, *rest)
    low, high = (metric.of(scores + [end] * (max(total, metric.k) - len(scores))) or 0.0 for end in bounds)
    return Cell(low if failures_score_low else value, low, high, len(scores), total, *rest)


def lacking_cell(bounds: Bounds, failures_score_low: bool) -> Cell:
    """For an item that a run does not have."""
    return Cell(bounds[0] if failures_score_low else None, *bounds, 0, 1)


def typical_length(item: ItemSummary) -> float | None:
    lengths = [
        s.judged_length for s in item.samples if s and s.status == "ok" and s.judged_length is not None
    ]
    return sum(lengths) / len(lengths) if lengths else None


def declared_bounds(runs: Iterable[Run], measures: Iterable[MeasureKey | None] = ()) -> Bounds | None:
    """Of the primary measure, unless another is given for each run."""
    ranges = [run.bounds(measure) for run, measure in zip(runs, chain(measures, repeat(None)), strict=False)]
    known = [bounds for bounds in ranges if bounds]
    return (min(b[0] for b in known), max(b[1] for b in known)) if known == ranges else None


def extremes(runs: Sequence[Run], measures: Sequence[MeasureKey | None] = ()) -> Bounds:
    """The worst and best that a score can be: its declared bounds, or else the range seen."""
    if bounds := declared_bounds(runs, measures):
        return bounds
    keys = chain(measures, repeat(None))
    return known_range(Samples.of(run.items).scores(key) for run, key in zip(runs, keys, strict=False))


def clusters_of(ids: Sequence[str], clusters: Sequence[str | None]) -> list[str] | None:
    """Cluster names for the statistics, an item without one being its own. None if no item has any."""
    if not any(clusters):
        return None
    return [
        f"cluster {cluster}" if cluster else f"item {id}" for id, cluster in zip(ids, clusters, strict=True)
    ]


def cluster_codes(clusters: Ints, rows: Ints) -> Ints | None:
    """The same in numbers, from each item's place among the clusters (or -1) and a number of its own."""
    return np.where(clusters < 0, -1 - rows, clusters) if clusters.max(initial=-1) >= 0 else None


def clusters_in(run: Run, rows: Ints) -> Ints | None:
    """Of the items in these rows of a run."""
    return cluster_codes(run.items.rows.column("cluster", rows), rows) if run.items.clusters else None


def average(
    values: Sequence[float] | Floats, bounds: Bounds | None, clusters: Labels | None, level: float
) -> Estimate | None:
    """None where there is too little to give any interval."""
    if len(values) < (1 if bounds else 2):
        return None
    if not bounds and clusters is not None and not encode(clusters, "clusters")[0].any():
        return None
    return stats.mean(values, bounds, clusters, level=level)
