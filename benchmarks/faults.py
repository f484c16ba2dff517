"""Does a run that meets failing calls and `kill -9` end as an undisturbed one does?

python -m benchmarks.faults [direct] [openai] [anthropic]
"""

import json
import random
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter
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


class Flaky:
    """Fails a fifth of the calls, and counts the replies that it gives twice."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.answered = Counter()
        self.failed = self.repeated = 0
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            if self.random.random() < 0.2:
                self.failed += 1
                return self.random.choice(FAULTS)
            self.repeated += self.answered[request.model, request.prompt] > 0
            self.answered[request.model, request.prompt] += 1
        time.sleep(0.01)
        return honest(request)


def trial(client, items, kills, folder, seed=0):
    """Returns whether the results are equal, the share of calls that failed, and the repeats after each kill."""
    flaky, chance = Flaky(seed), random.Random(seed)
    with Endpoint(honest) as server:

        def begin(logs):
            # Enough retries that no sample is left failed, which would take one more command.
            flags = ["--logs", Path(folder, logs), "--retries", 12, "--json"]
            return start(*command(client, server, items, folder), *flags, cwd=folder, env=addresses(server))

        expected = json.loads(ended(begin("undisturbed"), seconds=600)[0])
        server.answer = flaky
        repeats = []
        for _ in range(kills):
            goal = len(flaky.answered) + chance.randint(1, 3 * items // kills - 2 * CONCURRENCY)
            process = begin("disturbed")
            try:
                wait_until(lambda goal=goal, it=process: len(flaky.answered) >= goal or it.poll() is not None)
                time.sleep(chance.uniform(0, 0.02))
            finally:
                process.kill()
            ended(process, status=-9)
            repeats.append(flaky.repeated - sum(repeats))
        result = json.loads(ended(begin("disturbed"), seconds=600)[0])
        repeats.append(flaky.repeated - sum(repeats))
    found = outcomes(Path(folder, "disturbed"))
    equal = figures(result) == figures(expected) and found == outcomes(Path(folder, "undisturbed"))
    return equal, flaky.failed / (flaky.failed + flaky.answered.total()), repeats[1:]


def within_flight(repeats):
    """Whether the kills repeated only calls in flight. The next kill can come before all of them are."""
    return all(total <= kills * CONCURRENCY for kills, total in enumerate(accumulate(repeats), 1))


if __name__ == "__main__":
    for client in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            equal, failing, repeats = trial(client, 300, 20, folder)
        print(
            f"{client}: {failing:.0%} of calls failed, {len(repeats)} kills, results "
            f"{'equal' if equal else 'DIFFER'}, at most {max(repeats)} calls repeated by a kill "
            f"({CONCURRENCY} in flight), {sum(repeats)} in all",
            flush=True,
        )
        if not equal or not within_flight(repeats):
            sys.exit(1)
