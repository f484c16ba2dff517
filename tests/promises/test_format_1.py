"""format-1/ is a logs folder as the first release wrote it, from simulated data and labels. Never edit it."""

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

FIXTURE = Path(__file__).with_name("format-1")


@pytest.fixture(autouse=True)
def _logs(project):
    shutil.copytree(FIXTURE, "logs")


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
    assert len(paths) == 2
    for path in paths:
        assert holds(
            [label.model_dump() for label in Logs().labels(*path.stem.split("-")).current()], lines(path)
        )


def test_the_ledger_verifies_and_every_result_is_read_whole():
    verification = harness_json("ledger", "verify")
    assert (verification["sound"], verification["unchecked"]) == (True, [])
    entries = lines("logs/ledger.jsonl")
    assert len({entry["kind"] for entry in entries}) == 7
    for entry in entries:
        assert holds(harness_json("show", entry["hash"][:8]), entry["result"])


def test_every_entry_shows_in_the_terminal_the_report_and_the_viewer():
    harness("report", "--all", "--out", "all.html")
    client = TestClient(create_app(Library("logs")), base_url="http://127.0.0.1")
    for id in (entry["hash"][:8] for entry in lines("logs/ledger.jsonl")):
        assert id in harness("show", id).stdout
        assert id in Path("all.html").read_text()
        assert client.get(f"/entries/{id}").status_code == 200


def test_stored_runs_and_labels_give_the_recorded_differences_again():
    corrected = []
    for entry in lines("logs/ledger.jsonl"):
        if entry["kind"] == "verdict":
            again = settle(entry["hash"])
            assert again.raw_difference.value == pytest.approx(entry["result"]["raw_difference"]["value"])
            corrected += [again.labels.random] if again.labels else []
    assert corrected == [50, 50]
