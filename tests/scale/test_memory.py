"""What is held for each item, counted by tracemalloc."""

import gc
import shutil
import tracemalloc
from pathlib import Path

import pytest

from harness.store.runs import Run
from tests.support.cli import harness_json, sums


def peak(*arguments, status=0):
    tracemalloc.start()
    try:
        return harness_json(*arguments, status=status), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_samples_that_the_budget_never_reaches_take_no_memory():
    harness_json("run", sums(3), "-m", "mock")  # Imports all that it needs.
    result, size = peak("run", "sums.csv", "-m", "mock", "--samples=100000", "--max-calls=10", status=3)
    assert (result["runs"][0]["scored"], result["runs"][0]["total"]) == (10, 300_000)
    assert size < 10e6


def test_an_item_with_many_samples_gets_each_once():
    result = harness_json(
        "run", sums(3), "-m", "mock", "-m", "mock:seed=1", "--samples=70", "--concurrency=4"
    )
    assert ([run["scored"] for run in result["runs"]], result["activity"]["calls"]) == ([210, 210], 420)


@pytest.mark.slow
def test_an_open_run_holds_little_more_than_its_ids():
    path = Path(harness_json("run", sums(2000), "-m", "mock")["runs"][0]["log"])
    shutil.rmtree("logs/index")
    gc.collect()
    tracemalloc.start()
    run = Run.open(path)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(run.items) < 400
