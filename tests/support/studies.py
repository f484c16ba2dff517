"""Seeded simulations with a planted truth, put through the product's own analysis."""

import numpy as np
from scipy import special

from harness import stats
from harness.analysis.comparison import Rule
from harness.analysis.ranking.standings import Entrant, rank_runs
from harness.records import JudgingHeader, RunHeader, Source
from harness.store.judgings import Judging, JudgmentSummary
from harness.store.runs import ItemSummary, Run, SampleSummary


def run_of(name, scores=None, lengths=None, clusters=None):
    """A run in memory, with a score for each item, or else with replies of these lengths for a pairwise judge."""
    run = Run(RunHeader(id=name, task=Source(name="simulated"), system=Source(name=name)))
    for n, value in enumerate(lengths if scores is None else scores):
        sample = SampleSummary(0, "ok", "end", int(value) if scores is None else None)
        if scores is not None:
            sample.grade_status, sample.score = "ok", float(value)
        cluster = None if clusters is None else f"c{clusters[n]}"
        run.items[f"q{n}"] = ItemSummary(0, "pairwise" if scores is None else "rule", cluster, None, [sample])
    return run


def equal_scores(rng, systems, items):
    """Systems of one skill on items of varying difficulty."""
    chances = rng.beta(2, 2, items)
    first, *rest = (run_of(f"s{n}", rng.random(items) < chances) for n in range(systems))
    return [Entrant(first, run) for run in rest]


def equal_but_wordy(rng, systems, items):
    """Systems of one skill, up to twice as long as the first, before a judge that likes length."""
    lengths = [rng.lognormal(np.log(600 * ratio), 0.4, items) for ratio in np.geomspace(1, 2, systems)]
    merit = rng.normal(0, 1, (systems, items)) + 1.5 * np.log(lengths)
    first, *rest = (run_of(f"s{n}", lengths=own) for n, own in enumerate(lengths))
    entrants = []
    for run, own in zip(rest, merit[1:], strict=True):
        judging = Judging(
            JudgingHeader(id=run.id, baseline=first.id, candidate=run.id, judge=Source(name="j"))
        )
        for n, won in enumerate(rng.random(items) < special.expit(own - merit[0])):
            judging.pairs[f"q{n}", 0] = {
                None: JudgmentSummary(0, "ok", "candidate" if won else "baseline", None)
            }
        entrants.append(Entrant(first, run, judging))
    return entrants


def false_claims(field, trials, systems=10, items=200):
    """The shares of leaderboards that separate some pair: by the product, and by uncorrected raw tests."""
    rng = np.random.default_rng(0)
    boards = [rank_runs(field(rng, systems, items), Rule()).pairs for _ in range(trials)]
    return (
        np.mean([any(pair.verdict in ("better", "worse") for pair in pairs) for pairs in boards]),
        np.mean([any(pair.p_value < 0.05 for pair in pairs) for pairs in boards]),
    )


def independent(rng, items, rate=0.85, gap=0.05):
    return (rng.random(items) < rate + gap).astype(float) - (rng.random(items) < rate), None


def discordant(rng, items, share=0.2, gap=0.08):
    return rng.choice([-1.0, 0, 1], items, p=[(share - gap) / 2, 1 - share, (share + gap) / 2]), None


def graded(rng, items, sd=0.1, gap=0.05):
    return rng.normal(gap, sd, items), None


def clustered(rng, items, sd=0.2, gap=0.05, size=10, icc=0.2):
    codes = np.arange(items) // size
    shared = rng.normal(0, sd * icc**0.5, codes.max() + 1)[codes]
    return (gap + shared + rng.normal(0, sd * (1 - icc) ** 0.5, items)).clip(-1, 1), codes


PLANS = [
    ({"rate": 0.85, "gap": 0.05}, independent),
    ({"disagreement": 0.2, "gap": 0.08}, discordant),
    ({"sd": 0.1, "gap": 0.05}, graded),
    ({"sd": 0.2, "gap": 0.05, "cluster_size": 10, "icc": 0.2}, clustered),
]
"""What `plan` is told, and paired differences of which it is true."""


def power(draw, items, trials):
    """How often the test that decides a verdict finds the gain."""
    rng = np.random.default_rng(0)
    samples = (draw(rng, items) for _ in range(trials))
    return np.mean([stats.difference(values, clusters=codes).difference.low > 0 for values, codes in samples])
