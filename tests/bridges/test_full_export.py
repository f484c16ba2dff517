"""`harness export --full`, read back as a spreadsheet or a script would."""

import csv
import json
from pathlib import Path

import pytest

from tests.bridges.test_chat_logs import logged
from tests.support.cli import harness, harness_json, table


def test_a_full_table_has_every_measure_and_is_safe_in_a_spreadsheet():
    items = [{"id": "a", "input": "=1+1", "target": "2", "topic": "@sums", "cost": "dear"}]
    replies = table("replies.jsonl", [{"id": "a", "output": "It is 2"}])
    measures = ["--measure", "same=exact", "--measure", "holds=contains"]
    [run] = harness_json("run", table("items.jsonl", items), "-m", f"replay:{replies}", *measures)["runs"]
    for _ in range(2):
        harness("export", run["id"], "--out", "full.csv", "--full")
    [row] = csv.DictReader(Path("full.csv").read_text().splitlines())
    assert (row["input"], row["target"], row["topic"]) == ("'=1+1", "2", "'@sums")
    assert (float(row["same"]), float(row["holds"]), row["score"]) == (0, 1, row["same"])
    assert (row["cost"], row["metadata_cost"]) == ("", "dear")


def test_a_full_table_has_what_each_reply_took():
    file = table("log.jsonl", [logged(0), logged(1, error="timed out")])
    harness("export", file, "--out", "full.jsonl", "--full", "--price", "old=1000,2000")
    answered, failed = map(json.loads, Path("full.jsonl").read_text().splitlines())
    assert (answered["tokens"], answered["seconds"], answered["doubtful"]) == (11, 1.5, False)
    assert answered["cost"] == pytest.approx((9 * 1000 + 2 * 2000) / 1e6)
    assert answered["input"][-1] == {"role": "user", "content": "Question 0"}
    assert (failed["status"], failed["error"], failed["output"], failed["cost"]) == (
        "error",
        "timed out",
        None,
        None,
    )


def test_a_leaderboard_has_a_row_for_each_system():
    files = [
        table(f"{name}.csv", ({"id": n, "score": int(n < right)} for n in range(40)))
        for name, right in {"low": 10, "high": 38, "middle": 24}.items()
    ]
    harness("export", harness_json("compare", *files)["entry"], "--out", "board.csv")
    rows = list(csv.DictReader(Path("board.csv").read_text().splitlines()))
    assert [(row["name"], float(row["score_value"])) for row in rows] == [
        ("high", 0.95),
        ("middle", 0.6),
        ("low", 0.25),
    ]
