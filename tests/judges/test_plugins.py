"""Finding a user's scorers and judges, and the modules that they import."""

import sys
from pathlib import Path

import pytest

import harness
from harness.errors import InputError
from harness.judges import Judge, Opinion, load_judge
from harness.records import Item
from harness.scorers import load_scorer

ITEM = Item(input="q")
SEVERAL = """
from __future__ import annotations
from dataclasses import dataclass
import harness

@dataclass
class Limit:
    words: int

@harness.scorer
def terse(item: harness.Item, output: str, *, words: int = 2) -> bool:
    return len(output.split()) <= Limit(words).words

@harness.scorer(name="size", bounds=None)
def count(item, output):
    return len(output)
"""
LIMITED = """
import harness
from limits import MOST

@harness.scorer
def limited(item, output):
    return len(output) <= MOST
"""


@pytest.fixture(autouse=True)
def _own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_each_plugin_in_a_file_is_found_by_its_own_name_and_no_other_file_is_run():
    write("scorers/mine.py", SEVERAL)
    write("scorers/broken.py", "raise SystemExit")
    write("scorers/garbled.py", "def (")
    assert load_scorer("terse:words=1").function(ITEM, "a b") is False
    assert load_scorer("size").function(ITEM, "a b") == 3
    with pytest.raises(InputError, match="Name one of its scorers: terse, size"):
        load_scorer("mine")
    with pytest.raises(InputError, match='Did you mean "terse"'):
        load_scorer("ters")


def test_a_name_in_two_files_is_refused():
    write("scorers/one.py", SEVERAL)
    write("scorers/two.py", SEVERAL)
    with pytest.raises(InputError, match=r"one\.py and scorers/two\.py both define"):
        load_scorer("terse")


@pytest.mark.parametrize("helper", ["scorers/limits.py", "limits.py"])
def test_an_edited_helper_changes_the_grade_and_the_identity(helper):
    write("scorers/limited.py", LIMITED)
    write(helper, "MOST = 1")
    before, again = load_scorer("limited"), load_scorer("limited")
    write(helper, "MOST = 100")
    after = load_scorer("limited")
    assert (before.function(ITEM, "abc"), after.function(ITEM, "abc")) == (False, True)
    assert before.source == again.source != after.source


def test_each_folder_gets_its_own_helper():
    for folder, most in (("low", 1), ("high", 100)):
        write(f"{folder}/limited.py", LIMITED)
        write(f"{folder}/limits.py", f"MOST = {most}")
    scorers = [load_scorer(f"{folder}/limited.py") for folder in ("low", "high", "low")]
    assert [scorer.function(ITEM, "abc") for scorer in scorers] == [False, True, False]


def test_a_package_offers_several_judges_however_often_they_are_loaded(monkeypatch):
    write("site/shared_judges.py", "import harness\n")
    with Path("site/shared_judges.py").open("a") as file:
        file.write("@harness.judge\ndef first(item, a, b): return 'A'\n")
        file.write("@harness.judge\ndef kind(item, output): return True\n")
    write("site/shared-1.dist-info/METADATA", "Name: shared\nVersion: 1\n")
    write(
        "site/shared-1.dist-info/entry_points.txt",
        "[harness.judges]\nfirst = shared_judges\nlenient = shared_judges:kind\n",
    )
    monkeypatch.syspath_prepend(Path("site").resolve())
    assert [load_judge(name).kind for name in ("lenient", "first") * 2] == ["rubric", "pairwise"] * 2


def typed_as_text(text: str, other: str):
    return text == other


@pytest.mark.parametrize(
    ("load", "function", "message"),
    [
        (load_scorer, lambda output, target: output == target, r"is called with \(item, output\)"),
        (load_scorer, lambda text, item: True, r"is called with \(item, output\)"),
        (load_scorer, typed_as_text, "item.targets"),
        (load_judge, lambda a, b: 1.0, r"takes \(a, b\)"),
        (load_judge, lambda item, output, reference: 1.0, "item.targets"),
        (load_judge, lambda item, output, words=4: 1.0, r"Put a \* before its options"),
    ],
)
def test_parameters_that_would_get_the_wrong_arguments_are_refused(load, function, message):
    with pytest.raises(InputError, match=message):
        load(function)


def test_an_option_without_a_star_is_told_how_to_become_one():
    write("scorers/short.py", "import harness\n@harness.scorer\ndef short(item, output, words=4): ...")
    with pytest.raises(InputError, match=r"Put a \* before it"):
        load_scorer("short:words=2")


def test_a_subclass_of_judge_keeps_the_attributes_that_it_could_have_in_the_first_release():
    class Strict(Judge):
        kind, calls, source = "rubric", 1, load_judge("mock", "rubric").source
        settings, criteria, prompts = {"temperature": 0}, {"tone": 1}, ["Grade it."]

        async def consider(self, case, calls):
            return Opinion(0.75)

    task = harness.Task(items=[ITEM])
    for _ in range(2):
        assert harness.run(task, "mock", judge=Strict()).runs[0].metrics["mean"].value == 0.75
