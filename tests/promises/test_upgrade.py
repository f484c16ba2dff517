"""format-1-endpoint/ is a project as the first release left it. Never edit it.

Its two systems and its judge were a simulation on a loopback endpoint, and so is its rater. The judge always
prefers the candidate, whose reply is in truth the worse on nine items in ten.
"""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.cli import harness, harness_json, refusal

FIXTURE = Path(__file__).with_name("format-1-endpoint")
RECORDED = [json.loads(line) for line in (FIXTURE / "logs/ledger.jsonl").read_text().splitlines()]
# The server is gone, and --max-calls 0 keeps a wrong result from trying its address.
COMMAND = [*shlex.split(RECORDED[0]["command"])[1:], "--max-calls", 0]
IDS = [RECORDED[0]["result"][side]["run"] for side in ("baseline", "candidate")]


@pytest.fixture(autouse=True)
def _project(project):
    shutil.copytree(FIXTURE, project, dirs_exist_ok=True)


def codes(comparison):
    return [reason["code"] for reason in comparison["reasons"]]


def replies_made_elsewhere():
    """The logs that the same command leaves on another machine: the same ids, and other replies."""
    for path in Path("logs/runs").iterdir():
        text = path.read_text().replace("good", "fine").replace("poor", "weak")
        path.write_text(text.replace('"created":"20', '"created":"21', 1))


def test_its_command_makes_no_call_keeps_its_labels_and_is_the_first_attempt():
    result = harness_json(*COMMAND)
    comparison, before = result["comparison"], RECORDED[1]["result"]
    assert (result["activity"]["calls"], comparison["attempt"]["number"]) == (0, 1)
    # The scorers have a new version since, so its replies are regraded into runs that descend from its own.
    assert [
        json.loads(Path(run["log"]).read_text().partition("\n")[0])["origin"] for run in result["runs"]
    ] == IDS
    assert comparison["kinds"]["pairwise"]["labels"]["random"] == 50
    assert (comparison["verdict"], comparison["difference"]) == ("worse", before["difference"])
    assert harness_json("ledger", "verify")["unchecked"] == []
    stored = [path.relative_to(FIXTURE) for path in FIXTURE.rglob("*.jsonl")]
    assert all(path.read_bytes().startswith((FIXTURE / path).read_bytes()) for path in stored)


def test_a_new_version_of_a_scorer_regrades_its_replies_and_is_still_the_first_attempt(monkeypatch):
    monkeypatch.setattr("harness.scorers.base.VERSION", 99)
    result = harness_json(*COMMAND)
    assert not {run["id"] for run in result["runs"]} & set(IDS)
    comparison = result["comparison"]
    assert (comparison["verdict"], comparison["attempt"]["number"]) == ("worse", 1)
    assert comparison["kinds"]["pairwise"]["labels"]["random"] == 50


def test_its_replies_judgments_and_labels_follow_a_change_of_scorer():
    comparison = harness_json(*COMMAND, "--scorer", "exact")["comparison"]
    assert (comparison["verdict"], comparison["kinds"]["pairwise"]["labels"]["random"]) == ("worse", 50)


def test_its_labels_and_judgments_are_not_applied_to_other_replies():
    replies_made_elsewhere()
    assert "has not been judged" in refusal("compare", *IDS)
    comparison = harness_json("compare", *IDS, "--judge", "mock")
    assert comparison["kinds"]["pairwise"]["labels"] is None
    assert "other_replies" in codes(comparison)


@pytest.mark.parametrize(("settled", "applied"), [(True, 50), (False, None)])
def test_beside_a_teammates_verdict_only_labels_that_were_recorded_here_are_applied(settled, applied):
    from harness.store.folder import Logs
    from harness.store.ledger import Entry

    theirs = Entry.model_validate(RECORDED[0])
    elsewhere = [each.model_copy(update={"sha256": "0" * 64, "started": "then"}) for each in theirs.evidence]
    Path("logs/ledger.jsonl").write_text("".join(json.dumps(each) + "\n" for each in RECORDED[: 1 + settled]))
    Logs().prepare()
    Logs().ledger.append(theirs.model_copy(update={"evidence": elsewhere}))
    labels = harness_json(*COMMAND)["comparison"]["kinds"]["pairwise"]["labels"]
    assert (labels and labels["random"]) == applied


def test_a_sheet_that_it_wrote_is_read_back():
    assert harness_json("label", "--read", "unread.csv")["kinds"]["pairwise"]["labels"]["random"] == 53


def test_a_sheet_that_it_wrote_is_refused_for_other_replies():
    replies_made_elsewhere()
    harness("compare", *IDS, "--judge", "mock")
    assert "written for other replies" in refusal("label", "--read", "unread.csv")


def test_a_recorded_verdict_shows_its_checks_and_faces_a_gate():
    shown = harness_json("show", RECORDED[1]["hash"][:8])
    assert {"agreement", "position", "length"} <= {
        check["code"] for check in shown["kinds"]["pairwise"]["checks"]
    }
    assert "50 random" in harness("show", RECORDED[1]["hash"][:8]).stdout


@pytest.mark.parametrize("column", ["turns", "options"])
def test_a_column_that_was_metadata_still_is(column):
    Path("items.jsonl").write_text(json.dumps({"input": "Which?", "target": "red", column: ["red", "blue"]}))
    Path("app.py").write_text(f"def first(item):\n    return item.metadata[{column!r}][0]")
    [run] = harness_json("run", "items.jsonl", "-m", "py:app:first")["runs"]
    assert (run["scored"], run["metrics"]["mean"]["value"]) == (1, 1)
