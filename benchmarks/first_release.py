"""The viewer, `list` and a leaderboard, side by side with the first release. Each reads logs that it wrote itself.

python benchmarks/first_release.py [viewer] [list] [leaderboard] [--rounds N]
"""

import argparse
import csv
import io
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
FIRST_RELEASE = "1d77999"

IMPORT = """
import sys, pathlib
from harness.cli import main
for table in sorted(pathlib.Path(sys.argv[1]).glob("*.csv")):
    sys.argv = ["harness", "import", str(table)]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code
"""
VIEW = """
import time
from fastapi.testclient import TestClient
from harness.viewer.app import create_app
from harness.viewer.library import Library
with TestClient(create_app(Library("logs")), base_url="http://127.0.0.1") as client:
    for address in ("/entries/latest", "/entries/latest/items?q=answer", "/entries/latest/items?q=99417"):
        start = time.perf_counter()
        client.get(address).raise_for_status()
        print(time.perf_counter() - start)
"""


class Release:
    def __init__(self, code, folder):
        self.code, self.folder = code, folder
        folder.mkdir()

    def python(self, *arguments):
        """Returns the seconds that it took, and what it printed."""
        # An installed package has its bytecode.
        environment = os.environ | {
            "PYTHONPATH": str(self.code),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(self.folder.parent.parent / "bytecode"),
            "HARNESS_LOGS": "logs",
        }
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{self.code} failed:\n{done.stderr[-2000:]}")
        return time.perf_counter() - start, done.stdout

    def harness(self, *arguments):
        return self.python("-m", "harness", *arguments)[0]

    def run_ids(self):
        return sorted(path.stem for path in self.folder.glob("logs/runs/*.jsonl"))


def write_tables(folder, systems, items):
    draw = random.Random(0)
    for system in range(systems):
        accuracy = 0.7 + 0.1 * system / systems
        with (folder / f"system{system:04}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "input", "output", "score", "topic"])
            for n in range(items):
                score = int(draw.random() < accuracy)
                writer.writerow([f"q{n}", f"Question {n}", f"The answer is {n}. " * 10, score, "abcd"[n % 4]])


def viewer(folder, releases):
    """The first views of two systems on 100,000 samples, one after another in a new viewer."""
    write_tables(folder, 2, 100_000)
    for release in releases:
        release.harness("compare", *sorted(folder.glob("*.csv")))
    names = "verdict", "search, all match", "search, one matches"
    return lambda release: dict(zip(names, map(float, release.python("-c", VIEW)[1].split()), strict=True))


def listing(folder, releases):
    """The whole command, on 2,000 runs of 100 items."""
    write_tables(folder, 2_000, 100)
    for release in releases:
        release.python("-c", IMPORT, folder)
    return lambda release: {"list": release.harness("list")}


def leaderboard(folder, releases):
    """The whole command, on 50 runs of 1,000 items."""
    write_tables(folder, 50, 1_000)
    for release in releases:
        release.python("-c", IMPORT, folder)
    return lambda release: {"compare": release.harness("compare", *release.run_ids())}


PARTS = {"viewer": viewer, "list": listing, "leaderboard": leaderboard}


def side_by_side(part, folder, first, rounds):
    old, new = Release(first, folder / "old"), Release(ROOT, folder / "new")
    measure = part(folder, [old, new])
    times = []
    for _ in range(rounds):
        before, after = measure(old), measure(new)
        shutil.rmtree(new.folder / "logs" / "index")
        times.append((before, after, measure(new)))
    for name in times[0][0]:
        before, after, unindexed = (median(each[side][name] for each in times) for side in range(3))
        print(
            f"{name:20} {before:6.2f} s then, {after:5.2f} s now: {before / after:4.1f}x.  "
            f"With the index deleted, {unindexed:5.2f} s: {before / unindexed:4.1f}x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help="all of them, if none is named")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 10))
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}. Choose from {', '.join(PARTS)}.")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "harness"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        parser.error(f"this checkout lacks the commit {FIRST_RELEASE}. Fetch the whole history.")
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(first := Path(scratch, "first"), filter="data")
        for name in given.parts:
            print(f"\n{PARTS[name].__doc__} ({os.cpu_count()} cores, load {os.getloadavg()[0]:.1f})")
            (folder := Path(scratch, name)).mkdir()
            side_by_side(PARTS[name], folder, first, given.rounds)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main()
