"""What a reader and a rater see of a sample."""

import csv
import re
from pathlib import Path
from urllib.request import urlopen

import pytest

import harness as api
from tests.support.browser import viewer
from tests.support.cli import harness, harness_json, table


@pytest.mark.slow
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


def test_a_trace_keeps_a_measure_apart_from_a_fact_of_its_name_and_gives_a_reason_once():
    @api.judge
    def rubric(item, output):
        return api.judges.Opinion(0.5, "My reason.", criteria={"polite": 0.25, "right": 0.75})

    task = api.Task(items=[api.Item(id="q", turns=["Why?", "Sure?"])])
    run = api.run(task, "mock", measures={"calls": lambda item, output: 0.125, "tone": rubric}).runs[0].id
    text = harness("show", run, "q").stdout
    assert (re.findall(r"calls +([\d.]+)", text), text.count("My reason.")) == (["2", "0.125"], 1)


def test_the_viewers_ledger_shows_that_a_gate_refused_a_gain():
    task = api.Task(items=[{"input": str(n), "target": "1"} for n in range(60)])
    systems = ["mock:accuracy=0,cost=1", "mock:accuracy=1,cost=7"]
    api.run(task, systems, gate="better", guards={"cost": "20%"})
    with viewer() as address, urlopen(address) as page:
        text = page.read().decode()
    assert re.findall(r'pill (\w+)">(\w+)', text) == [("bad", "better")]
    assert "gate refused" in text
