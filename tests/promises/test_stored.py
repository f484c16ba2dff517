"""The format-N folders are as each release wrote them, from simulated data and labels. Never edit them."""

import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from harness.records import Record
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.viewer.app import create_app
from harness.viewer.library import Library
from harness.workflows.corrections import settle
from tests.support.cli import harness, harness_json

# Each folder, with the kinds of entry in its ledger, and the random labels behind each verdict that has any.
STORED = {"format-1": (7, [50, 50]), "format-2/logs": (9, [50, 50, 4])}


@pytest.fixture(autouse=True, params=STORED)
def stored(request, project):
    shutil.copytree(Path(__file__).parent / request.param, "logs")
    return STORED[request.param]


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def holds(read, stored):
    """Whether everything that was stored was read. A later version may add keys."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


@pytest.mark.parametrize(("folder", "kind"), [("runs", Run), ("judgings", Judging)])
def test_every_record_of_every_log_is_read_whole(folder, kind):
    paths = list(Path("logs", folder).glob("*.jsonl"))
    assert paths
    for path in paths:
        log = kind.open(path)
        assert holds([record.model_dump() for record in (log.header, *log.records(Record))], lines(path))


def test_every_label_is_read_whole():
    paths = list(Path("logs/labels").glob("*.jsonl"))
    assert len(paths) >= 2
    for path in paths:
        assert holds([label.model_dump() for _, label in Logs().labels(path.stem).lines()], lines(path))


def test_the_ledger_verifies_and_every_result_is_read_whole(stored):
    verification = harness_json("ledger", "verify")
    assert (verification["sound"], verification["unchecked"]) == (True, [])
    entries = lines("logs/ledger.jsonl")
    assert len({entry["kind"] for entry in entries}) == stored[0]
    for entry in entries:
        # Whether a later entry has replaced a verdict is not known when it is written.
        entry["result"].pop("superseded_by", None)
        assert holds(harness_json("show", entry["hash"][:8]), entry["result"])


def test_every_entry_and_run_shows_in_the_terminal_the_report_and_the_viewer():
    harness("report", "--all", "--out", "all.html")
    client = TestClient(create_app(Library("logs")), base_url="http://127.0.0.1")
    for id in (entry["hash"][:8] for entry in lines("logs/ledger.jsonl")):
        assert id in harness("show", id).stdout
        assert id in Path("all.html").read_text()
        assert client.get(f"/entries/{id}").status_code == 200
    for path in Path("logs/runs").iterdir():
        assert harness_json("show", path.stem)["id"] == path.stem
        assert client.get(f"/runs/{path.stem}").status_code == 200


def test_stored_runs_and_labels_give_the_recorded_differences_again(stored):
    corrected = []
    for entry in lines("logs/ledger.jsonl"):
        if entry["kind"] == "verdict":
            # With a note of its own, it is decided again even if nothing has changed.
            again = settle(entry["hash"], note=entry["hash"])
            assert again.entry != entry["hash"][:8]
            assert again.raw_difference.value == pytest.approx(entry["result"]["raw_difference"]["value"])
            corrected += [again.labels.random] if again.labels else []
    assert corrected == stored[1]
