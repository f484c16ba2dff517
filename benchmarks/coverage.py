"""Print how often each 95% interval holds the planted truth: the table in docs/methods.md.

Usage: python benchmarks/coverage.py [TRIALS]
"""

import sys
from functools import partial
from itertools import product

import numpy as np
from scipy.special import expit, gammaln, logit, xlogy

from harness import stats


def enumerated(counts, values, estimate, scenarios):
    """Exact coverage in each scenario of chances, over every possible table of counts."""
    counts, values = np.array(counts), np.array(values)
    intervals = [estimate(values.repeat(row)) for row in counts]
    low, high = np.array([(found.low, found.high) for found in intervals]).T
    ways = gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
    for chances in scenarios:
        truth = values @ chances
        yield np.exp(ways + xlogy(counts, chances).sum(axis=1)) @ ((low <= truth) & (truth <= high))


def proportion(sizes=(30, 100, 300)):
    rates = [(1 - p, p) for p in (0.05, 0.1, 0.3, 0.5, 0.8, 0.98)]
    return [
        c for n in sizes for c in enumerated([(n - k, k) for k in range(n + 1)], (0, 1), stats.mean, rates)
    ]


def paired_pass_fail(sizes=(10, 20, 30, 50, 100)):
    changes = [(0.01, 0.01), (0.05, 0.05), (0.2, 0.2), (0.01, 0.06), (0.085, 0.14), (0.05, 0.25), (0, 0.05)]
    chances = [(lost, 1 - lost - gained, gained) for lost, gained in changes]
    found = []
    for n in sizes:
        tables = [(a, n - a - b, b) for a in range(n + 1) for b in range(n + 1 - a)]
        found += enumerated(tables, (-1, 0, 1), lambda d: stats.difference(d).difference, chances)
    return found


def bounded_mean(rng, n, shape):
    return stats.mean(rng.beta(*shape, n)), shape[0] / sum(shape)


def rating_difference(rng, n, chances):
    steps = np.array([-9, -2, -1, 0, 1, 2])
    return stats.difference(rng.choice(steps, n, p=chances), (-9, 9)).difference, steps @ chances


def clustered_mean(rng, count, rate, uneven):
    clusters = np.arange(count).repeat(rng.integers(2, 40, count) if uneven else 20)
    rates = rng.beta(4 * rate, 4 * (1 - rate), count)
    return stats.mean(rng.random(len(clusters)) < rates[clusters], clusters=clusters), rate


def raters(rng, n, count, labels, kappa):
    """Each rater copies a hidden label with the chance sqrt(kappa), or else draws another."""
    shares = 0.5 ** np.arange(labels) / (0.5 ** np.arange(labels)).sum()
    hidden, guesses = rng.choice(labels, (n, 1), p=shares), rng.choice(labels, (n, count), p=shares)
    return np.where(rng.random((n, count)) < kappa**0.5, hidden, guesses)


def cohen(rng, n, labels, kappa):
    return stats.cohen_kappa(*raters(rng, n, 2, labels, kappa).T.tolist()), kappa


def alpha(rng, scale, kappa):
    return stats.krippendorff_alpha(raters(rng, 50, 3, 4, kappa).tolist(), scale), kappa


def area(rng, n, shift):
    truth = np.arange(n) % 4 == 0
    # Between two exponential scores, the chance that one is larger is its share of the scales.
    return stats.auc(truth, rng.exponential(np.where(truth, shift, 1))), shift / (1 + shift)


def label_corrected(rng, n, accuracy, chances):
    truth = rng.choice([-1, 0, 1], 500, p=chances)
    judged = np.where(rng.random(500) < accuracy, truth, 1)
    return stats.ppi(truth[:n], judged[:n], judged[n:]).difference, chances[2] - chances[0]


def equal_length(rng, n, rate, ratio, slope):
    ratios = rng.normal(np.log(ratio), 0.3, n)
    wins = rng.random(n) < expit(logit(rate) + slope * ratios)
    return stats.length_control(wins, np.ones(n), np.exp(ratios)).estimate, rate


def equal_length_scores(rng, n, gain, ratio):
    ratios = rng.normal(np.log(ratio), 0.3, n)
    differences = gain + 0.2 * ratios + rng.uniform(-0.4, 0.4, n)
    return stats.length_control_scores(differences, np.ones(n), np.exp(ratios)).estimate, gain


def mirrored(rng, n, taste, ratio):
    ratios = rng.normal(np.log(ratio), 0.5, n)
    return stats.mirror(np.sign(taste(ratios) + rng.normal(size=n)), ratios).estimate, 0


def highest(rng, count, spread, n=200):
    """The pass rate of whichever system scored highest, where items differ in difficulty."""
    rates = 0.6 + spread * rng.uniform(-1, 1, count)
    passed = (rng.random((count, n)) < rates[:, None] + rng.uniform(-0.25, 0.25, n)).astype(float)
    top, *rest = np.argsort(-passed.mean(axis=1), kind="stable")
    rivals = [(stats.mean(passed[k]), stats.difference(passed[top] - passed[k]).difference) for k in rest]
    return stats.highest(stats.mean(passed[top]), rivals, (0, 1)), rates[top]


def joint(rng, count, ratio, soft, n=300):
    system, item = np.arange(count).repeat(n), np.tile(np.arange(n), count)
    ratios = rng.normal(np.log(ratio) * np.linspace(1, -1, count)[system], 0.4)
    logits = np.linspace(0, -1, count)[system] + rng.normal(size=n)[item] + 1.5 * ratios
    wins = expit(logits + rng.normal(size=count * n)) if soft else rng.random(count * n) < expit(logits)
    return stats.joint_length_control(system, item, wins, np.ones(count * n), np.exp(ratios))[0].estimate, 0.5


def rating(rng, items, quirk):
    left, right = (np.tile(side, items) for side in np.triu_indices(5, 1))
    item = np.arange(items).repeat(10)
    form = rng.normal(0, quirk, (items, 5))
    wins = rng.logistic(size=len(item)) < form[item, left] - form[item, right]
    return stats.bradley_terry(left, right, wins, item).ratings[0], 0


def stopped_early(rng, gap):
    differences = rng.choice([-1, 0, 1], 500, p=[0.15, 0.7 - gap, 0.15 + gap])
    return stats.sequential(differences).difference, gap


RATINGS = [(0, 0.05, 0.2, 0.45, 0.25, 0.05), (0, 0, 0.02, 0.8, 0.15, 0.03)]
RARE_FAILURE = [(0.01, 0, 0.1, 0.69, 0.2, 0)]
VOTES = [(0.4, 0.2, 0.4), (0.05, 0.85, 0.1), (0.1, 0.1, 0.8)]
SIMULATED = {
    "Bounded mean, 10 to 100 items": (bounded_mean, (10, 20, 100), [(2, 2), (0.2, 2), (0.1, 0.1), (20, 2)]),
    "Difference of 1-10 ratings, 30 to 300 items": (rating_difference, (30, 100, 300), RATINGS),
    "The same at 100 items, when 1% lose 9 points": (rating_difference, (100,), RARE_FAILURE),
    "Clustered pass rate, 10 or 30 clusters": (clustered_mean, (10, 30), (0.5, 0.85), (False, True)),
    "Cohen's kappa, 40 items, 2 to 8 labels": (cohen, (40,), (2, 3, 8), (0.2, 0.6, 0.95)),
    "Krippendorff's alpha, 50 items, 3 raters": (alpha, ("nominal", "ordinal", "interval"), (0.3, 0.9)),
    "AUC, 40 or 200 items": (area, (40, 200), (1, 4, 30)),
    "Label-corrected mean, 50 or 100 labels": (label_corrected, (50, 100), (0.7, 0.9, 0.98), VOTES),
    "Win rate at equal length, 50 or 300 pairs": (equal_length, (50, 300), (0.5, 0.8), (1, 1.5, 3), (0, 3)),
    "Score difference at equal length": (equal_length_scores, (50, 300), (0, 0.1), (1, 1.5)),
    "Mirror test, 100 to 3,000 pairs": (mirrored, (100, 300, 3000), (np.positive, np.sign), (1, 1.5, 2)),
    "The highest of 3 to 20 pass rates, corrected": (highest, (3, 8, 20), (0, 0.1)),
    "Joint length control, 3 or 8 systems": (joint, (3, 8), (1, 1.5), (False, True)),
    "Bradley-Terry rating, 20 or 100 items": (rating, (20, 100), (0, 1.5)),
    "Confidence sequence, 500 items": (stopped_early, (0, 0.1)),
}


def simulated(draw, *axes, trials):
    """Coverage in every combination of the settings."""
    rng = np.random.default_rng(0)
    runs = ([draw(rng, *settings) for _ in range(trials)] for settings in product(*axes))
    return [np.mean([not found.excludes(truth) for found, truth in run]) for run in runs]


def main(trials=1000):
    rows = {
        "One proportion, 30 to 300 items (exact)": proportion,
        "Paired pass/fail, 10 to 100 items (exact)": paired_pass_fail,
    } | {name: partial(simulated, *plan, trials=trials) for name, plan in SIMULATED.items()}
    print("| Interval | Scenarios | Mean | Worst |\n|---|---|---|---|")
    for name, measure in rows.items():
        found = measure()
        print(f"| {name} | {len(found)} | {np.mean(found):.1%} | {min(found):.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
