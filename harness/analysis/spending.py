"""What replies took: money, time, tokens and characters, in all and for each sample."""

from collections.abc import Mapping

from harness.analysis.result import Frozen
from harness.models.prices import Price, cost_of, find_price
from harness.records import Sample, Source, Usage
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


def spending(tally: Tally, source: Source, prices: Mapping[str, Price] | None = None) -> Spending:
    known = tally.calls > 0 and not tally.without_usage
    # Tokens are not kept apart by model, so a jury has a cost only if its members' prices are equal.
    rates = {find_price(prices or {}, source.model_copy(update={"models": [m]})) for m in source.models}
    price = rates.pop() if len(rates) == 1 else None
    usage = Usage(input=tally.input_tokens, output=tally.output_tokens)
    return Spending(
        calls=tally.calls,
        cached=tally.cached,
        input_tokens=usage.input if known else None,
        output_tokens=usage.output if known else None,
        mean_seconds=tally.seconds / tally.timed if tally.timed else None,
        cost=price.cost(usage) if price and known else None,
    )


def taken(run: Run, measure: str, prices: Mapping[str, Price] | None = None) -> dict[str, list[float | None]]:
    """A built-in measure, for each reply to each item. None is unknown. Failed samples are left out."""

    def value(sample: Sample) -> float | None:
        if measure == "cost":
            return cost_of(sample, run.header.system, prices or {})
        if measure == "tokens":
            return sample.usage.input + sample.usage.output if sample.usage else None
        if measure == "characters":
            return None if sample.output is None else len(sample.output)
        return sample.seconds

    # A later record of a sample replaces an earlier one.
    latest: dict[str, dict[int, float | None]] = {}
    for sample in run.records(Sample):
        if sample.status == "ok":
            latest.setdefault(sample.item, {})[sample.sample] = value(sample)
    return {id: list(values.values()) for id, values in latest.items()}
