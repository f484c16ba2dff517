"""What one run scored, and what it took."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from harness.analysis.cells import item_cells
from harness.analysis.corpus.base import interval_of
from harness.analysis.corpus.choosing import corpus_of, metric_for
from harness.analysis.doubts import notes_on_doubt
from harness.analysis.metrics import Bounds, Metric, average, cell, clusters_in, extremes
from harness.analysis.result import Frozen, Result, rescale
from harness.analysis.sequential import DispatchOrder, reach
from harness.analysis.spending import Spending, spending, spending_of_judges
from harness.analysis.units import Units, count
from harness.errors import InputError
from harness.models.prices import Price, addressed
from harness.records import digest
from harness.stats import Estimate
from harness.store import arrays
from harness.store.arrays import Samples, item_kinds, status_counts
from harness.store.measures import MeasureKey
from harness.store.packed import rows_where
from harness.store.runs import Run
from harness.store.summaries import OK, PAIRWISE, RUBRIC, RULE, STOPS


class Judged(Frozen):
    """The last pairwise judging of a run. `judged` and `total` count pairs of samples."""

    judge: str
    against: str
    judged: int
    total: int
    failures: dict[str, int]
    """The judge's calls that gave no pick, by status."""
    errors: dict[str, str]
    """The first of each status."""


class RunSummary(Result):
    """`scored` and `total` count samples. Each metric's `n` counts items."""

    id: str
    name: str
    task: str
    log: str
    created: str
    items: int
    scored: int
    total: int
    metrics: dict[str, Estimate]
    bounds: tuple[float, float] | None
    graded_by: list[str]
    failures: dict[str, int]
    """Samples without a score, by status."""
    first_error: str | None
    stops: dict[str, int]
    """Replies that were cut off ("length"), refused or empty. They are graded like any other."""
    spending: Spending
    judge_spending: Spending | None
    failure_rate_below: float | None
    """When every item passed: the upper limit of the failure rate, for items like these only."""
    simulated: bool
    isolation: str | None
    notes: list[str]
    skipped: int | None = None
    """Items never dispatched, which no other figure counts. None unless the run could stop early."""
    measures: dict[str, Estimate | None] = {}
    """The mean of each measure, the primary first. For the scorers bleu and chrf it is the corpus's score."""
    measure_bounds: dict[str, tuple[float, float] | None] = {}
    doubtful: int = 0
    """Scores that their rule could not be sure of."""
    metric: str = "mean"
    """The key in `metrics` of the run's main figure."""
    signatures: dict[str, str] = {}
    """For each metric that is no plain mean: its groups, its classes, or sacrebleu's signature."""
    shots: int = 0
    """The examples that were shown before each question."""
    commit: str | None = None
    """Of the project when the run was begun. It ends in "-dirty" if there were uncommitted changes."""
    model: str | None = None
    settings: dict[str, Any] = {}
    prompt: str | None = None
    """A short hash of the prompt and the system prompt, if there is either."""
    code: str | None = None
    """A short hash of the source, if the system is a function."""
    scale: tuple[float, float] | None = None
    """The lowest and highest grade of the rubric that graded every item. Scores hold them as 0 and 1."""
    judged: Judged | None = None
    """Set where one run is shown on its own."""

    def bounds_of(self, metric: str) -> Bounds | None:
        return Metric.parse(metric).bounds(self.bounds)

    @property
    def failed(self) -> str:
        """The failures in words."""
        kinds = ", ".join(f"{number:,} {status}" for status, number in self.failures.items())
        return kinds + (f". The first: {self.first_error}" if self.first_error else "")

    @property
    def is_ungraded(self) -> bool:
        """Whether its replies have no grade of their own, like those that a pairwise judge compares."""
        return self.graded_by == ["pairwise"] and not any(self.measures.values())

    @property
    def on_scale(self) -> str:
        """A rubric's mean as its judge gave the grades, since a percentage would read as a pass rate."""
        if not (self.scale and self.metric == "mean" and (mean := self.metrics.get("mean"))):
            return ""
        low, high = self.scale
        return (
            f"{Units(percent=False, decimals=2).score(rescale(mean, high - low, low))} on {low:g} to {high:g}"
        )

    @property
    def headline(self) -> str:
        """The main figure with its interval, and with its metric if that is not the mean."""
        if (found := self.metrics.get(self.metric)) is None:
            return ""
        if self.on_scale:
            return self.on_scale
        name = "" if self.metric == "mean" else f"{self.metric} "
        return name + Units.of(self.bounds_of(self.metric)).score(found)


class _Wholes:
    """A run's figures on the metrics that are no plain mean, with what is to be said of them."""

    def __init__(self, run: Run, level: float) -> None:
        self._run, self._level = run, level
        self.signatures: dict[str, str] = {}
        self.notes: list[str] = []

    def estimate(self, metric: Metric, *, was_asked: bool) -> Estimate | None:
        """A metric that only a scorer brought must not keep the run from being listed."""
        run, bounds = self._run, extremes([self._run])
        try:
            corpus = corpus_of(metric, [run])
        except InputError as error:
            if was_asked:
                raise
            self.notes.append(str(error))
            return None
        assert corpus
        every = {id: corpus.cell(0, id) or cell(run, id, metric, bounds) for id in run.items}
        if not (scored := {id: each for id, each in every.items() if each.value is not None}):
            return None
        self.signatures[metric.name] = corpus.signature(list(scored))
        self.notes += filter(None, [corpus.remark(0)])
        clusters = clusters_in(run, run.items.ids.rows_of(list(scored)))
        return interval_of(corpus.figure(0, scored), metric.bounds(run.bounds()), clusters, self._level)


def summarise(
    run: Run, metrics: Sequence[Metric] = (), level: float = 0.95, prices: Mapping[str, Price] | None = None
) -> RunSummary:
    """The last of `metrics` is the one that was asked for."""
    header, asked, samples = run.header, reach(run), Samples.of(run.items)
    statuses = status_counts(run, asked)
    estimates = {m.name: e for m in (Metric(), *metrics) if m.is_mean and (e := estimate(run, m, level))}
    wanted, wholes = metrics[-1] if metrics else Metric(), _Wholes(run, level)
    main = metric_for(wanted.name, [run])
    own = {name: metric_for("mean", [run], [key]) for name, key in run.measures.items()}
    for metric in dict.fromkeys(m for m in (main, *own.values()) if not m.is_mean):
        if found := wholes.estimate(metric, was_asked=metric == wanted):
            estimates[metric.name] = found
    codes, first, counts = np.unique(samples["stop"][samples.replied], return_index=True, return_counts=True)
    stops = {STOPS[codes[n]]: int(counts[n]) for n in np.argsort(first) if STOPS[codes[n]] != "end"}
    mean = estimates.get("mean")
    flawless = mean and header.bounds == (0, 1) and mean.value == 1 and statuses["ok"] == statuses.total()
    judged = ["pairwise"] * (PAIRWISE in item_kinds(run))
    doubted = run.items.ids.named(samples.item[samples.grade("doubtful", None)])
    measures = run.measures
    system = header.system.definition
    code = system["model"].get("source") if isinstance(system.get("model"), dict) else None
    prompts = [system.get("prompt"), system.get("system_prompt")]
    return RunSummary(
        id=run.id,
        name=run.name,
        task=header.task.name,
        log=str(run.path),
        created=header.created,
        items=asked,
        scored=statuses["ok"],
        total=statuses.total(),
        metrics=estimates,
        bounds=header.bounds,
        graded_by=[source.name for source in (*header.scorers, header.judge) if source] + judged,
        failures={name: count for name, count in statuses.items() if name != "ok"},
        first_error=_first_error(run),
        stops=stops,
        spending=spending(run.tally, header.system, prices),
        judge_spending=spending_of_judges(run, prices),
        failure_rate_below=1 - mean.low if mean and flawless and not main.reads_replies else None,
        simulated=any(
            s and s.simulated
            for s in (
                header.system,
                header.judge,
                header.recheck,
                *(m.grader for m in header.measures.values()),
            )
        ),
        isolation=header.isolation,
        notes=[
            *header.notes,
            *header.notes_on_unsent,
            *wholes.notes,
            *notes_on_doubt(run, [] if main.reads_replies else doubted),
            *_unmeasured(run),
        ],
        skipped=len(run.items) - asked if header.sequential else None,
        measures={
            name: estimate(run, Metric(), level, key)
            if key and own[name].is_mean
            else estimates.get(own[name].name)
            for name, key in measures.items()
        },
        measure_bounds={name: run.bounds(key) for name, key in measures.items()},
        doubtful=len(doubted),
        metric=main.name,
        signatures=wholes.signatures,
        shots=system.get("shots", 0),
        commit=header.commit,
        model=", ".join(addressed(header.system)) or None,
        settings=system.get("settings") or {},
        prompt=digest(prompts, 6) if any(prompts) else None,
        code=code and code[:6],
        scale=header.judge.definition.get("scale") if header.judge and not header.scorers else None,
    ).kept_in(run.path.parent.parent)


def _unmeasured(run: Run) -> Iterator[str]:
    """For each measure but the primary, the replies that it has no value for."""
    samples = Samples.of(run.items)
    for name, key in ((name, key) for name, key in run.measures.items() if key):
        lacking = np.flatnonzero(
            samples.replied & (item_kinds(run, key)[samples.item] >= 0) & np.isnan(samples.scores(key))
        )
        if len(lacking):
            id = run.items.ids.names[samples.item[lacking[0]]]
            failed = run.grade(id, int(samples.index[lacking[0]]), key)
            cause = failed.error if failed else "the grader gave no value for it"
            yield f'{name} has no score for {count(len(lacking), "sample")}. The first: item "{id}": {cause}'


def _first_error(run: Run) -> str | None:
    samples = Samples.of(run.items)
    for place in np.flatnonzero(arrays.statuses(run.items) > OK)[:1]:
        id, index = run.items.ids.names[samples.item[place]], int(samples.index[place])
        failed = run.grade(id, index) or run.sample(id, index)
        return f'item "{id}": {failed.error if failed else None}'
    return None


def estimate(
    run: Run, metric: Metric, level: float = 0.95, measure: MeasureKey | None = None
) -> Estimate | None:
    """A run's score over the items that have one."""
    every, ids = item_cells(run, metric, extremes([run], [measure]), False, measure), run.items.ids
    graded = np.isin(item_kinds(run, measure), (RULE, RUBRIC))
    if not (run.header.sequential and graded.any()):
        rows = rows_where(graded & every.has_value)
        return average(every["value"][rows], run.bounds(measure), clusters_in(run, rows), level)
    order = DispatchOrder({id: run.items[id].cluster for id in ids.named(rows_where(graded))})
    whole = order.whole(ids.named(rows_where(graded[: reach(run)])))
    values = {id: value for id in whole if (value := every.at(ids.rows[id]).value) is not None}
    return order.mean(values, run.bounds(measure), level)
