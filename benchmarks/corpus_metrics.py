"""Print the coverage and the false winners of the metrics that are no plain mean: see benchmarks/README.md.

Usage: python -m benchmarks.corpus_metrics [TRIALS] [--each]
"""

import sys
from functools import cache, partial

import numpy as np
from sacrebleu import BLEU, CHRF

from harness.stats.corpus import Gap, MacroF1, MacroMean, OfTotals, corpus_difference, corpus_estimate
from harness.stats.resampling import figure_test

POPULATION = 200_000


def macro(sizes, rate, gain, rng, whole=False):
    """Groups differ in difficulty, and the two systems draw alike on half of the items."""
    group = np.arange(len(sizes)).repeat(POPULATION // len(sizes) if whole else sizes)
    chance = (rate + np.linspace(-1, 1, len(sizes)) * min(rate, 1 - rate) / 2)[group]
    first = rng.random(len(group))
    second = np.where(rng.random(len(group)) < 0.5, first, rng.random(len(group)))
    return MacroMean(1.0 * (first < chance), group), MacroMean(1.0 * (second < chance + gain), group)


def classes(n, shares, rate, gain, rng, whole=False, stray=0):
    """A wrong reply names a class at random, or none. A `stray` share of them name one that is never true."""
    n, shares = POPULATION if whole else n, np.array(shares) / sum(shares)
    truth, first = rng.choice(len(shares), n, p=shares), rng.random(n)
    second = np.where(rng.random(n) < 0.5, first, rng.random(n))
    guesses = [np.where(rng.random(n) < 0.1, -1, rng.choice(len(shares), n, p=shares)) for _ in range(2)]
    if stray:
        guesses = [np.where(rng.random(n) < stray, len(shares), guess) for guess in guesses]
    return [
        MacroF1(truth, np.arange(n), np.where(draw < chance, truth, guess))
        for draw, chance, guess in zip((first, second), (rate, rate + gain), guesses, strict=True)
    ]


@cache
def _sentences(kind, rate, gain):
    """Counts for 3,000 sentences of varied length and difficulty, whose words are kept, changed or dropped."""
    rng, metric, rows = np.random.default_rng(0), kind(), []
    words = ["".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 8))) for _ in range(500)]
    for _ in range(3000):
        reference = [words[i] for i in rng.integers(500, size=int(rng.lognormal(2.7, 0.6)) + 1)]
        kept = rng.beta(6 * rate, 6 * (1 - rate))
        replies = [
            [
                w if rng.random() < chance else words[rng.integers(500)]
                for w in reference
                if rng.random() > 0.03
            ]
            for chance in (kept, kept + gain)
        ]
        rows.append(
            metric._extract_corpus_statistics(list(map(" ".join, replies)), [[" ".join(reference)] * 2])
        )
    rows = np.array(rows, float)
    # Each pair in both orders makes two systems exactly equal.
    return rows if gain else np.concatenate([rows, rows[:, ::-1]]), metric


def translation(kind, n, rate, gain, rng, whole=False):
    rows, metric = _sentences(kind, rate, gain)
    rows = rows if whole else rows[rng.integers(len(rows), size=n)]
    return [
        OfTotals(rows[:, i], lambda totals: metric._compute_score_from_stats(totals).score) for i in (0, 1)
    ]


GROUPS = [[10] * 3, [200, 20, 5], [200, 2, 2, 2], [100, 1], [1, 2, 3, 5, 8, 13, 40] * 3, [30, 100, 400] * 5]
CLASSES = [
    (30, [1, 1]),
    (30, [1] * 5),
    (100, [9, 1]),
    (100, [80, 15, 5]),
    (300, [1 / k for k in range(1, 21)]),
    (300, [60, 39, 1]),
    (1000, [5, 3, 2]),
]
FAMILIES = {
    "macro": ((0, 1), [partial(macro, sizes, rate) for sizes in GROUPS for rate in (0.5, 0.85)]),
    "macro-f1": ((0, 1), [partial(classes, *each, rate) for each in CLASSES for rate in (0.5, 0.85)]),
    "bleu": ((0, 100), [partial(translation, BLEU, n, rate) for n in (10, 30, 200) for rate in (0.3, 0.7)]),
    "chrf": ((0, 100), [partial(translation, CHRF, n, rate) for n in (10, 30, 200) for rate in (0.3, 0.7)]),
}


def _gap(baseline, candidate):
    """As a verdict makes it."""
    if isinstance(baseline, MacroMean):
        return MacroMean(candidate.values - baseline.values, baseline.group)
    return Gap(baseline, candidate)


def measure(scenario, bounds, trials, resamples=0):
    """Shares of the trials: one run covered, the gap covered, a false winner, a true one, a bootstrap's false one."""
    rng, span, found = np.random.default_rng(1), (-bounds[1], bounds[1]), []
    baseline, candidate = (figure.value for figure in scenario(0.06, rng, whole=True))
    for _ in range(trials):
        pair, equal = scenario(0.06, rng), _gap(*scenario(0, rng))
        gap, n = corpus_difference(_gap(*pair), span).difference, len(equal.weights)
        found.append(
            (
                not corpus_estimate(pair[0], bounds).excludes(baseline),
                not gap.excludes(candidate - baseline),
                corpus_difference(equal, span).difference.excludes(0),
                gap.low > 0,
                resamples and figure_test(equal.of, n, None, 0.95, resamples).difference.excludes(0),
            )
        )
    return np.mean(found, axis=0)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 500
    for name, (bounds, scenarios) in FAMILIES.items():
        shares = np.array([measure(scenario, bounds, trials, 199) for scenario in scenarios])
        for scenario, row in zip(scenarios, shares, strict=True) if "--each" in sys.argv else ():
            print(f"  {scenario.args!s:.50}", row.round(3))
        one, gap, false, _, bootstrap = shares.T
        cells = [f"{x.mean():.1%} ({x.min():.1%})" for x in (one, gap)]
        cells += [f"{x.mean():.1%} ({x.max():.1%})" for x in (false, bootstrap)]
        print(f"| `{name}` | {len(scenarios)} | {' | '.join(cells)} |", flush=True)
