"""Mistakes that must cost no file and show no traceback."""

import json
from pathlib import Path

import pytest

from tests.support.cli import harness_json, refusal, scores, sums


def test_export_replaces_an_earlier_export_but_not_the_items():
    run = harness_json("run", sums(3), "-m", "mock:")["runs"][0]["id"]
    before = Path("sums.csv").read_bytes()
    assert "a table of yours" in refusal("export", run, "--out", "sums.csv")
    assert Path("sums.csv").read_bytes() == before
    for _ in range(2):
        assert harness_json("export", run, "--out", "out.csv")["files"] == ["out.csv"]


def test_a_name_that_is_not_utf8_is_quoted_in_its_refusal():
    assert "no such file" in refusal("run", "caf\udce9.csv", "-m", "mock:")


def test_a_task_file_may_end_in_capitals():
    Path("sums.YAML").write_text(f"items: {sums(3)}")
    assert harness_json("run", "sums.YAML", "-m", "mock:")["runs"][0]["total"] == 3


@pytest.mark.parametrize("flag", ["--level=0.9999999999999999", "--margin=1e308"])
def test_a_rule_that_would_overflow_is_refused(flag):
    assert "cannot be" in refusal("compare", scores("a.csv", [0, 1]), scores("b.csv", [1, 1]), flag)


def test_one_file_of_several_runs_says_how_to_name_them():
    rows = [
        {
            "prompt": {"raw": p, "display": p},
            "vars": {"q": "Why?"},
            "response": {"output": "x"},
            "success": True,
        }
        for p in "ab"
    ]
    Path("out.json").write_text(json.dumps({"version": 1, "results": rows, "stats": {"successes": 2}}))
    assert "#a  #b" in refusal("compare", "out.json")


def test_targets_with_decimal_commas_are_numbers():
    Path("de.csv").write_text("id;input;target;output\n1;Half of 4?;2;2\n2;Half of 5?;2,5;It is 2.50\n")
    assert harness_json("run", "de.csv", "-m", "replay:de.csv")["runs"][0]["metrics"]["mean"]["value"] == 1


@pytest.mark.parametrize("targets", [("1,234", "7"), ("1,2", "Lima")])
def test_thousands_and_lists_among_words_are_not_decimal_commas(targets):
    rows = "".join(f"Question {n}?;{target}\n" for n, target in enumerate(targets))
    Path("q.csv").write_text(f"input;target\n{rows}")
    assert harness_json("run", "q.csv", "-m", "mock:")["runs"][0]["scored"] == 2
