"""What docs/formats.md says of the first release in a folder that this one has written to, tried on its own code."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import harness_json
from tests.support.processes import ended, start

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "1d77999"

pytestmark = pytest.mark.slow


@pytest.fixture
def first(project, tmp_path_factory):
    """Runs a command of the first release, in the project that the second one left."""
    source = tmp_path_factory.mktemp("first-release")
    archive = subprocess.run(["git", "-C", ROOT, "archive", FIRST_RELEASE, "harness"], capture_output=True)
    if archive.returncode:
        pytest.skip("the first release is not in this checkout's history")
    subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    shutil.copytree(Path(__file__).with_name("format-2"), project, dirs_exist_ok=True)
    return lambda *arguments, status=0: ended(start(*arguments, env={"PYTHONPATH": str(source)}), status)


def test_the_first_release_says_to_upgrade_and_damages_nothing(first):
    stored = {path: path.read_bytes() for path in Path("logs").rglob("*.jsonl")}
    out, warnings = first("ledger", "--json")
    assert json.loads(out)["entries"] == []
    assert warnings.count("Upgrade") == len(stored[Path("logs/ledger.jsonl")].splitlines())
    out, _ = first("ledger", "verify", "--json", status=1)
    assert {problem["code"] for problem in json.loads(out)["problems"]} == {"newer"}

    out, _ = first("run", "topics.csv", "-m", "mock:seed=7", "-m", "mock:seed=8", "--judge", "mock", "--json")
    theirs = json.loads(out)["comparison"]
    assert theirs["registration"] is None

    assert all(path.read_bytes().startswith(before) for path, before in stored.items())
    verification = harness_json("ledger", "verify")
    assert (verification["sound"], verification["unchecked"]) == (True, [])
    assert harness_json("show", theirs["entry"])["difference"] == theirs["difference"]
