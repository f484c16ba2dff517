"""Does a run that meets failing calls and `kill -9` end as an undisturbed one does?

python -m benchmarks.faults [direct | openai | anthropic] [--kills 200] [--seed 0]
"""

import argparse
import json
import random
import re
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from tests.support import endpoint
from tests.support.cli import table
from tests.support.endpoint import Drop, Endpoint, Error
from tests.support.processes import ended, outcomes, start, wait_until

CONCURRENCY = 8
MODELS = {
    "direct": ("small@{url}", "large@{url}", "critic@{url}"),
    "openai": ("openai/gpt-4o-mini", "openai/gpt-4o", "openai/gpt-4.1"),
    "anthropic": tuple(f"anthropic/claude-3-5-haiku-{version}" for version in ("1", "2", "3")),
}
FAULTS = [Error(status) for status in (200, 408, 409, 500, 503)]
FAULTS += [endpoint.RATE_LIMIT, endpoint.TORN, endpoint.NO_CHOICES, Drop(), Drop(midway=True)]
BRIEF = """import harness

@harness.scorer
def brief(item, output, sample):
    return {"short": len(output) < 33, "few_turns": len(sample.trace or ()) < 5}
"""
PASSING = {"activity", "cached", "created", "entry", "mean_seconds", "seconds"}
"""Fields that tell of one command's timing and work. An entry's id is a hash of logs, which hold timings."""


def honest(request):
    """A reply that depends on the request alone."""
    draw = zlib.crc32(f"{request.model} {request.prompt}".encode(errors="surrogatepass"))
    if "[[A]]" in request.prompt:
        return ("[[A]]", "[[B]]", "[[TIE]]")[draw % 3]
    return f"Take {draw}. The answer is {draw % 2}."


def command(client, server, items, folder="."):
    """Two systems on items of which half are scored and half are judged in pairs: three calls an item."""
    rows = ({"id": f"q{n}", "input": f"Question {n}?", "target": "" if n % 2 else 1} for n in range(items))
    baseline, candidate, judge = (model.format(url=server.url) for model in MODELS[client])
    task = table(str(Path(folder, "items.csv")), rows)
    return ["run", task, "-m", baseline, "-m", candidate, "--judge", judge, "--concurrency", CONCURRENCY]


def addresses(server):
    keys = {"OPENAI_API_KEY": "unused", "ANTHROPIC_API_KEY": "unused"}
    return keys | {"OPENAI_BASE_URL": server.url, "ANTHROPIC_BASE_URL": server.root}


def figures(result):
    """A run's result without what may differ between two runs: ids, paths, timings and activity."""
    verdict = {key: result["comparison"][key] for key in ("verdict", "difference", "p_value", "win_rate")}
    return [(run["name"], run["scored"], run["total"], run["metrics"]) for run in result["runs"]], verdict


def study(client, server, items, folder):
    """Write a task of conversations with a simulated user, judged in pairs and graded on further measures."""
    baseline, candidate, judge = (model.format(url=server.url) for model in MODELS[client])
    rubric = {
        "model": judge,
        "scale": [1, 5],
        "criteria": {"warmth": "It is kind.", "clarity": "It is clear."},
    }
    rows = [
        {"id": f"q{n}", "turns": [f"Question {n}?", f"And then, in case {n}?"][: 1 + n % 2]}
        | ({"target": 1} if n % 3 == 0 else {})
        for n in range(items)
    ]
    task = {
        "items": rows,
        "systems": {"old": {"model": baseline}, "new": {"model": candidate}},
        "user": {"model": judge, "goal": "Settle the matter.", "max_turns": 3},
        "judge": judge,
        "measures": {"manner": "manner", "even": "regex:pattern=[02468][.]", "brief": "brief"},
    }
    files = {
        "study.yaml": json.dumps(task),
        "judges/manner.yaml": json.dumps(rubric),
        "scorers/brief.py": BRIEF,
    }
    for name, text in files.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(text)
    # Enough retries that no sample is left failed, which would take one more command.
    return ["run", "study.yaml", "--concurrency", CONCURRENCY, "--retries", 12, "--json"]


def everyone(request):
    """Plays the systems, the simulated user and both judges. A reply depends on the request alone."""
    draw = zlib.crc32(f"{request.model} {request.prompt}".encode())
    if "warmth (" in request.prompt:
        return f"warmth: [[{1 + draw % 5}]]\nclarity: [[{1 + draw // 5 % 5}]]"
    if "[END]" in request.prompt:
        return "[END]" if draw % 2 else f"Tell me more about {draw}."
    return honest(request)


def lasting(value):
    """A result without what may differ between two runs: timings, and what this one command did."""
    if isinstance(value, dict):
        return {key: lasting(member) for key, member in value.items() if key not in PASSING}
    if isinstance(value, list):
        # The caveat that a resumed run has reused replies.
        return [
            lasting(each) for each in value if not (isinstance(each, dict) and each.get("code") == "reused")
        ]
    # A printed command names the ledger's entry, whose id depends on the time.
    return re.sub(r"(?<=harness show )\w+", "ENTRY", value) if isinstance(value, str) else value


def differences(one, other, place="result"):
    """The places at which two results differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        pairs = {key: (one.get(key), other.get(key)) for key in one | other}
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        pairs = dict(enumerate(zip(one, other, strict=True)))
    else:
        return [] if one == other else [f"{place}: {one!r:.200} and {other!r:.200}"]
    return [found for key, pair in pairs.items() for found in differences(*pair, f"{place}.{key}")]


class Flaky:
    """Fails a fifth of the calls, and counts those under way and the replies that it gives twice."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.answered = Counter()
        self.failed = self.repeated = self.in_flight = 0
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            if self.random.random() < 0.2:
                self.failed += 1
                return self.random.choice(FAULTS)
            self.repeated += self.answered[request.model, request.prompt] > 0
            self.answered[request.model, request.prompt] += 1
            self.in_flight += 1
            delay = self.random.uniform(0.005, 0.04)
        time.sleep(delay)
        with self._lock:
            self.in_flight -= 1
        return everyone(request)


@dataclass
class Trial:
    differences: list
    """Between the disturbed run and the undisturbed one."""
    calls: int
    records: Counter
    measures: list
    failing: float
    """The share of calls that failed."""
    kills: int
    landed: int
    """Kills of a process that had made new calls, and was waiting for the reply to one."""
    repeats: list
    """Calls made again after each kill."""


def kill_midway(process, flaky, goal, delay):
    """Kill a process `delay` after the server has had `goal` different calls. Says whether one was in flight."""
    try:
        wait_until(lambda: len(flaky.answered) >= goal or process.poll() is not None)
        time.sleep(delay)
        was_waiting = flaky.in_flight > 0
    finally:
        process.kill()
    ended(process, status=-9)
    wait_until(lambda: not flaky.in_flight)
    return was_waiting


def trial(client, items, kills, folder, seed=0):
    """Run a study once in peace, and once with failing calls until `kills` have landed in mid-work."""
    flaky, chance = Flaky(seed), random.Random(seed)
    calm, rough = Path(folder, "undisturbed"), Path(folder, "disturbed")
    with Endpoint(everyone) as server:

        def begin(project):
            project.mkdir(exist_ok=True)
            return start(*study(client, server, items, project), cwd=project, env=addresses(server))

        expected = json.loads(ended(begin(calm), seconds=1800)[0])
        calls, server.answer = len(server.requests), flaky
        landed, repeats = 0, []
        while landed < kills and (left := calls - len(flaky.answered) - 2 * CONCURRENCY) > 0:
            # On average an equal share of the work left, less the calls that start before the kill takes effect.
            step = chance.randint(1, max(1, 2 * (left // (kills - landed + 1) - CONCURRENCY)))
            landed += kill_midway(begin(rough), flaky, len(flaky.answered) + step, chance.uniform(0, 0.02))
            repeats.append(flaky.repeated - sum(repeats))
        result = json.loads(ended(begin(rough), seconds=1800)[0])
        repeats.append(flaky.repeated - sum(repeats))
    kept = [outcomes(project / "logs") for project in (calm, rough)]
    return Trial(
        differences=differences(lasting(expected), lasting(result)) + differences(*kept, "records"),
        calls=calls,
        records=Counter(json.loads(record)["type"] for record in kept[1]),
        measures=list(result["comparison"]["measures"]),
        failing=flaky.failed / (flaky.failed + flaky.answered.total()),
        kills=len(repeats) - 1,
        landed=landed,
        repeats=repeats[1:],
    )


def within_flight(repeats):
    """Whether the kills repeated only calls in flight. The next kill can come before all of them are."""
    return all(total <= kills * CONCURRENCY for kills, total in enumerate(accumulate(repeats), 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("client", nargs="?", default="direct", choices=MODELS)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    asked, began = parser.parse_args(), time.monotonic()
    items = 10 + 2 * asked.kills
    with tempfile.TemporaryDirectory() as folder:
        done = trial(asked.client, items, asked.kills, folder, asked.seed)
    print(f"{asked.client}: {items} items, {done.calls} calls, {done.failing:.0%} of attempts failed")
    print(f"records   {dict(done.records)}\nmeasures  {', '.join(done.measures)}")
    print(f"kills     {done.kills}, of which {done.landed} with calls in flight")
    print(
        f"repeats   {sum(done.repeats)} calls, at most {max(done.repeats)} after a kill ({CONCURRENCY} at once)"
    )
    print(f"results   {'DIFFER' if done.differences else 'equal'}, in {time.monotonic() - began:.0f} s")
    print(*done.differences[:20], sep="\n", end="")
    return bool(done.differences) or done.landed < asked.kills or not within_flight(done.repeats)


if __name__ == "__main__":
    sys.exit(main())
