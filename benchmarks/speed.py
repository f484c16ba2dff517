"""CPU, throughput, memory and time of the real commands, beside the peers, against one simulated endpoint.

python benchmarks/speed.py [cpu] [throughput] [scale] [two] [judged] [million] [help] [--peers PYTHON] [--rounds N]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

HERE, PROGRAMS = Path(__file__).resolve().parent, Path(sys.executable).parent
CONCURRENCY = 32
SIZES = 10_000, 100_000
VIEW = """
import sys
from fastapi.testclient import TestClient
from harness.viewer.app import create_app
from harness.viewer.library import Library
with TestClient(create_app(Library("logs")), base_url="http://127.0.0.1") as client:
    for page in ("", "/items", "/items?only=lost&page=9", "/items?q=99417", "/items/7"):
        client.get(f"/entries/latest{page}").raise_for_status()
    client.get(f"/runs/{sys.argv[1]}").raise_for_status()
"""
MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024  # In the units of ru_maxrss.


@dataclass(frozen=True)
class Cost:
    cpu: float
    seconds: float
    megabytes: float
    busy_seconds: float
    """From the endpoint's first request to its last reply."""
    output: str


@dataclass(frozen=True)
class Bench:
    port: int
    folder: Path
    peers: str
    rounds: int

    def url(self, milliseconds=0):
        return f"http://127.0.0.1:{self.port}/{milliseconds}/v1"

    def start(self, size):
        """Begin again with no logs or cache, and this many distinct items."""
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        with (self.folder / "items.jsonl").open("w") as file:
            for n in range(size):
                question = f"A shop sold some pens on Monday and more on Tuesday. What is {n} + {n % 89}?"
                print(json.dumps({"id": f"q{n}", "input": question, "target": str(n + n % 89)}), file=file)

    def measure(self, *command, calls=0):
        """What a command costs. It must succeed, and make exactly `calls` calls."""
        environment = os.environ | {
            "BENCH_BASE_URL": self.url(),
            "BENCH_API_KEY": "unused",
            "HARNESS_LOGS": "logs",
            "HF_HOME": str(self.folder / "hf"),
            "HF_HUB_OFFLINE": "1",
            "PYTHONDONTWRITEBYTECODE": "",  # An installed package has its bytecode.
        }
        out, err = self.folder / "stdout", self.folder / "stderr"
        with out.open("w") as stdout, err.open("w") as stderr:
            began = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=stdout, stderr=stderr
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/")
        served = json.load(connection.getresponse())
        if process.returncode or served["calls"] != calls:
            sys.exit(f"{command} failed, with {served['calls']} of {calls} calls:\n{err.read_text()[-2000:]}")
        cpu = usage.ru_utime + usage.ru_stime
        return Cost(cpu, seconds, usage.ru_maxrss / MEGABYTE, served["seconds"], out.read_text())

    def harness(self, *arguments, calls=0):
        return self.measure(PROGRAMS / "harness", *arguments, "--json", calls=calls)

    def run(self, *arguments, calls, concurrency=CONCURRENCY):
        return self.harness("run", "items.jsonl", *arguments, f"--concurrency={concurrency}", calls=calls)


def cpu(bench):
    """CPU for each further sample: the median slope between two sizes, which leaves out the start."""

    def ours(model):
        def once(size):
            cost = bench.run("-m", model, "--scorer=numeric", calls=size)
            return cost.cpu, json.loads(cost.output)["runs"][0]["metrics"]["mean"]["value"]

        return once

    def peer(name, python):
        def once(size):
            script = HERE / "speed_peers.py"
            cost = bench.measure(
                python, script, name, "items.jsonl", bench.url(), str(CONCURRENCY), calls=size
            )
            return cost.cpu, float(cost.output.split()[-1])

        probe = f"import importlib.util as u; raise SystemExit(not u.find_spec('{name}'))"
        return once if subprocess.run([python, "-c", probe]).returncode == 0 else None

    tools = {
        "inspect_ai.eval": (peer("inspect_ai", sys.executable), 200, 1_200),
        "pydantic-evals": (peer("pydantic_evals", bench.peers), 500, 3_500),
        "lm-eval": (peer("lm_eval", bench.peers), 1_000, 11_000),
        "harness, direct": (ours(f"a@{bench.url()}"), 1_000, 21_000),
        "a bare aiohttp loop": (peer("aiohttp", sys.executable), 1_000, 21_000),
        "harness, Inspect's provider": (ours("openai-api/bench/a"), 500, 3_500),
    }
    for name in [name for name, (once, *_) in tools.items() if once is None]:
        print(f"{name:28} not measured: {bench.peers} lacks it. Give --peers PYTHON.")
        del tools[name]

    def spend(once, size):
        bench.start(size)
        seconds, accuracy = once(size)
        if not 0.7 < accuracy < 0.9:
            sys.exit(f"A tool scored {accuracy:.0%} where the endpoint is right four times in five.")
        return seconds

    for once, *_ in tools.values():
        bench.start(10)
        once(10)  # Fills the caches of files and bytecode.
    slopes = {name: [] for name in tools}
    # The tools take turns, since a virtual machine's speed drifts from one minute to the next.
    for _ in range(bench.rounds):
        for name, (once, small, large) in tools.items():
            slopes[name].append(1000 * (spend(once, large) - spend(once, small)) / (large - small))
    for name, found in slopes.items():
        ratio = median(slopes["inspect_ai.eval"]) / median(found)
        print(
            f"{name:28} {median(found):6.2f} ms a sample ({min(found):.2f} to {max(found):.2f})  "
            f"{ratio:5.1f}x less than Inspect"
        )


def throughput(bench):
    """The share of the ideal 1,280 calls a second at 200 ms and 256 connections, from first request to last reply."""
    calls, url = 256 * 100, bench.url(200)

    def ours(*names):
        bench.start(calls // len(names))
        models = (f"--model={name}@{url}" for name in names)
        return bench.run(*models, "--scorer=numeric", calls=calls, concurrency=256)

    def bare():
        bench.start(calls)
        script = HERE / "speed_peers.py"
        return bench.measure(sys.executable, script, "aiohttp", "items.jsonl", url, "256", calls=calls)

    for _ in range(bench.rounds):
        costs = {"one system": ours("a"), "two systems": ours("a", "b"), "a bare aiohttp loop": bare()}
        print("  ".join(f"{name} {calls / cost.busy_seconds / 1280:.1%}" for name, cost in costs.items()))


def scale(bench):
    """One system, from 10,000 to 100,000 items."""

    def steps(size):
        arguments = "-m", f"a@{bench.url()}", "--scorer=numeric"
        run = bench.run(*arguments, calls=size)
        return {
            "run": run,
            "resume": bench.run(*arguments, calls=0),
            "export": bench.harness("export", run_ids(run)[0], "--out=samples.jsonl"),
        }

    grow(bench, steps)


def two(bench, sizes=SIZES):
    """Two systems, their verdict and six pages of the viewer, from 10,000 to 100,000 items."""

    def steps(size):
        run = bench.run(
            "-m", f"a@{bench.url()}", "-m", f"b@{bench.url()}", "--scorer=numeric", calls=2 * size
        )
        return {
            "run": run,
            "compare": bench.harness("compare", *run_ids(run)),
            "view": bench.measure(sys.executable, "-c", VIEW, run_ids(run)[0]),
        }

    grow(bench, steps, sizes)


def million(bench):
    """The same, from 100,000 to 1,000,000 items for each system. It needs 8 GB of disk."""
    two(bench, (100_000, 1_000_000))


def judged(bench):
    """Two systems under a pairwise judge, in both orders, from 10,000 to 100,000 items."""

    def steps(size):
        judge = f"--judge=judge@{bench.url()}"
        run = bench.run("-m", f"a@{bench.url()}", "-m", f"b@{bench.url()}", judge, calls=4 * size)
        return {"run": run, "compare": bench.harness("compare", *run_ids(run))}

    grow(bench, steps)


def run_ids(cost):
    return [run["id"] for run in json.loads(cost.output)["runs"]]


def grow(bench, steps, sizes=SIZES):
    costs = []
    for size in sizes:
        bench.start(size)
        costs.append(steps(size))
    for name, small in costs[0].items():
        large = costs[1][name]
        print(
            f"{name:8} {small.seconds:5.1f} to {large.seconds:5.1f} s ({large.seconds / small.seconds:4.1f}x)  "
            f"CPU {small.cpu:5.1f} to {large.cpu:5.1f} s ({large.cpu / small.cpu:4.1f}x)  "
            f"peak {small.megabytes:4.0f} to {large.megabytes:4.0f} MB ({large.megabytes - small.megabytes:+.0f})"
        )


def start_up(bench):
    """--help, the best of five."""
    ours, theirs = (
        min(bench.measure(PROGRAMS / name, "--help").seconds for _ in range(5))
        for name in ("harness", "inspect")
    )
    print(f"harness {ours * 1000:.0f} ms  inspect {theirs * 1000:.0f} ms  {theirs / ours:.1f}x faster")


PARTS = {
    "cpu": cpu,
    "throughput": throughput,
    "scale": scale,
    "two": two,
    "judged": judged,
    "million": million,
    "help": start_up,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=[name for name in PARTS if name != "million"],
        help="all but million, if none is named",
    )
    parser.add_argument("--peers", default=sys.executable, help="a Python with pydantic-evals and lm-eval")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10), help="of cpu and throughput")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}. Choose from {', '.join(PARTS)}.")
    if not (peers := shutil.which(given.peers)):
        parser.error(f"{given.peers} is not a program.")
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([sys.executable, HERE / "speed_server.py"], stdout=subprocess.PIPE) as server,
    ):
        try:
            port = int(server.stdout.readline())
            bench = Bench(port, Path(folder), str(Path(peers).absolute()), given.rounds)
            for name in given.parts:
                print(f"\n{PARTS[name].__doc__} ({os.cpu_count()} cores, load {os.getloadavg()[0]:.1f})")
                PARTS[name](bench)
        finally:
            server.terminate()


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main()
