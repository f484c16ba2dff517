"""Fitting into a user's shell, editor and test suite."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import harness as api
from harness.testing import assert_better, assert_not_worse
from tests.support.cli import harness, harness_json, scores

ROOT = Path(__file__).parents[2]


def test_a_failed_assertion_shows_the_verdict():
    tables = scores("old.csv", [0] * 3 + [1] * 97), scores("new.csv", [1] * 100)
    assert_not_worse(api.compare(*tables, margin=0.02))
    with pytest.raises(AssertionError, match=r"(?s)GATE UNDECIDED.*INCONCLUSIVE +new scores \+3\.0 points"):
        assert_better(api.compare(*tables))


@pytest.mark.slow
def test_the_schema_accepts_task_files_and_refuses_unknown_keys():
    schema = json.loads(harness("schema").stdout)
    harness("init")
    for path in (ROOT / "tasks/capitals.yaml", Path("tasks/example.yaml")):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    jsonschema.validate({"items": [{"input": "1 + 1?", "target": 2}]}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"items": "a.csv", "scorrer": "exact"}, schema)


@pytest.mark.parametrize(("name", "systems"), [("capitals", 2), ("estimates", 1)])
def test_the_example_tasks_run(name, systems, project, monkeypatch):
    monkeypatch.chdir(ROOT)
    runs = harness_json("run", name, "-m", "mock:accuracy=1", "--logs", project)["runs"]
    assert [run["metrics"]["mean"]["value"] for run in runs] == [1] * systems


@pytest.mark.slow
def test_bash_completes_a_flag():
    script = harness("completion", "bash").stdout
    words = (
        'COMP_WORDS=(harness run --sco); COMP_CWORD=2; _harness_completion harness; echo "${COMPREPLY[@]}"'
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script + words], capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.stdout.strip() == "--scorer"


@pytest.mark.slow
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    tables = scores("old.csv", [0] * 9), scores("new.csv", [1] * 9)
    assert "\x1b" not in harness("compare", *tables).stdout
    reader, writer = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([sys.executable, "-m", "harness", "show", "latest"], stdout=writer, env=env, check=True)
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert b"BETTER" in shown
    assert (b"\x1b[" in shown) == coloured


def test_help_loads_no_heavy_library():
    script = (
        "import sys, harness.cli; print(sorted({'numpy', 'pydantic', 'rich', 'aiohttp'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
