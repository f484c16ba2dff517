"""A table's items are held packed, and come back as they were read."""

import json
import sys
from pathlib import Path

import harness
from harness.store.tables import TableOptions
from harness.tasks.loading import load_task

ROWS = [
    {"input": "same", "target": "0"},
    {"input": "same", "target": ["1", "one"], "cluster": "c", "level": 0, "tags": [], "gap": None},
    {"input": [{"role": "user", "content": "odd \ud800 \0 \u2028"}], "choices": ["x", "y"], "target": "x"},
    {"input": "same", "target": "0"},
]


def written(rows):
    Path("items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "items.jsonl"


def test_a_table_gives_the_same_items_to_a_command_and_to_python():
    held, packed = harness.Task(items=written(ROWS)).items, load_task("items.jsonl", TableOptions()).items
    assert isinstance(held, list)
    assert list(packed) == held
    assert (list(packed[1:3]), packed[-1], len(packed)) == (held[1:3], held[-1], 4)
    assert len({item.id for item in packed}) == 4


def test_a_command_keeps_one_object_for_each_item_of_a_table():
    load_task(written(ROWS), TableOptions())
    path = written({"input": f"What is {n} + 1?", "target": str(n + 1)} for n in range(5000))
    before = sys.getallocatedblocks()
    task = load_task(path, TableOptions())
    assert sys.getallocatedblocks() - before < 2 * len(task.items)
