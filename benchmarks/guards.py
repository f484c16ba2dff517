"""By seeded simulation: how often a guard or a floor lets a real loss through, or stops a sound system.

The verdict and the gate are the product's own. Replies are simulated and kept in memory.

    python -m benchmarks.guards [TRIALS]
"""

import sys
from functools import partial

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.analysis.gate.floors import floors_of
from harness.analysis.pairs import RunPair
from harness.analysis.verdict import is_final
from harness.records import Item, Measure, Prompt, RunHeader, Sample, Score, Source
from harness.store.runs import Run


class RunInMemory(Run):
    """`columns` holds each measure's values. Those named cost and seconds belong to the replies."""

    def __init__(self, name, columns, cluster=1, sequential=False):
        graded = {key: own for key, own in columns.items() if key not in ("cost", "seconds")}
        measures = {key: Measure(grader=Source(name=key)) for key in graded if key != "score"}
        system, task = Source(name=name), Source(name="task")
        super().__init__(
            RunHeader(id=name, task=task, system=system, measures=measures, sequential=sequential)
        )
        self._samples = []
        for n in range(len(columns["score"])):
            group = str(n // cluster) if cluster > 1 else None
            self.add(Prompt(item=Item(id=str(n), input=f"Question {n}", cluster=group)))
            taken = {key: float(own[n]) for key, own in columns.items() if key not in graded}
            self._samples.append(Sample(item=str(n), output="", **taken))
            self.add(self._samples[-1])
            for key, own in graded.items():
                self.add(Score(item=str(n), value=float(own[n]), measure=None if key == "score" else key))

    def records(self, kind):
        return iter(self._samples if kind is Sample else ())


def runs_of(items, name, before, after, **options):
    """The candidate is always right and the baseline never, so that only the measure `name` decides."""
    return RunPair(
        RunInMemory("old", {"score": np.zeros(items), name: before}, **options),
        RunInMemory("new", {"score": np.ones(items), name: after}, **options),
    )


def gated(runs, first=None, **rule):
    # An empty list of wanted judgments spares the bootstrap, which only advises.
    return compare(runs, Rule(**rule), gate_on="better", first=first, wanted=[])


def passes(runs, **rule):
    return gated(runs, **rule).gate.outcome == "passed"


def rate(random, *, items, before, after, margin, alike=False, cluster=1):
    """`alike` systems fail on the same items, as far as they can."""
    draws = random.random((2, items // cluster)).repeat(cluster, axis=1)
    runs = runs_of(items, "m", draws[0] < before, draws[0 if alike else 1] < after, cluster=cluster)
    return passes(runs, guards={"m": margin})


def rare_loss(random, *, items):
    """Grades differ a little everywhere, and the whole loss of two points lies in a few that fall to nothing."""
    before, after = random.uniform(0.9, 1, (2, items))
    after *= random.random(items) > 0.02 / 0.95
    return passes(runs_of(items, "m", before, after), guards={"m": 0.02})


def cost(random, *, items, spread, rise=0.2):
    shared, *own = random.lognormal(0, spread / 2**0.5, (3, items))
    return passes(
        runs_of(items, "cost", shared * own[0], (1 + rise) * shared * own[1]), guards={"cost": "20%"}
    )


def rare_cost(random, *, items, share):
    """The whole rise of 20% lies in a few replies, as when an agent sometimes runs away."""
    before, after = random.lognormal(0, 0.2, (2, items))
    after *= 1 + (random.random(items) < share) * 0.2 / share
    return passes(runs_of(items, "cost", before, after), guards={"cost": "20%"})


def looking(random, *, items):
    """It passes if it does so at any of the sizes at which the run could stop."""
    draws = random.random((2, items))
    runs = runs_of(items, "m", draws[0] < 0.9, draws[1] < 0.8, sequential=True)
    looks = (gated(runs, first=size, guards={"m": 0.1}) for size in range(25, items + 1, 25))
    final = next((found for found in looks if is_final(found)), None)
    return bool(final and final.gate.outcome == "passed")


def floor(random, *, items, truth):
    run = RunInMemory("only", {"score": random.random(items) < truth})
    return (
        floors_of(RunPair(run, run), Rule(at_least={"score": truth}), "only", None)["score"].outcome
        == "holds"
    )


def unchanged(random, *, items):
    """Whether any of five guards, or the primary, is called worse."""

    def columns():
        rates = {name: random.random(items) < p for name, p in (("score", 0.7), ("a", 0.95), ("b", 0.5))}
        amounts = {name: random.lognormal(0, 0.8, items) for name in ("cost", "seconds")}
        return rates | amounts | {"c": random.beta(5, 2, items)}

    runs = RunPair(RunInMemory("old", columns()), RunInMemory("new", columns()))
    found = gated(runs, guards=dict.fromkeys(["a", "b", "c", "cost", "seconds"]))
    return any(each.verdict == "worse" for each in found.measures.values())


ERRORS = {
    "99% to 97%, 200 items": partial(rate, items=200, before=0.99, after=0.97, margin=0.02),
    "99% to 97%, 500 items, alike": partial(
        rate, items=500, before=0.99, after=0.97, margin=0.02, alike=True
    ),
    "80% to 70%, 50 items": partial(rate, items=50, before=0.8, after=0.7, margin=0.1),
    "80% to 75%, 200 items, alike": partial(rate, items=200, before=0.8, after=0.75, margin=0.05, alike=True),
    "80% to 70%, 40 clusters": partial(rate, items=200, before=0.8, after=0.7, margin=0.1, cluster=5),
    "2 points lost in a few of 120 grades": partial(rare_loss, items=120),
    "2 points lost in a few of 200 grades": partial(rare_loss, items=200),
    "90% to 80%, stopping early": partial(looking, items=200),
    "cost +20%, 20 items": partial(cost, items=20, spread=0.5),
    "cost +20%, 100 items, long tail": partial(cost, items=100, spread=1.5),
    "cost +20% in a tenth of 100 items": partial(rare_cost, items=100, share=0.1),
    "cost +20% in a fiftieth of 100 items": partial(rare_cost, items=100, share=0.02),
    "floor at a true 90%, 100 items": partial(floor, items=100, truth=0.9),
    "floor at a true 50%, 30 items": partial(floor, items=30, truth=0.5),
    "unchanged, five guards, 30 items": partial(unchanged, items=30),
    "unchanged, five guards, 200 items": partial(unchanged, items=200),
}
"""Each says whether a trial went wrong."""

POWER = {
    "unchanged at 95%, 5 points, 400 items": partial(rate, items=400, before=0.95, after=0.95, margin=0.05),
    "unchanged cost, 20%, 50 items": partial(cost, items=50, spread=0.4, rise=0),
}
"""Each says whether a sound system passed."""


def share(trial, trials):
    random = np.random.default_rng(0)
    return sum(trial(random) for _ in range(trials)) / trials


if __name__ == "__main__":
    for title, trial in (ERRORS | POWER).items():
        print(f"{title}: {share(trial, int(sys.argv[1]) if len(sys.argv) > 1 else 2000):.1%}", flush=True)
