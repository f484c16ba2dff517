"""A fault that every call would meet stops the run cheaply, whatever its words. Bad items never do."""

import threading
from collections import Counter
from pathlib import Path

import pytest

from tests.support import endpoint as faults
from tests.support.cli import essays, harness, harness_json, refusal, sums, table
from tests.support.endpoint import Completion, Error
from tests.support.services import adding, named, number

ODD = Error(400, "Das geht so nicht")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a busy machine begins no more items than an idle one."""
    monkeypatch.setattr("harness.runner.trial._PATIENCE_SECONDS", 600)


def breaking(service, model, fault=ODD):
    service.answer = lambda sent: fault if sent.model == model else adding(sent)


def calls(service):
    return Counter(sent.model for sent in service.requests)


def systems(service):
    return ["-m", f"a@{service.url}", "-m", f"b@{service.url}"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "items"),
    [(ODD, 8), (Error(500, "Kaputt"), 8), (Completion("", "odd"), 8), (faults.FILTERED, 24)],
)
def test_a_system_that_always_fails_stops_the_run_before_the_other_is_paid_for(service, fault, items):
    breaking(service, "b", fault)
    command = ["run", sums(100), *systems(service), "--retries", 0]
    refusal(*command)
    assert calls(service) == {"a": items, "b": items}
    service.answer = adding
    harness(*command)
    assert calls(service) == {"a": 100, "b": 100 + items}


@pytest.mark.slow
@pytest.mark.parametrize("route", ["openai", "anthropic"])
def test_a_refused_setting_is_named(service, route):
    service.answer = lambda sent: Error(400, "max_tokens: 9 is not on offer")
    assert "not on offer" in refusal("run", sums(100), "-m", named(route, service), "--set", "max_tokens=9")
    assert len(service.requests) == 8


@pytest.mark.parametrize(
    ("task", "flags"),
    [
        (essays, "--judge pairwise:{bad}"),
        (essays, "--judge rubric:{bad}"),
        (essays, "--judge jury:{good}+{bad}"),
        (sums, "--measure polite=rubric:{bad}"),
        (sums, "--recheck {bad}"),
        (sums, "--judge pairwise:{bad} --scorer pairwise --stop-early"),
    ],
)
@pytest.mark.parametrize("fault", [ODD, "No idea."])
def test_a_judge_that_always_fails_stops_the_run_before_the_systems_are_paid_for(service, task, flags, fault):
    breaking(service, "bad", fault)
    flags = flags.format(bad=f"bad@{service.url}", good=f"good@{service.url}").split()
    assert "bad" in refusal("run", task(100), *systems(service), *flags)
    assert calls(service)["a"] <= 8


def test_a_judge_is_tried_first_though_its_items_or_its_task_come_last(service):
    breaking(service, "bad", faults.BAD_KEY)
    rows = [{"input": f"What is {n} + {n}?", "target": 2 * n} for n in range(50)] + [{"input": "Explain."}]
    refusal("run", table("mixed.csv", rows), *systems(service), "--judge", f"bad@{service.url}")
    assert calls(service)["a"] <= 2
    service.requests.clear()
    Path("open.yaml").write_text(f"items: {essays(5)}\njudge: bad@{service.url}\n")
    command = ["run", sums(50), "open.yaml", *systems(service), "--logs", "suite"]
    refusal(*command)
    assert calls(service)["a"] == 1


def test_the_trial_of_a_later_task_is_counted_once_and_is_no_reuse(service):
    Path("open.yaml").write_text(f"items: {essays(5)}\njudge: critic@{service.url}\n")
    result = harness_json("run", sums(4), "open.yaml", *systems(service))
    assert calls(service) == {"a": 9, "b": 9, "critic": 10}
    assert [result["activity"][key] for key in ("calls", "resumed", "cached", "old_replies")] == [28, 0, 0, 0]


@pytest.mark.slow
def test_regrading_and_audits_stop_too(service):
    first = harness_json("run", essays(60), *systems(service), "--judge", f"good@{service.url}")
    ids = [run["id"] for run in first["runs"]]
    breaking(service, "bad")
    for command in (["score", ids[0]], ["compare", *ids], ["audit", *ids]):
        service.requests.clear()
        refusal(*command, "--judge", f"bad@{service.url}")
        assert len(service.requests) < 60


@pytest.mark.parametrize("fault", [ODD, faults.OVERFLOW, faults.FILTERED])
@pytest.mark.parametrize("bad", [range(1), range(40), range(20, 60), range(0, 60, 2)])
def test_bad_items_stop_neither_a_run_nor_its_repeat(service, fault, bad):
    service.answer = lambda sent: fault if number(sent) in bad else adding(sent)
    for _ in range(2):
        [run] = harness_json("run", sums(60), "-m", named("direct", service), status=3)["runs"]
        assert run["scored"] == 60 - len(bad)
    asked = Counter(map(number, service.requests))
    assert [asked[n] for n in range(60)] == [2 if n in bad else 1 for n in range(60)]


def test_repeating_a_stopped_command_gets_past_the_items_that_stopped_it(service):
    service.answer = lambda sent: adding(sent) if number(sent) in (None, 1) else ODD
    command = ["run", sums(30), "-m", named("direct", service)]
    refusal(*command)
    assert harness_json(*command, status=3)["runs"][0]["scored"] == 1


@pytest.mark.slow
def test_a_fault_that_begins_in_mid_run_stops_it(service):
    service.answer = lambda sent: adding(sent) if len(service.requests) <= 20 else ODD
    command = ["run", sums(300), "-m", named("direct", service), "--concurrency", 4]
    assert ODD.message in refusal(*command)
    assert len(service.requests) < 60
    service.answer = adding
    assert harness_json(*command)["runs"][0]["scored"] == 300


def test_a_first_item_that_hangs_does_not_hold_up_the_rest(service, monkeypatch):
    monkeypatch.setattr("harness.runner.trial._PATIENCE_SECONDS", 0.01)
    reached_the_end = threading.Event()

    def answer(sent):
        if number(sent) == 28:
            reached_the_end.set()
        return adding(sent) if number(sent) or reached_the_end.wait(30) else ODD

    service.answer = answer
    assert harness_json("run", sums(30), "-m", named("direct", service))["activity"]["calls"] == 30


def test_items_whose_own_tools_are_refused_stop_no_run(service):
    service.answer = lambda sent: ODD if sent.body.get("tools") else adding(sent)
    rows = [{"input": f"What is {n} + {n}?", "target": 2 * n} for n in range(30)]
    task = table("tools.jsonl", rows[:5] + [row | {"tools": [{"name": "add"}]} for row in rows[5:]])
    assert harness_json("run", task, "-m", named("direct", service), status=3)["runs"][0]["failures"] == {
        "error": 25
    }
