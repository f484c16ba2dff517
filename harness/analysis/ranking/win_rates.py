"""Candidates that a pairwise judge set against one baseline, but never against each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness import stats
from harness.analysis.pairing import Pair, clusters, outcome
from harness.stats import Estimate
from harness.stats.inputs import groups
from harness.stats.sampling import critical, degrees_of_freedom, too_few
from harness.store.judgings import Judging
from harness.store.runs import Run


def graded_by_wins(
    run: Run, pairs: Sequence[Pair], judging: Judging | None, *, fill: bool, sequential: bool
) -> Run:
    """A run, in memory only, whose grade on each judged item is its share of wins against the baseline.

    Two of them compare like runs graded by a rubric judge, checks included. Without a judging, `run` is the
    baseline, which ties with itself. `fill` keeps the values that `--missing zero` gave to failed pairs.
    """
    own = (0.0, 1.0) if all(pair.kind == "pairwise" for pair in pairs) else run.header.bounds
    bounds = own and (min(own[0], 0.0), max(own[1], 1.0))
    changes = {"samples": None, "bounds": bounds, "sequential": sequential}
    graded = Run(run.header.model_copy(update=changes), run.path)

    def share(pair: Pair, index: int) -> float | None:
        if judging is None:
            return 0.5
        return pair.candidate.value if fill else outcome(judging.pairs.get((pair.id, index), {}))

    for pair in pairs:
        if (item := run.items.get(pair.id)) is None:
            continue
        if pair.kind == "pairwise":
            samples = (item.sample(index) for index in range(pair.candidate.total))
            shares = [s and replace(s, score=share(pair, index)) for index, s in enumerate(samples)]
            graded.items[pair.id] = replace(item, kind="rubric", samples=shares)
        else:
            graded.items[pair.id] = replace(item, samples=[item.sample(i) for i in range(run.expected(item))])
    # Items that an early stop never reached stay unasked, which is not a failure.
    graded.items |= {
        id: replace(item, samples=[]) for id, item in run.items.items() if id not in graded.items
    }
    return graded


def at_equal_length(judged: Mapping[str, Sequence[Pair]], level: float) -> dict[str, stats.LengthControl]:
    """Each candidate's win rate from one joint fit. One without a judged pair of known lengths has none."""
    usable = {
        name: [p for p in pairs if None not in (p.difference, p.baseline.length, p.candidate.length)]
        for name, pairs in judged.items()
    }
    rows = [pair for pairs in usable.values() for pair in pairs]
    if not rows:
        return {}
    fits = stats.joint_length_control(
        [name for name, pairs in usable.items() for _ in pairs],
        [pair.id for pair in rows],
        [pair.candidate.value or 0 for pair in rows],
        [pair.baseline.length or 0 for pair in rows],
        [pair.candidate.length or 0 for pair in rows],
        level=level,
    )
    return {name: replace(fit, estimate=_clustered(fit.estimate, usable[name])) for name, fit in fits.items()}


def _clustered(rate: Estimate, pairs: Sequence[Pair]) -> Estimate:
    """The joint fit takes items to be independent, so its interval is widened as the raw rate's is."""
    names = clusters(pairs)
    if (codes := groups(names, pairs)) is None:
        return rate
    if too_few(len(pairs), codes):
        return replace(rate, low=0.0, high=1.0)
    effect = len(pairs) / stats.effective_size([pair.candidate.value or 0 for pair in pairs], names)
    wider = effect**0.5 * critical(rate.level, degrees_of_freedom(codes)) / critical(rate.level)
    low, high = (rate.value + (limit - rate.value) * wider for limit in (rate.low, rate.high))
    return replace(rate, low=max(low, 0.0), high=min(high, 1.0))
