"""What a hurried user gives a command by mistake."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import harness, harness_json, refusal, scores, sums, table


@pytest.fixture
def tables():
    return scores("old.csv", [0] * 30), scores("new.csv", [1] * 30)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "status"), [([], 0), (["--json", "--gate", "not-worse", "--margin", "0.01"], 4)]
)
def test_a_closed_pipe_does_not_change_the_exit_status(flags, status):
    names = scores("a.csv", [0, 1, 1]), scores("b.csv", [1, 0, 1])
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "harness", "compare", *names, *flags]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize(
    "arguments",
    [
        ["show", ""],
        ["compare", "old.csv", ""],
        ["compare", "old.csv", "new.csv", "--labels", ""],
        ["run", "sums.csv", "-m", "mock:", "--data", ""],
        ["diagnose", "contamination", "sums.csv", "--corpus", ""],
    ],
)
def test_an_empty_name_is_not_taken_for_the_default(tables, arguments):
    sums(3)
    assert "it is empty" in refusal(*arguments)


def test_a_file_is_not_an_empty_logs_folder(tables):
    assert "old.csv is a file" in refusal("list", "--logs", "old.csv")


def test_a_ledger_or_labels_given_as_a_run_are_not_called_damaged():
    pair = {"id": "q", "input": "Why?", "output_a": "x", "output_b": "y", "preference": 1, "human": "b"}
    harness("compare", "--pairs", table("pairs.csv", [pair]))
    for path in ("logs/ledger.jsonl", next(Path("logs/labels").iterdir())):
        assert "not a run" in refusal("show", path)


def test_a_log_is_not_read_as_a_table(tables):
    log = harness_json("import", "old.csv")["runs"][0]["log"]
    assert "is a log, not a table" in refusal("compare", "--pairs", log)


def test_a_stray_folder_or_broken_link_among_the_runs_hides_none(tables):
    harness("import", "old.csv")
    Path("logs/runs/folder.jsonl").mkdir()
    Path("logs/runs/link.jsonl").symlink_to("gone")
    assert [run["name"] for run in harness_json("list")["runs"]] == ["old"]


def test_a_mistyped_column_says_which_was_read_instead():
    table("both.csv", [{"id": "q", "score": 0, "accuracy": 1}])
    said = harness("import", "both.csv", "--column", "score=acuracy").stderr
    assert 'no column "acuracy", so "score" is its score' in said


def test_a_score_that_would_overflow_is_refused_by_its_row():
    assert "huge.csv, row 3" in refusal("import", scores("huge.csv", [1, -1e308]))


def test_a_huge_id_or_note_does_not_flood_the_terminal(tables):
    table("long.csv", [{"id": "x" * 100_000, "score": 1}])
    assert len(refusal("show", "long.csv", "absent")) < 2000
    harness("compare", *tables, "--note", "x" * 100_000)
    assert len(harness("ledger").stdout) < 2000
