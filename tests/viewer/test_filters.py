"""Which items a filter keeps, and which sample stands for each."""

import html
import os
import re
from itertools import cycle

import pytest
from fastapi.testclient import TestClient

import harness as api
from harness.viewer.app import create_app
from harness.viewer.library import Library
from tests.support.cli import essays, harness, refusal, sums, table


def ids(source="latest", **conditions):
    return sorted(row.item.id for row in api.items(source, **conditions).items)


@pytest.mark.slow
def test_a_system_on_a_judged_leaderboard_lists_its_failed_judgments():
    def judge(item, a, b):
        if "third" in (a, b) and int(item.id[1:]) < 3:
            raise api.CallError("no opinion")
        return "tie"

    systems = [
        api.System(name=name, model=lambda prompt, name=name: name) for name in ("first", "second", "third")
    ]
    api.run(essays(10), systems, judge=judge, retries=0)
    for pair in (["third"], ["second", "third"], ["third", "first"]):
        assert ids(pair=pair, only="failed") == ids(pair=pair, cause="judge-error") == ["e0", "e1", "e2"]
        assert "no opinion" in api.items(pair=pair, only="failed").items[0].remark
    assert ids(pair="second", only="failed") == []


@pytest.mark.slow
def test_a_figure_for_one_kind_of_item_opens_that_kind_alone():
    def flaky(prompt):
        if prompt.endswith(" 0?") or prompt.endswith((" 0.", " 1.")):
            raise api.CallError("down")
        return "7"

    closed = [{"id": f"c{n}", "input": f"Sum {n}?", "target": 7} for n in range(20)]
    mixed = table("mixed.csv", [*closed, *({"id": f"e{n}", "input": f"Explain {n}."} for n in range(20))])
    api.run(mixed, ["mock", flaky], judge="mock", retries=0)
    with TestClient(create_app(Library("logs")), base_url="http://127.0.0.1") as client:
        links = re.findall(
            r'<a href="([^"]*)">failures</a></dt><dd>(\d+) item', client.get("/entries/latest").text
        )
        listed = [re.search(r'id="found">(\d+)', client.get(html.unescape(to)).text)[1] for to, _ in links]
    assert listed == [size for _, size in links]
    assert sorted(listed) == ["1", "2", "3"]


def test_metadata_on_which_the_logs_differ_is_named_after_each():
    def run(name, wrong):
        return table(
            f"{name}.csv",
            (
                {"id": n, "score": int(n not in wrong), "fault": "made up" if n in wrong else "none"}
                for n in range(9)
            ),
        )

    harness("compare", run("old", ()), run("new", (2, 5)))
    assert '"fault (new)=made up"' in refusal("show", "latest", "--where", "fault=made up")
    rows = api.items(where="fault (new)=made up").to_rows()
    assert [(row["id"], row["fault (old)"], row["fault (new)"]) for row in rows] == [
        (id, "none", "made up") for id in "25"
    ]


@pytest.mark.parametrize("others", [0, 1])
def test_a_loss_in_length_shows_the_long_sample_with_its_own_value(others):
    sizes = cycle([1, 22, 400])
    systems = [
        api.System(name="old", model=lambda p: "x" * 50),
        api.System(name="new", model=lambda p: "x" * next(sizes)),
    ]
    result = api.run(sums(1), [*systems, *["mock"] * others], samples=3, concurrency=1)
    pair = ["old", "new"] * others
    (row,) = api.items(result, measure="characters", only="lost", pair=pair).to_rows()
    assert (len(row["output_b"]), row["score_b"], row["mean_b"]) == (400, 400, 141)
    assert api.items(result.runs[1], measure="characters").items[0].answers[0].score == 400


def test_search_and_export_see_tool_calls_and_turns_but_not_errors_that_were_mended(monkeypatch):
    monkeypatch.setenv("IS_DOWN", "yes")

    def agent(prompt):
        if "0" in prompt and os.environ.get("IS_DOWN"):
            raise api.CallError("upstream timeout")
        call = api.ToolCall(name="book_flight", arguments={"city": "Quito"})
        turns = [api.Message(role="assistant", content="An okapi.")] * ("2" in prompt)
        return api.Reply(text="", tool_calls=[call] * ("1" in prompt), trace=turns)

    system = api.System(name="agent", model=agent)
    run = api.run(sums(3), system, retries=0).runs[0]
    assert [ids(run, search=words) for words in ("timeout", "quito book_flight", "okapi")] == [
        ["q0"],
        ["q1"],
        ["q2"],
    ]
    assert api.items(run, search="quito").to_rows()[0]["tool_calls"][0]["name"] == "book_flight"
    monkeypatch.delenv("IS_DOWN")
    again = api.run(sums(3), system, retries=0).runs[0]
    assert (again.id, ids(again, search="timeout")) == (run.id, [])


def test_a_short_number_is_not_sought_in_the_hashes_that_stand_in_for_ids():
    run = api.run(
        api.Task(items=[{"input": f"Say {n}", "target": "a"} for n in range(90)]), lambda p: "a"
    ).runs[0]
    (row,) = api.items(run, search="49").items
    assert (row.item.input, ids(run, search=row.item.id[:6])) == ("Say 49", [row.item.id])
