"""How often the verdict rule names a winner when the truth is known: python benchmarks/planted_truth.py

Each trial puts two mock systems and a mock judge through the product's runner and analysis. Only the logs
are kept in memory instead of on disk; the test suite checks that this gives what `harness.run` gives.
"""

import argparse
import asyncio
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import fmean

from harness import Item, System, Task, stats
from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.analysis.pairs import RunPair
from harness.errors import CallError
from harness.judges import Judge, load_judge
from harness.models.mock import planted_quality, uniform
from harness.records import JudgingHeader, Label, Prompt, RunHeader, Sample, Source
from harness.runner.budget import Limits
from harness.runner.calls import Caller
from harness.runner.work import PendingJudging, PendingRun, Work
from harness.store.binding import BoundLabels
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.store.tables import TableOptions
from harness.tasks.grading import Grading
from harness.tasks.systems import ReadySystem

TASK = Task(items=[Item(id=f"q{n}", input=f"Question {n}") for n in range(300)])

# The size of gain that the usual method, with a fair judge, finds about 97 times in 100.
GAIN = 0.043


@dataclass(frozen=True)
class Scenario:
    name: str
    candidate: str = ""
    judge: str = ""
    gain: float = 0.0
    labels: int = 0
    lost_losses: float = 0.0

    def models(self, seed):
        # A seed of its own for each trial and system; the judge's noise follows from the answers.
        candidate = f"mock:quality={0.5 + self.gain},seed={2 * seed + 1}{self.candidate}"
        return [f"mock:quality=0.5,seed={2 * seed}", candidate]

    def judge_spec(self, seed):
        return f"mock:noise=0.05,seed={seed}{self.judge}"


SCENARIOS = [
    Scenario("Equal; fair judge"),
    Scenario("Equal; judge prefers the first slot", judge=",position=0.1"),
    Scenario("Equal; candidate 1.5x longer, judge prefers length", ",length=1.5", ",length=0.2"),
    Scenario("Equal; 3x longer", ",length=3", ",length=0.2"),
    Scenario("Equal; 30% of the candidate's losses fail to be judged", lost_losses=0.3),
    Scenario("Equal; judge prefers the candidate's style; no labels", ",style=1", ",style=0.1"),
    Scenario("The same with 50 labels", ",style=1", ",style=0.1", labels=50),
    Scenario("The same with 60 labels", ",style=1", ",style=0.1", labels=60),
    Scenario("Really better; fair judge", gain=GAIN),
    Scenario("Really better and 1.5x longer; fair judge", ",length=1.5", gain=GAIN),
]


class MemoryRun(Run):
    def __init__(self, id, system):
        super().__init__(RunHeader(id=id, task=Source(name=TASK.name), system=system.source))
        self.replies = {}
        for item in TASK.items:
            self.add(Prompt(item=item, kind="pairwise"))

    def write(self, record):
        self.add(record)
        if isinstance(record, Sample):
            self.replies[record.item] = record

    def sample(self, item, index):
        return self.replies[item]


class MemoryJudging(Judging):
    write = Judging.add


class LosesLosses(Judge):
    """A judge whose calls fail on some of the pairs that the candidate loses."""

    def __init__(self, judge, share, seed):
        self.judge, self.share, self.seed = judge, share, seed
        self.kind, self.source = judge.kind, judge.source

    async def consider(self, case, calls):
        baseline, candidate = case.outputs[::-1] if case.swapped else case.outputs
        loses = planted_quality(case.item, candidate) < planted_quality(case.item, baseline)
        if loses and uniform("lost", self.seed, case.item.id) < self.share:
            raise CallError("simulated failure")
        return await self.judge.consider(case, calls)


async def judged(scenario, seed):
    systems = [ReadySystem(System(model=model), TASK, {}, TableOptions()) for model in scenario.models(seed)]
    runs = [MemoryRun(id, system) for id, system in zip("bc", systems, strict=True)]
    judge = LosesLosses(load_judge(scenario.judge_spec(seed)), scenario.lost_losses, seed)
    judging = MemoryJudging(JudgingHeader(id="j", baseline="b", candidate="c", judge=judge.source))
    grading = Grading(TASK.items[:1], TASK.place, "pairwise", [], 1)
    async with Caller(Limits(), None) as caller:
        pending = [PendingRun(run, grading, system) for run, system in zip(runs, systems, strict=True)]
        work = Work(caller, pending, [PendingJudging(judging, judge, *runs, frozenset(runs[0].items))])
        for item in TASK.items:
            await work.complete(item)
    return runs, judging


def true_label(item, runs):
    baseline, candidate = (planted_quality(item, run.output(item.id, 0)) for run in runs)
    return Label(
        item=item.id, rater="planted", value=0.5 if baseline == candidate else float(candidate > baseline)
    )


def trial(scenario, seed):
    """The comparison, and whether one order with no checks would have named the candidate."""
    runs, judging = asyncio.run(judged(scenario, seed))
    labels = [true_label(item, runs) for item in random.Random(seed).sample(TASK.items, scenario.labels)]
    picks = [orders["candidate_first"].winner for orders in judging.pairs.values()]
    usual = stats.mean([pick == "candidate" for pick in picks if pick in ("baseline", "candidate")]).low > 0.5
    return compare(RunPair(*runs, judging, labels=BoundLabels(labels)), Rule()), usual


def measure(scenario, trials):
    """Shares of the trials. With a real gain, only the right winner counts as named."""
    results = [trial(scenario, seed) for seed in range(trials)]
    winners = ("better",) if scenario.gain else ("better", "worse")
    corrected = [result.win_rate.label_corrected for result, _ in results if scenario.labels]
    return {
        "usual": fmean(usual for _, usual in results),
        "named": fmean(result.verdict in winners for result, _ in results),
        "covered": fmean(rate.low <= 0.5 <= rate.high for rate in corrected) if corrected else None,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print(
        "| Planted truth | One order, no checks | This rule | Corrected interval covers |\n|---|---|---|---|"
    )
    with ProcessPoolExecutor() as pool:
        for scenario, row in zip(
            SCENARIOS, pool.map(measure, SCENARIOS, [trials] * len(SCENARIOS)), strict=True
        ):
            cells = ["" if share is None else f"{share:.1%}" for share in row.values()]
            print(f"| {scenario.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
