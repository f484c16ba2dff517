"""Does the corrected interval keep its coverage when a team splits the queue? `python benchmarks/team_labels.py`

The truth drifts along the file, and the judge favours the candidate, so a draw that is not random misses.
"""

import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import harness
from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.records import digest
from harness.store.draws import Draw
from harness.store.folder import Logs
from harness.store.tables import write_table
from harness.workflows.labelling import Queue, QueuePart

ITEMS = 300


@dataclass(frozen=True)
class Team:
    labels: tuple[int, ...]
    """How many each rater gives."""
    overlap: float = 0.2
    on_clones: bool = False
    in_parts: bool = False


TEAMS = {
    "One rater": Team((60,)),
    "Three raters at one viewer": Team((40, 20, 10)),
    "The same, with 50% overlap": Team((50, 30, 10), 0.5),
    "Three raters on clones": Team((40, 20, 10), on_clones=True),
    "The same, each with a part": Team((40, 20, 10), on_clones=True, in_parts=True),
}


def plant(folder, rng):
    """A verdict, and each item's true preference."""
    truth = rng.random(ITEMS) < np.linspace(0.1, 0.9, ITEMS)
    picks = np.where(truth | (rng.random(ITEMS) < 0.5), "b", "a")
    rows = [
        {"id": n, "input": f"Q{n}", "output_a": "old", "output_b": "new", "a_first": pick, "b_first": pick}
        for n, pick in enumerate(picks)
    ]
    write_table(folder / "pairs.csv", list(rows[0]), rows)
    logs = Logs(folder / "logs")
    return logs, logs.ledger.find(harness.compare(pairs=folder / "pairs.csv", logs=logs.root).entry), truth


def trial(team, logs, entry, truth, rng):
    """The corrected win rate after the team has labelled a new draw, each rater in one sitting."""
    seed, merged = int(rng.integers(2**32)), b""
    shutil.rmtree(logs.root / "labels", ignore_errors=True)
    with patch.object(Draw, "number", lambda _, purpose, item: int(digest([seed, purpose, item]), 16)):
        queue = Queue(logs, entry)
        queue.set_overlap(team.overlap)
        file = logs.labels(*(run.id for run in queue.runs)).path
        for number, size in enumerate(team.labels, 1):
            rater, part = (
                f"rater-{number}-{seed}",
                QueuePart(number, len(team.labels)) if team.in_parts else None,
            )
            labels = [queue.label(id, "tie", rater) for id in queue.waiting(rater, part)[:size]]
            queue.keep(
                [label.model_copy(update={"value": float(truth[int(label.item)])}) for label in labels]
            )
            if team.on_clones:
                merged += file.read_bytes()
                file.unlink()
    if team.on_clones:
        file.write_bytes(merged)
    runs = queue.pair.with_labels(logs)
    # Several sittings get a wider interval, which could hide a biased draw. One lot gets the plain one.
    one_lot = [label.model_copy(update={"batch": None}) for label in runs.labels.labels]
    result = compare(replace(runs, labels=replace(runs.labels, labels=one_lot)), Rule())
    return result.win_rate.label_corrected, result.labels.random


def measure(team, trials, folder):
    """The share of intervals that cover the truth, the mean error, and the mean number of items labelled."""
    rng = np.random.default_rng(0)
    logs, entry, truth = plant(folder, rng)
    rates, sizes = zip(*(trial(team, logs, entry, truth, rng) for _ in range(trials)), strict=True)
    covered = np.mean([rate.low <= truth.mean() <= rate.high for rate in rates])
    return covered, np.mean([rate.value for rate in rates]) - truth.mean(), np.mean(sizes)


if __name__ == "__main__":
    print("| Team | Labels | Items labelled | Mean error | The interval covers |\n|---|---|---|---|---|")
    for name, team in TEAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            covered, error, size = measure(team, int(sys.argv[1]) if len(sys.argv) > 1 else 500, Path(folder))
        print(f"| {name} | {sum(team.labels)} | {size:.1f} | {error:+.1%} | {covered:.1%} |")
