import doctest
import importlib
import inspect
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import harness as api
from harness import judges, stats, testing
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.runs import Run
from tests.support.cli import essays, harness, harness_json, refusal, sums

MODELS = "mock:accuracy=0.2", "mock:accuracy=0.9"
PUBLIC = [getattr(module, name) for module in (api, stats, judges, testing) for name in module.__all__]
CLASSES = [api.Grade, api.Item, api.Reply, api.System, api.Task, api.ToolCall, api.User]
DOCUMENTED = [*dict.fromkeys(filter(inspect.isfunction, PUBLIC)), *CLASSES]


@pytest.mark.parametrize("value", DOCUMENTED)
def test_every_public_function_has_an_example_that_runs(value, monkeypatch):
    for module, registry in (("scorers.base", "SCORERS"), ("judges.registry", "JUDGES")):
        plugins = getattr(importlib.import_module(f"harness.{module}"), registry)
        monkeypatch.setattr(plugins, "_plugins", dict(plugins._plugins))
    example = doctest.DocTestParser().get_doctest(
        value.__doc__, dict(vars(sys.modules[value.__module__])), value.__name__, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("logs", [None, "elsewhere"])
def test_results_work_as_arguments_and_bring_their_folder(logs):
    result = api.run(essays(60), MODELS, judge="mock", logs=logs)
    first, second = result.runs
    for arguments in ((first, second), (result,), (result.comparison,)):
        assert api.compare(*arguments).difference == result.comparison.difference
    for given in (result, result.comparison):
        api.report(given, out="report.md")
        assert result.comparison.entry in Path("report.md").read_text()
    assert api.report(first).files == ["report.html"]
    assert api.export(first, "first.csv").files == ["first.csv"]
    assert api.score(second, judge="mock").runs[0].metrics["mean"].value > 0.8
    assert api.plan(result.comparison, gap=0.1).entry
    assert api.audit(result.comparison).judges[0].name == "mock"
    assert not api.diagnose("contamination", first).found
    assert Path("logs").exists() == (logs is None)


def test_a_result_that_names_too_many_runs_or_none_is_refused():
    with pytest.raises(api.InputError, match="holds 2 runs"):
        api.score(api.run(sums(5), MODELS), scorer="exact")
    with pytest.raises(api.InputError, match="names no run"):
        api.compare(api.verify(), "other")


def test_an_option_that_a_function_ignores_warns():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run = api.run(sums(5), MODELS, gate="better").runs[0]
        api.score(run, scorer="exact", level=0.9, gate=None)
    with pytest.warns(UserWarning, match=r"score\(\) ignores gate") as caught:
        api.score(run, scorer="exact", gate="better")
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="ignores max_calls"):
        api.export(run, "out.csv", max_calls=0)


@pytest.mark.slow
def test_a_users_program_passes_mypy():
    pytest.importorskip("mypy")
    Path("program.py").write_text(
        "import harness\n"
        "result = harness.run(harness.Task(items='q.csv', systems=['mock']), ['mock', 'mock:seed=1'])\n"
        "verdict: str = result.comparison.verdict\n"
        "again: harness.Comparison = harness.compare(result.runs[0], result.runs[1])\n"
        "harness.report(result.comparison, out='r.html')\n"
        "reply = harness.Reply(text='a', context=['b'], tool_calls=[{'name': 'c'}])\n"
        "def cited(sample: harness.Sample) -> bool: return 'a' in sample.data['sources']\n"
        "result.comparison.verdikt\n"
        "harness.Task(items=3)\n"
    )
    root = Path(api.__file__).parents[1]
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--config-file=",
        f"--cache-dir={root / '.mypy_cache/user'}",
    ]
    said = subprocess.run(
        [*command, "--follow-imports=silent", "program.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"MYPYPATH": str(root)},
    )
    assert [line.split(":")[1] for line in said.stdout.splitlines() if ": error:" in line] == ["8", "9"], (
        said.stdout
    )


def test_scheduler_and_cluster_are_one_option():
    with pytest.raises(api.InputError, match="the two differ"):
        api.run(sums(2), "mock", cluster="tcp://127.0.0.1:1", scheduler="tcp://127.0.0.1:2")
    for flag in ("--cluster", "--scheduler"):
        assert harness_json("run", sums(2), "-m", "mock", flag, "tcp://127.0.0.1:1", "--dry-run")["dry_run"]


def test_a_repeated_flag_that_takes_one_value_says_so():
    said = harness("run", sums(2), "-m", "mock", "--scorer", "exact", "--scorer", "f1", "--json")
    assert json.loads(said.stdout)["runs"][0]["graded_by"] == ["f1"]
    assert "--scorer is given 2 times, and only the last counts" in said.stderr
    assert "--measure" in said.stderr
    assert not harness("run", sums(2), "-m", "mock", "-m", "mock:seed=1").stderr
    assert "--judge is given 2 times" in refusal("compare", "a", "b", "--judge", "x", "--judge", "y")


def test_what_a_later_release_adds_to_logs_and_the_ledger_is_kept():
    result = api.run(sums(20), MODELS)
    path = Path(result.runs[0].log)
    lines = [json.loads(line) | {"later": 1} for line in path.read_text().splitlines()]
    lines[1]["item"]["later"] = 1
    path.write_text("".join(json.dumps(line) + "\n" for line in [*lines, {"type": "later", "what": 1}]))
    assert Run.open(path).sample("q0", 0).model_dump()["later"] == 1
    assert api.compare(*result.runs).difference == result.comparison.difference
    newer = Logs().ledger.find("latest").model_dump() | {"later": 1}
    newer["result"]["later"] = newer["result"]["rule"]["later"] = 1
    Logs().ledger.append(Entry.model_validate(newer | {"created": "2100-01-01T00:00:00"}))
    assert (harness_json("show")["later"], harness_json("show")["rule"]["later"]) == (1, 1)
    assert [entry.model_extra for entry in Logs().ledger.entries()][-1] == {"later": 1}
