"""How often the verdict rule names a winner when the truth is known.

    python -m benchmarks.planted_truth [--trials N] [verdicts] [lengths] [looks] [picked]

Each trial puts mock systems and a simulated judge through the product's runner and analysis. Most keep their logs
in memory instead of on disk; the test suite checks that this gives what `harness.run` gives.
"""

import argparse
import asyncio
import math
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from tempfile import TemporaryDirectory

import harness
from harness import Item, System, Task, stats
from harness.analysis.checks.base import Setting
from harness.analysis.compare.findings import labels_settle
from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.analysis.pairs import Pairing, RunPair
from harness.errors import CallError
from harness.judges import Judge, Opinion, load_judge
from harness.models.mock import normal, planted_quality, uniform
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

ITEMS = {f"q{n}": Item(id=f"q{n}", input=f"Question {n}") for n in range(300)}
TASK = Task(items=list(ITEMS.values()))
WINNERS = ("better", "worse")

# The size of gain that the usual method, with a fair judge, finds about 97 times in 100.
GAIN = 0.043

# What a reply gains over another, by the log ratio of their lengths.
TASTES = {
    "logarithmic": lambda ratio: 0.2 * ratio,
    "levels off": lambda ratio: 0.1 * math.tanh(4 * ratio),
    "fixed bonus": lambda ratio: 0.1 * ((ratio > 0) - (ratio < 0)),
}
LENGTHS = {"1/3": 1 / 3, "2/3": 2 / 3, "1.5": 1.5, "2": 2, "3": 3}


@dataclass(frozen=True)
class Scenario:
    name: str
    candidate: str = ""
    judge: str = ""
    gain: float = 0.0
    labels: int = 0
    lost_losses: float = 0.0
    taste: str | None = None
    tone: float = 0.0

    def models(self, seed):
        # A seed of its own for each trial and system; the judge's noise follows from the answers.
        candidate = f"mock:quality={0.5 + self.gain},seed={2 * seed + 1}{self.candidate}"
        return [f"mock:quality=0.5,seed={2 * seed}", candidate]

    def judge_spec(self, seed):
        return f"mock:noise=0.05,seed={seed}{self.judge}"


BOTH, BOTH_MORE = ",length=0.05,style=0.1", ",length=0.15,style=0.15"
SCENARIOS = [
    Scenario("Equal; fair judge"),
    Scenario("Equal; judge prefers the first slot", judge=",position=0.1"),
    Scenario("Equal; candidate 1.5x longer, judge prefers length", ",length=1.5", ",length=0.2"),
    Scenario("Equal; 3x longer", ",length=3", ",length=0.2"),
    Scenario("Equal; 30% of the candidate's losses fail to be judged", lost_losses=0.3),
    Scenario("Equal; judge prefers the candidate's Markdown; no labels", ",style=1", ",style=0.1"),
    Scenario("The same with 50 labels", ",style=1", ",style=0.1", labels=50),
    Scenario("The same with 60 labels", ",style=1", ",style=0.1", labels=60),
    Scenario("Equal; 3x longer and in Markdown, and the judge prefers both", ",length=3,style=1", BOTH),
    Scenario("The same at 1.5x, with Markdown in half of its replies", ",length=1.5,style=0.5", BOTH_MORE),
    Scenario("Equal; judge prefers the candidate's tone; no labels", tone=0.1),
    Scenario("The same with 30 labels", tone=0.1, labels=30),
    Scenario("Really better; fair judge", gain=GAIN),
    Scenario("Really better and 1.5x longer; fair judge", ",length=1.5", gain=GAIN),
    Scenario("Really better, and alone in using Markdown; fair judge", ",style=1", gain=GAIN),
    Scenario("The same, and 3x longer", ",style=1,length=3", gain=GAIN),
    Scenario("Really better; fair judge; 30 labels", gain=GAIN, labels=30),
]
LOOKS = [
    Scenario("Equal; fair judge"),
    Scenario("Equal; judge prefers the candidate's tone", tone=0.1),
    Scenario("The candidate is preferred on 70% of pairs; fair judge", gain=0.074),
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


class FlawedJudge(Judge):
    """The mock judge, or one with a flaw that it lacks."""

    def __init__(self, scenario, seed):
        self.scenario, self.seed, self.mock = scenario, seed, load_judge(scenario.judge_spec(seed))
        self.kind, self.source = self.mock.kind, self.mock.source

    async def consider(self, case, calls):
        flaws, (first, second) = self.scenario, case.outputs
        margin = planted_quality(case.item, first) - planted_quality(case.item, second)
        candidate = 1 if case.swapped else -1
        if margin * candidate < 0 and uniform("lost", self.seed, case.item.id) < flaws.lost_losses:
            raise CallError("simulated failure")
        if not (flaws.taste or flaws.tone):
            return await self.mock.consider(case, calls)
        margin += TASTES[flaws.taste](math.log(len(first) / len(second))) if flaws.taste else 0
        margin += flaws.tone * candidate + 0.05 * normal(self.seed, case.item.id, case.outputs)
        return Opinion("A" if margin > 0 else "B", "Simulated judgment.")


async def judged(scenario, seed):
    """The comparison and its runs, with the judge asked again for as long as the checks want it."""
    systems = [ReadySystem(System(model=model), TASK, {}, TableOptions()) for model in scenario.models(seed)]
    runs = [MemoryRun(id, system) for id, system in zip("bc", systems, strict=True)]
    judge = FlawedJudge(scenario, seed)
    judging = MemoryJudging(JudgingHeader(id="j", baseline="b", candidate="c", judge=judge.source))
    grading = Grading(TASK.items[:1], TASK.place, "pairwise", [], 1)
    async with Caller(Limits(), None) as caller:
        pending = [PendingRun(run, grading, system) for run, system in zip(runs, systems, strict=True)]
        work = Work(caller, pending, [PendingJudging(judging, judge, *runs, frozenset(ITEMS))])
        for item in TASK.items:
            await work.complete(item)
        labels = true_labels(runs, seed, scenario.labels)
        both = RunPair(*runs, judging, labels=BoundLabels(labels))
        while True:
            result = compare(both, Rule(), wanted=(wanted := []))
            if not wanted:
                return result, both
            for each in wanted:
                await work.rejudge(each, judge, ITEMS[each.item])


def true_labels(runs, seed, size, one_by_one=False):
    labels = []
    for item in random.Random(seed).sample(TASK.items, size):
        baseline, candidate = (planted_quality(item, run.output(item.id, 0)) for run in runs)
        value = 0.5 if baseline == candidate else float(candidate > baseline)
        labels.append(
            Label(item=item.id, rater="planted", value=value, batch=item.id if one_by_one else None)
        )
    return labels


def trial(scenario, seed):
    """The comparison, and whether one order with no checks would have named the candidate."""
    result, runs = asyncio.run(judged(scenario, seed))
    picks = [orders["candidate_first"].winner for orders in runs.judging.pairs.values()]
    usual = stats.mean([pick == "candidate" for pick in picks if pick in ("baseline", "candidate")]).low > 0.5
    return result, usual


def _outcome(scenario, seed):
    result, usual = trial(scenario, seed)
    rate = result.win_rate.label_corrected if scenario.labels >= 50 else None
    named = result.verdict == "better" if scenario.gain else result.verdict in WINNERS
    return {"usual": usual, "named": named, "covered": rate and not rate.excludes(0.5)}


def looked_at(scenario, seed, most=100):
    """Label one item at a time, and stop as soon as a winner is named, by the queue or by a plain test."""
    _, runs = asyncio.run(judged(scenario, seed))
    labels, rule = true_labels(runs.both, seed, most, one_by_one=True), Rule()
    pairs, signs = Pairing(runs, rule).pairs(), [2 * label.value - 1 for label in labels]
    sizes = range(1, most + 1)
    plain = any(stats.difference(signs[:size], (-1, 1)).difference.excludes(0) for size in sizes)
    for size in sizes:
        so_far = RunPair(*runs.both, runs.judging, labels=BoundLabels(labels[:size]))
        if labels_settle(pairs, Setting(Pairing(so_far, rule), ("b", "c"), rule)):
            verdict = compare(so_far, rule).verdict
            if verdict == "better" or (verdict == "worse" and not scenario.gain):
                return {"plain": plain, "named": True, "by 50": size <= 50}
    return {"plain": plain, "named": False, "by 50": False}


def top_against_bottom(seed, systems=8):
    """Rank equal systems, then compare the top with the bottom, in the same logs folder and in a new one."""
    task = Task(items=[Item(id=str(n), input=f"Question {n}", target=str(n)) for n in range(100)])
    models = [f"mock:accuracy=0.6,seed={systems * seed + n}" for n in range(systems)]
    with TemporaryDirectory() as logs, TemporaryDirectory() as new:
        top, *_, bottom = harness.run(task, models, logs=logs).leaderboard
        return {
            "afresh": harness.run(task, [bottom.name, top.name], logs=new).comparison.verdict in WINNERS,
            "named": harness.compare(bottom.run, top.run, logs=logs).verdict in WINNERS,
        }


def shares(outcome, trials, each=map):
    rows = list(each(outcome, range(trials)))
    return {key: None if rows[0][key] is None else fmean(row[key] for row in rows) for key in rows[0]}


def measure(scenario, trials, each=map):
    """Shares of the trials. With a real gain, only the right winner counts as named."""
    return shares(partial(_outcome, scenario), trials, each)


def verdicts(trials, each):
    yield "Planted truth", "One order, no checks", "This rule", "Corrected interval covers"
    for scenario in SCENARIOS:
        yield scenario.name, *measure(scenario, trials, each).values()


def lengths(trials, each):
    yield "The candidate's length", *LENGTHS
    rows = {f"Equal; bias: {taste}": {"taste": taste} for taste in TASTES}
    for name, truth in (rows | {"Really better; fair judge": {"gain": GAIN}}).items():
        cases = (Scenario(name, f",length={times}", **truth) for times in LENGTHS.values())
        yield name, *(measure(case, trials, each)["named"] for case in cases)


def looks(trials, each):
    yield "A look after each of 100 labels", "A plain test", "The queue", "The queue, by 50 labels"
    for scenario in LOOKS:
        yield scenario.name, *shares(partial(looked_at, scenario), trials, each).values()


def picked(trials, each):
    yield "Planted truth", "Without the ledger", "This rule"
    yield "The top of 8 equal systems against the bottom", *shares(top_against_bottom, trials, each).values()


TABLES = {table.__name__: table for table in (verdicts, lengths, looks, picked)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("tables", nargs="*", metavar="|".join(TABLES))
    given = parser.parse_args()
    if set(given.tables) - TABLES.keys():
        parser.error(f"The tables are: {', '.join(TABLES)}.")
    with ProcessPoolExecutor() as pool:
        for name in given.tables or TABLES:
            rows = TABLES[name](given.trials, partial(pool.map, chunksize=10))
            print(f"\n| {' | '.join(header := next(rows))} |\n{'|---' * len(header)}|")
            for title, *row in rows:
                cells = ("" if share is None else f"{share:.1%}" for share in row)
                print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
