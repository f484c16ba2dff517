"""Verdicts when items are added after the labels were drawn: python -m benchmarks.added_items [TRIALS]

Judgments and labels are simulated, on replies of equal length, and go through the product's own analysis.
"""

import sys
from dataclasses import dataclass

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.analysis.pairs import RunPair
from harness.records import JudgingHeader, Label, Source
from harness.store.binding import BoundLabels
from harness.store.judgings import Judging
from harness.store.picks import JudgmentSummary
from tests.support.studies import run_of

OLDER, ADDED, LABELS = 200, 200, 50


@dataclass(frozen=True)
class Scenario:
    wins: float
    """The candidate's true share of wins."""
    fooled: tuple[float, float]
    """How often the judge picks the candidate whatever the truth, on the older and on the added items."""
    later_labels: int = 0
    """On the added items."""


SCENARIOS = {
    "Equal; fair judge": Scenario(0.5, (0, 0)),
    "Equal; judge fooled on all items": Scenario(0.5, (0.6, 0.6)),
    "Equal; judge fooled on the added items alone": Scenario(0.5, (0, 0.6)),
    "The same, with 12 of them labelled": Scenario(0.5, (0, 0.6), 12),
    "The candidate wins 70%; fair judge": Scenario(0.7, (0, 0)),
    "The same, with 12 added items labelled": Scenario(0.7, (0, 0), 12),
}


def trial(scenario, rng):
    size = OLDER + ADDED
    truth = rng.random(size) < scenario.wins
    # Even a fair judge errs on one pair in ten.
    picks = (truth ^ (rng.random(size) < 0.1)) | (
        rng.random(size) < np.repeat(scenario.fooled, (OLDER, ADDED))
    )
    judging = Judging(JudgingHeader(id="j", baseline="old", candidate="new", judge=Source(name="judge")))
    for n, pick in enumerate(picks):
        judging.pairs.set(
            f"q{n}", 0, None, JudgmentSummary(0, "ok", "candidate" if pick else "baseline", None)
        )
    drawn = [*rng.choice(OLDER, LABELS, False), *(OLDER + rng.choice(ADDED, scenario.later_labels, False))]
    labels = [Label(item=f"q{n}", rater="planted", value=float(truth[n])) for n in drawn]
    bound = BoundLabels(labels, [frozenset(f"q{n}" for n in range(OLDER))])
    runs = (run_of(name, lengths=[100] * size) for name in ("old", "new"))
    return compare(RunPair(*runs, judging, labels=bound), Rule())


def measure(scenario, trials):
    """The shares of trials in which a winner is named, and in which the interval covers the truth."""
    rng = np.random.default_rng(0)
    results = [trial(scenario, rng) for _ in range(trials)]
    rates = [result.win_rate.label_corrected for result in results]
    return (
        np.mean([result.verdict in ("better", "worse") for result in results]),
        np.mean([rate.low <= scenario.wins <= rate.high for rate in rates]),
    )


if __name__ == "__main__":
    print("| Planted truth | A winner is named | The interval covers |\n|---|---|---|")
    for name, scenario in SCENARIOS.items():
        named, covered = measure(scenario, int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
        print(f"| {name} | {named:.1%} | {covered:.1%} |", flush=True)
