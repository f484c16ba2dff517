"""What replies took: money, time, tokens and characters, in all and for each sample."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from harness.analysis.metrics import average, clusters_in
from harness.analysis.result import Frozen
from harness.models.prices import Price, cost_of, cost_of_parts
from harness.records import Sample, Source
from harness.stats import Estimate
from harness.store.arrays import Samples
from harness.store.packed import Floats, Ints, rows_where, take
from harness.store.runs import Run
from harness.store.tally import Tally


class Spending(Frozen):
    """Replies and their tokens, whether made now or taken from the cache. None is unknown, not zero."""

    calls: int
    cached: int
    input_tokens: int | None
    output_tokens: int | None
    mean_seconds: float | None
    cost: float | None
    replies: int | None = None
    """Fewer than `calls` if a reply took several. `mean_seconds` is for one reply."""


def spending(tally: Tally, source: Source, prices: Mapping[str, Price] | None = None) -> Spending:
    cost = _total_cost(tally, source, prices or {}) if tally.calls else None
    return _counted(tally, cost)


def _counted(tally: Tally, cost: float | None) -> Spending:
    known = tally.calls > 0 and not tally.without_usage
    return Spending(
        calls=tally.calls,
        cached=tally.cached,
        input_tokens=tally.input_tokens if known else None,
        output_tokens=tally.output_tokens if known else None,
        mean_seconds=tally.seconds / tally.timed if tally.timed else None,
        cost=cost,
        replies=tally.replies,
    )


def spending_of_judges(run: Run, prices: Mapping[str, Price] | None = None) -> Spending | None:
    """Of all the judges of a run's measures, each at its own price. None if it has no judge."""
    header = run.header
    judges = [(run.judge_tally, judge)] if (judge := header.judge or header.recheck) else []
    judges += [
        (run.measure_tallies[name], each.grader)
        for name, each in header.measures.items()
        if each.kind == "rubric"
    ]
    if not judges:
        return None
    # One that calls no model has no tokens, which must not make the others' unknown.
    judges = [(t, j) for t, j in judges if t.input_tokens or (j.models and not j.simulated)] or judges
    costs = [_total_cost(tally, judge, prices or {}) for tally, judge in judges if tally.calls]
    known = [cost for cost in costs if cost is not None]
    total = sum((tally for tally, _ in judges), Tally())
    return _counted(total, math.fsum(known) if known and known == costs else None)


def _costs(tally: Tally, source: Source, prices: Mapping[str, Price], *, all_or_none: bool = False) -> Floats:
    pricing = partial(cost_of_parts, source=source, prices=prices)
    return tally.costs(pricing, keeps_first_cost=not prices, all_or_none=all_or_none)


def _total_cost(tally: Tally, source: Source, prices: Mapping[str, Price]) -> float | None:
    costs = _costs(tally, source, prices, all_or_none=True)
    return None if np.isnan(costs).any() else math.fsum(costs.data)


def amount(run: Run, sample: Sample, measure: str, prices: Mapping[str, Price] | None) -> float | None:
    if measure == "cost":
        return cost_of(sample, run.header.system, prices or {})
    if measure == "tokens":
        return sample.usage.input + sample.usage.output if sample.usage else None
    if measure == "characters":
        return None if sample.output is None else len(sample.output)
    return sample.seconds


def amounts(run: Run, measure: str, prices: Mapping[str, Price] | None = None) -> Floats:
    """`amount` of each of a run's `Samples`. NaN is unknown, or a sample that failed."""
    samples = Samples.of(run.items)
    if measure == "cost":
        found = take(_costs(run.tally, run.header.system, prices or {}), samples["tallied"], np.nan)
    elif measure == "characters":
        found = np.where(samples["length"] < 0, np.nan, samples["length"])
    else:
        found = samples[measure]
    return np.where(samples.replied, found, np.nan)


def taken(run: Run, measure: str, prices: Mapping[str, Price] | None = None) -> tuple[Floats, Ints]:
    """For each item, the mean over its replies for which that is known, and their number."""
    samples, found = Samples.of(run.items), amounts(run, measure, prices)
    return samples.mean(found, ~np.isnan(found)), samples.count(~np.isnan(found))


def mean_amount(run: Run, measure: str, prices: Mapping[str, Price] | None, level: float) -> Estimate | None:
    """Over the items. None if there are too few, or if it is unknown for some reply."""
    samples, (means, known) = Samples.of(run.items), taken(run, measure, prices)
    if known.sum() < samples.replied.sum() or not len(rows := rows_where(known > 0)):
        return None
    values = means[rows]
    if math.isclose(values.min(), values.max()):
        value = float(values[0])
        return Estimate(value, value, value, level, "constant", len(values))
    found = average(values, None, clusters_in(run, rows), level)
    return found and replace(found, low=max(found.low, 0.0))
