"""What replies took: money, time, tokens and characters, in all and for each sample."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.analysis.metrics import average, clusters_of
from harness.analysis.result import Frozen
from harness.models.prices import Price, cost_of, cost_of_parts
from harness.records import Sample, Source
from harness.stats import Estimate
from harness.store.log import Tally
from harness.store.runs import Run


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
        replies=tally.answers,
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


def _total_cost(tally: Tally, source: Source, prices: Mapping[str, Price]) -> float | None:
    costs = []
    for parts, stored in tally.replies():
        if (cost := cost_of_parts(parts, stored, source, prices)) is None:
            return None
        costs.append(cost)
    return math.fsum(costs)


def each_amount(
    run: Run, measure: str, prices: Mapping[str, Price] | None
) -> Iterator[tuple[Sample, float | None]]:
    """Each reply with its value on a built-in measure, read from the log as needed. None is unknown."""
    replies = (sample for sample in run.records(Sample) if sample.status == "ok")
    return ((sample, amount(run, sample, measure, prices)) for sample in replies)


def amount(run: Run, sample: Sample, measure: str, prices: Mapping[str, Price] | None) -> float | None:
    if measure == "cost":
        return cost_of(sample, run.header.system, prices or {})
    if measure == "tokens":
        return sample.usage.input + sample.usage.output if sample.usage else None
    if measure == "characters":
        return None if sample.output is None else len(sample.output)
    return sample.seconds


def taken(run: Run, measure: str, prices: Mapping[str, Price] | None = None) -> dict[str, list[float | None]]:
    """The same values, by item. Failed samples are left out."""
    # A later record of a sample replaces an earlier one.
    latest: dict[str, dict[int, float | None]] = {}
    for sample, value in each_amount(run, measure, prices):
        latest.setdefault(sample.item, {})[sample.sample] = value
    return {id: list(values.values()) for id, values in latest.items()}


def mean_amount(run: Run, values: Mapping[str, float], level: float) -> Estimate | None:
    """The mean of a built-in measure, from its value for each item. None if there are too few."""
    amounts, clusters = (
        list(values.values()),
        clusters_of(list(values), [run.items[id].cluster for id in values]),
    )
    if amounts and math.isclose(min(amounts), max(amounts)):
        return Estimate(amounts[0], amounts[0], amounts[0], level, "constant", len(amounts))
    found = average(amounts, None, clusters, level)
    return found and replace(found, low=max(found.low, 0.0))
