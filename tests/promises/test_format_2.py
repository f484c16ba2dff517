"""format-2/ is a project as the second release left it. Never edit it.

Its models, judges and raters were simulations, the first two on a loopback endpoint. The judge of topics.csv always
prefers the candidate, whose reply is in truth the worse on nine items in ten.
"""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.cli import harness_json

FIXTURE = Path(__file__).with_name("format-2")
RECORDED = [json.loads(line) for line in (FIXTURE / "logs/ledger.jsonl").read_text().splitlines()]
PLAN, _, CORRECTED = RECORDED[:3]


@pytest.fixture(autouse=True)
def _project(project):
    shutil.copytree(FIXTURE, project, dirs_exist_ok=True)


def repeat(entry, status=0):
    """The server is gone, and --max-calls 0 keeps a wrong result from trying its address."""
    return harness_json(*shlex.split(entry["command"])[1:], "--max-calls", 0, status=status)


def test_its_command_makes_no_call_and_keeps_its_plan_and_labels():
    result = repeat(CORRECTED)
    comparison = result["comparison"]
    assert (result["activity"]["calls"], comparison["attempt"]["number"]) == (0, 1)
    assert (comparison["registration"]["entry"], comparison["registration"]["kept"]) == (
        PLAN["hash"][:8],
        True,
    )
    assert (comparison["verdict"], comparison["labels"]["random"]) == ("worse", 50)
    assert comparison["difference"] == CORRECTED["result"]["difference"]
    stored = [path.relative_to(FIXTURE) for path in FIXTURE.rglob("*.jsonl")]
    assert all(path.read_bytes().startswith((FIXTURE / path).read_bytes()) for path in stored)


def test_its_application_is_not_called_again_and_keeps_its_measures_and_gate():
    (entry,) = [entry for entry in RECORDED if "py:app" in entry["command"]]
    result = repeat(entry, status=4)
    differences = {
        name: each["difference"]["value"] for name, each in result["comparison"]["measures"].items()
    }
    assert differences.items() >= {"score": pytest.approx(11 / 12), "any": -1, "context": 0}.items()
    assert (result["activity"]["calls"], result["gate"]["outcome"]) == (0, "undecided")


def test_a_sheet_that_it_wrote_is_read_back():
    assert harness_json("label", "--read", "unread.csv")["labels"]["random"] == 53


def test_its_raters_and_a_label_that_was_taken_back_still_count():
    assert harness_json("agree", CORRECTED["hash"][:8])["raters"] == 2
    (graded,) = [path.stem for path in Path("logs/labels").glob("*.jsonl") if "-" not in path.stem]
    assert harness_json("show", graded, "--labelled", "pass")["found"] == 3
