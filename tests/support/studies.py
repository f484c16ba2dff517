"""Seeded simulations with a planted truth, put through the product's own analysis."""

from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from scipy import special

from harness import stats
from harness.analysis.compare.result import Rule
from harness.analysis.diagnose import messages, slices, variants
from harness.analysis.diagnose.contamination import overlap_scores
from harness.analysis.diagnose.fields import Field
from harness.analysis.diagnose.result import Contamination, CorpusRead, Overlap
from harness.analysis.leaderboard.standings import rank_runs
from harness.analysis.pairs import RunPair
from harness.records import Item, JudgingHeader, Prompt, RunHeader, Source
from harness.store.judgings import Judging
from harness.store.picks import JudgmentSummary
from harness.store.runs import Run
from harness.store.summaries import GradeSummary


@cache
def _prompt(n, kind, cluster):
    return Prompt(item=Item(id=f"q{n}", input="", cluster=cluster), kind=kind)


@cache
def _reply(length):
    """A stand-in with a length and no text, so that no check finds anything else in it."""
    return SimpleNamespace(
        sample=0,
        status="ok",
        stop="end",
        output=None if length is None else range(length),
        reply_hash=None,
        trace=None,
        usage=None,
        seconds=None,
    )


def run_of(name, scores=None, lengths=None, clusters=None):
    """A run in memory, with a score for each item, or else with replies of these lengths for a pairwise judge."""
    run = Run(RunHeader(id=name, task=Source(name="simulated"), system=Source(name=name)))
    kind = "pairwise" if scores is None else "rule"
    for n, value in enumerate(lengths if scores is None else scores):
        cluster = None if clusters is None else f"c{clusters[n]}"
        run.add(_prompt(n, kind, cluster))
        run.items.add_sample(n, _reply(int(value) if scores is None else None), 0, -1)
        if scores is not None:
            run.items.place(n, None, GradeSummary(0, "ok", float(value)))
    run.items.ids = run.items.ids.shared()
    return run


def equal_scores(rng, systems, items):
    """Systems of one skill on items of varying difficulty."""
    chances = rng.beta(2, 2, items)
    first, *rest = (run_of(f"s{n}", rng.random(items) < chances) for n in range(systems))
    return [RunPair(first, run) for run in rest]


TASTES = {
    "log ratio": lambda old, new: 1.5 * np.log(new / old),
    "levels off": lambda old, new: 2 * np.tanh(4 * np.log(new / old)),
    "longer": lambda old, new: 2 * np.sign(new - old),
    "characters": lambda old, new: (new - old) / 400,
    "ratio": lambda old, new: new / old - 1,
}
"""What length adds to the log odds that a judge picks the new answer."""


def equal_but_wordy(rng, systems, items, taste="log ratio", longest=2, merits=0):
    """Systems of one skill, up to `longest` times as long as the first, before a judge that likes length."""
    ratios = np.geomspace(1, longest, systems)
    lengths = [rng.lognormal(np.log(600 * ratio), 0.4, items) for ratio in ratios]
    merit = rng.normal(np.reshape(merits, (-1, 1)), 1, (systems, items))
    merit += TASTES[taste](lengths[0], np.array(lengths))
    first, *rest = (run_of(f"s{n}", lengths=own) for n, own in enumerate(lengths))
    entrants = []
    for run, own in zip(rest, merit[1:], strict=True):
        judging = Judging(
            JudgingHeader(id=run.id, baseline=first.id, candidate=run.id, judge=Source(name="j"))
        )
        for n, won in enumerate(rng.random(items) < special.expit(own - merit[0])):
            judging.pairs.set(
                f"q{n}", 0, None, JudgmentSummary(0, "ok", "candidate" if won else "baseline", None)
            )
        entrants.append(RunPair(first, run, judging))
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


def _passes(rng, chances, name):
    return run_of(name, rng.random(len(chances)) < chances)


def wordings(rng, chances, effect):
    """Three wordings against a reference. The last loses `effect`."""
    runs = [_passes(rng, chances - loss, f"w{n}") for n, loss in enumerate((0, 0, 0, effect))]
    return any(messages.context_findings(variants.between_runs(runs, Rule())))


def leaked_fifth(rng, chances, effect):
    """A corpus holds a fifth of the items, which gain `effect`."""
    leaked = np.arange(len(chances)) % 5 == 0
    run = _passes(rng, chances + effect * leaked, "run")
    found = [Overlap(item=f"q{n}", share=1, file="web") for n in np.flatnonzero(leaked)]
    corpus = CorpusRead(
        files=1, unread=[], words=1, ngram=13, threshold=0.5, overlapping=found, partial=0, too_short=0
    )
    scores = overlap_scores(run, corpus, run.items.keys(), Rule())
    return any(messages.contamination_findings(Contamination(items=0, duplicates=[], scores=scores), 0.95))


def reworded(rng, chances, effect):
    fresh = variants.rewording(_passes(rng, chances, "old"), _passes(rng, chances - effect, "new"), Rule())
    return any(messages.contamination_findings(Contamination(items=0, duplicates=[], rewording=fresh), 0.95))


def sliced_pair(rng, chances, effect):
    """Five topics of unequal size, in each of which the candidate gains 5 points. The largest loses `effect`."""
    topic = np.searchsorted([0.1, 0.2, 0.35, 0.6], np.linspace(0, 1, len(chances)))
    field = Field("topic", {str(t): np.flatnonzero(topic == t) for t in range(5)})
    runs = _passes(rng, chances - 0.05, "old"), _passes(rng, chances - effect * (topic == 4), "new")
    # Runs in memory have no log to read the metadata from.
    with patch.multiple(slices, merged_columns=lambda *_: (), fields_among=lambda *_: ([field], {})):
        return any(messages.slice_findings(slices.slices(*runs, None, Rule())))


DIAGNOSES = wordings, leaked_fifth, reworded, sliced_pair


def alarms(diagnosis, trials, items=200, effect=0):
    """The share of diagnoses with a finding, on items of varying difficulty."""
    rng = np.random.default_rng(0)
    return np.mean([diagnosis(rng, 0.05 + 0.9 * rng.beta(3, 2, items), effect) for _ in range(trials)])
