"""Seeded series of runs and sweeps with a planted truth, put through the product's own analysis."""

from itertools import pairwise

import numpy as np
from scipy import special

from harness import stats
from harness.analysis.compare.result import Rule
from harness.analysis.history.follow import follow
from harness.analysis.history.graders import Graders
from harness.analysis.history.series import UsedRun
from harness.analysis.history.steps import MeasureGrid, find_steps
from harness.analysis.leaderboard.standings import rank_runs
from harness.analysis.pairs import RunPair
from harness.records import Measure, Sample, Source
from harness.store.measures import MeasureKey
from harness.store.summaries import GradeSummary
from harness.store.uses import Use
from tests.support.studies import run_of


def passes(rng, rates, items=200):
    """Pass or fail, as items by runs. Items differ in difficulty, and each run has its own true rate."""
    difficulty = rng.normal(0, 1, (items, 1))
    return 1.0 * (difficulty + rng.normal(0, 1, (items, len(rates))) < 2**0.5 * special.ndtri(rates))


def mostly_reused(rng, rates, items=200):
    """Each commit changes the replies to a tenth of the items."""
    values = passes(rng, rates, items)
    for run in range(1, len(rates)):
        values[:, run] = np.where(rng.random(items) < 0.1, values[:, run], values[:, run - 1])
    return values


def rewritten(rng, rates, items=200):
    """Half way, a prompt of equal merit changes which items pass. Otherwise replies hardly vary."""
    values = passes(rng, [rates[0]] * 2, items)[:, (np.arange(len(rates)) >= len(rates) / 2).astype(int)]
    return np.where(rng.random(values.shape) < 0.02, passes(rng, rates, items), values)


def growing(rng, rates, items=200):
    """Harder items are added half way."""
    hard = passes(rng, np.divide(rates, 3), items // 2)
    hard[:, : len(rates) // 2] = np.nan
    return np.vstack([passes(rng, rates, items // 2), hard])


def clustered(rng, rates, items=200):
    """Five items share each cluster's outcome."""
    return np.repeat(passes(rng, rates, items // 5), 5, axis=0)


def grades(rng, rates, items=200):
    return np.clip(rng.normal(0, 0.15, (items, 1)) + rng.normal(rates, 0.1, (items, len(rates))), 0, 1)


def steps_in(values, shape=passes):
    clusters = [f"c{n // 5}" if shape is clustered else None for n in range(len(values))]
    return find_steps(MeasureGrid(values, clusters, 1, [False] * values.shape[1]), 0.05)


def neighbours_differ(values):
    """The naive rule: a paired test of each run against the one before."""
    gaps = ((after - before)[~np.isnan(after - before)] for before, after in pairwise(values.T))
    return any(stats.difference(gap).p_value < 0.05 for gap in gaps)


def series_of(measures):
    """The whole analysis, for a table of items by runs on each measure."""
    primary, *others = measures
    entries = []
    for number, scores in enumerate(primary.T):
        run = run_of(f"run{number}", scores)
        declared = {f"m{n}": Measure(grader=Source(name=f"m{n}")) for n in range(len(others))}
        run.header = run.header.model_copy(update={"measures": declared})
        for name, values in zip(declared, others, strict=True):
            for row, value in enumerate(values[:, number]):
                run.items.place(row, MeasureKey(name), GradeSummary(0, "ok", value))
        entries.append(UsedRun(run, Use(run=run.id)))
    return follow(entries, Rule(), {}, Graders(), {})


def sweep(rng, rates, costs, margin, items):
    """The leaderboard of systems with these true rates and costs, named s0, s1, ..."""
    scores = passes(rng, rates, items).T
    runs = [run_of(f"s{n}", own) for n, own in enumerate(scores)]
    for run, own, cost in zip(runs, scores, costs, strict=True):
        tallied = run.tally.add(reply := Sample(item="q0", cost=cost))
        for row, score in enumerate(own):
            run.items.add_sample(row, reply, 0, tallied)
            run.items.place(row, None, GradeSummary(0, "ok", score))
    return rank_runs([RunPair(runs[0], run) for run in runs[1:]], Rule(margin=margin))
