"""What an audit asks and leaves behind: dry runs, probes, and the runs that are listed."""

from pathlib import Path

import pytest

import harness as api
from harness.store.folder import Logs
from harness.workflows.labelling import Queue
from tests.support.audits import planted_pairs, planted_samples
from tests.support.cli import essays, harness, harness_json, table
from tests.support.endpoint import Endpoint


def files():
    return {path: path.read_bytes() for path in Path("logs").rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cases", "reply", "calls"),
    [(planted_pairs, "[[A]]", 2 * 10 + 6 * 3), (planted_samples, "[[PASS]]", 10 + 3 * 3)],
)
def test_a_dry_run_counts_the_calls_that_are_then_made_and_writes_nothing(cases, reply, calls):
    with Endpoint(lambda request: reply) as server:
        command = "audit", cases(10), "--judge", f"j@{server.url}", "--probes", 3, "--price", "j=1000,2000"
        [plan] = harness_json(*command, "--dry-run")["dry_run"]["judges"]
        assert (plan["calls"], server.requests, Path("logs").exists()) == (calls, [], False)
        harness(*command, "--max-calls", 5, status=3)
        before = files()
        [rest] = harness_json(*command, "--dry-run")["dry_run"]["judges"]
        assert (rest["calls"], files()) == (calls - 5, before)
        harness(*command)
        prompts = [request.prompt for request in server.requests]
        assert "0 billed calls" in harness(*command, "--dry-run").stdout
        [fresh] = harness_json(*command, "--dry-run", "--fresh")["dry_run"]["judges"]
        assert fresh["calls"] == harness_json(*command, "--fresh")["activity"]["calls"]
    assert len(prompts) == calls
    assert plan["first_prompt"][0]["content"] in prompts
    assert plan["cost"] == pytest.approx(
        sum(len(text) / 4 * 0.001 + 200 * 0.002 for text in prompts), rel=0.01
    )


def test_a_dry_run_of_a_verdict_runs_no_python_judge_and_keeps_no_labels():
    def never(item, a, b):
        Path("called").touch()

    verdict = api.run(essays(6), ["mock:seed=1", "mock:seed=2"], judge="mock")
    labels, before = table("labels.csv", [{"id": "e1", "label": "a"}]), files()
    result = api.audit(verdict, judge=never, labels=labels, probes=0, dry_run=True)
    assert ([each.calls for each in result.dry_run.judges], result.labelled, result.entry) == ([12], 1, None)
    assert (files(), Path("called").exists()) == (before, False)


def test_an_audit_of_samples_lists_only_a_finished_run_for_each_judge():
    rows = ({"input": f"Q{n}?", "output": f"A{n}", "human": n % 2, "judge": n / 10} for n in range(10))
    harness("audit", table("graded.csv", rows), "--judge", "mock")
    assert [(run["scored"], run["total"]) for run in harness_json("list")["runs"]] == [(10, 10)] * 2


def test_a_verdicts_judge_is_said_to_be_unprobed_until_it_is_given_live():
    entry = api.run(essays(6), ["mock:seed=1", "mock:seed=2"], judge="mock").comparison.entry
    assert "not probed" in harness("audit", entry).stdout
    probed = api.audit(entry, judge="mock")
    assert (len(probed.judges[0].probes), "not probed" in str(probed)) == (3, False)


def test_one_run_is_audited_on_the_labels_of_its_queue():
    [run] = api.run(essays(10), "mock:quality=0.95", scorer="rubric", judge="mock").runs
    queue = Queue(Logs(), Logs().find_run(run.id))
    queue.keep([queue.label(f"e{n}", "fail" if n < 2 else "pass", "rater-1") for n in range(8)])
    result = api.audit(run)
    assert (result.labelled, result.judges[0].classifier.false_positives) == (8, 2)


def test_a_label_for_a_later_sample_is_not_held_against_the_first_samples_judgment():
    entry = api.run(essays(30), ["mock:seed=1", "mock:seed=2"], judge="mock", samples=3).comparison.entry
    queue = Queue(Logs(), Logs().ledger.find(entry))
    queue.keep([queue.label(f"e{n}", "left", "rater-1") for n in range(30)])
    firsts = [
        id
        for id in queue.runs[0].items
        if set(queue.card(id).replies) == {run.output(id, 0) for run in queue.runs}
    ]
    assert 0 < api.audit(entry).labelled == len(firsts) < 30
