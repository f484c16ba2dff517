"""What a reader and a rater see of a sample."""

import csv
import re
from pathlib import Path
from urllib.request import urlopen

import harness as api
from tests.support.browser import viewer
from tests.support.cli import harness, harness_json, table


def test_a_trace_shows_each_criterion():
    def by_criterion(item, output):
        return {"polite": 0.25, "right": 0.75}

    task = api.Task(items=[api.Item(id="q", input="Why?")], judge=api.judge(by_criterion))
    run = api.run(task, "mock").runs[0].id
    with viewer() as address, urlopen(f"{address}/runs/{run}/items/1") as page:
        texts = harness("show", run, "q").stdout, re.sub("<[^>]*>", " ", page.read().decode())
    for text in texts:
        assert re.findall(r"criterion (\w+)\s+([\d.]+)", text) == [("polite", "0.25"), ("right", "0.75")]


def test_a_sheet_shows_the_whole_conversation_and_its_labels_count():
    data = table("t.jsonl", ({"turns": [f"Why {n}?", "Sure?"]} for n in range(4)))
    entry = harness_json("run", data, "-m", "mock", "-m", "mock:seed=1", "--judge", "mock")["comparison"][
        "entry"
    ]
    harness("label", "--out", "sheet.csv")
    with Path("sheet.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert re.findall(r"^(\w+): ", rows[0]["left"], re.M) == ["assistant", "user", "assistant"]
    table("sheet.csv", (row | {"label": "left"} for row in rows))
    harness("label", entry, "--read", "sheet.csv")
    assert sum(len(file.read_text().splitlines()) for file in Path("logs/labels").glob("*.jsonl")) == 4
