"""The error rate and the savings of --stop-early, by seeded simulation.

The scheduler, the stopping rule and the verdict are the product's own. Replies are simulated and kept in
memory, and a delay is a number of turns of the event loop.

    python benchmarks/early_stopping.py [TRIALS] [SCENARIO ...]
"""

import asyncio
import math
import random
import sys
import tempfile
from dataclasses import dataclass
from statistics import median

from harness.analysis.compare.runs import compare
from harness.analysis.pairs import RunPair
from harness.records import Item, JudgingHeader, Judgment, Prompt, RunHeader, Sample, Score, Source
from harness.runner.schedule import schedule
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.stopping import EarlyStop


@dataclass(frozen=True)
class Scenario:
    items: int = 1319
    accuracy: float = 0.8
    gap: float = 0.0
    """The candidate's true lead: in accuracy, or in quality as a judge sees it."""
    concurrency: int = 16
    cluster: int = 1
    """Items in a cluster, which all come out alike."""
    longer: float | None = None
    """The candidate's length over the baseline's, before a pairwise judge that favours length."""


SCENARIOS = {
    "gap": Scenario(gap=0.1),
    "noisier-gap": Scenario(accuracy=0.75, gap=0.1),
    "equal": Scenario(concurrency=256),
    "equal-clustered": Scenario(items=500, cluster=5),
    "equal-longer": Scenario(items=300, longer=1.5),
    "judged-gap": Scenario(gap=0.15, longer=1),
}


class Trial:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self.seed, self.asked = scenario, seed, 0
        self.items: list[Item] = [
            Item(id=f"q{n}", input=f"Question {n}", cluster=f"c{n // scenario.cluster}")
            for n in range(scenario.items)
        ]
        self.runs = [
            Run(RunHeader(id=name, task=Source(name="task"), system=Source(name=name), sequential=True))
            for name in "ab"
        ]
        for item in self.items:
            prompt = Prompt(item=item, kind="pairwise" if scenario.longer else "rule")
            for run in self.runs:
                run.add(prompt)
        self.judging = Judging(JudgingHeader(id="j", baseline="a", candidate="b", judge=Source(name="judge")))

    async def complete(self, item: Item) -> None:
        self.asked += 1
        draws = random.Random(f"{self.seed} {item.cluster}")
        longer, accuracy, gap = self.scenario.longer, self.scenario.accuracy, self.scenario.gap
        lengths = [round(300 * scale * draws.lognormvariate(0, 0.35)) for scale in (1, longer or 1)]
        scores = [float(draws.random() < chance) for chance in (accuracy, accuracy + gap)]
        appeal = draws.gauss(gap, 0.15) + 0.5 * math.log(lengths[1] / lengths[0])
        # The baseline's wins take three times as long, so in order of completion the candidate would lead.
        for _ in range(3 if (appeal < 0 if longer else scores[0] > scores[1]) else 1):
            await asyncio.sleep(0)
        for run, length, score in zip(self.runs, lengths, scores, strict=True):
            run.add(Sample(item=item.id, output="x" * length))
            if not longer:
                run.add(Score(item=item.id, value=score))
        for order in ("baseline_first", "candidate_first") if longer else ():
            winner = "candidate" if appeal + draws.gauss(0, 0.05) > 0 else "baseline"
            self.judging.add(Judgment(item=item.id, order=order, winner=winner))

    def verdict(self, context: Context) -> str:
        match = RunPair(self.runs[0], self.runs[1], self.judging if self.scenario.longer else None)
        asyncio.run(
            schedule(self.items, self.complete, self.scenario.concurrency, EarlyStop(context, [match]).add)
        )
        return compare(match, context.rule).verdict


def simulate(scenario: Scenario, trials: int) -> tuple[float, float]:
    """The share of trials that named a winner, and the median share of the calls made, in flight or not."""
    winners, shares = 0, []
    with tempfile.TemporaryDirectory() as logs:
        for seed in range(trials):
            trial = Trial(scenario, seed)
            winners += trial.verdict(Context({"logs": logs})) in ("better", "worse")
            shares.append(trial.asked / scenario.items)
    return winners / trials, median(shares)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for name in sys.argv[2:] or SCENARIOS:
        named, calls = simulate(SCENARIOS[name], trials)
        print(f"{name:18} named a winner {named:6.1%}   median share of calls {calls:6.1%}", flush=True)
