"""Two copies of an application have modules of the same names, and Python holds only one of each."""

import importlib
from pathlib import Path

import pytest

import harness
from harness.models import load_model

AT_THE_TOP = "import helper\ndef answer(p):\n    return helper.WORD\n"
IN_THE_FUNCTION = "def answer(p):\n    from helper import WORD\n    return WORD\n"
TASK = harness.Task(items=[{"input": f"Question {n}", "target": "yes"} for n in range(3)])


def copy(folder, word, app=AT_THE_TOP):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "app.py").write_text(app)
    Path(folder, "helper.py").write_text(f"WORD = {word!r}\n")


def means(*systems):
    return [run.metrics["mean"].value for run in harness.run(TASK, list(systems)).runs]


@pytest.mark.parametrize("order", [1, -1])
def test_another_checkout_runs_with_its_own_modules(order, monkeypatch):
    copy("old", "no")
    copy("new", "yes")
    monkeypatch.chdir("new")
    assert means(*["py:../old/app.py:answer", "py:app:answer"][::order]) == [0, 1][::order]


def test_one_process_can_go_from_project_to_project(monkeypatch):
    copy("old", "no")
    copy("new", "yes")
    monkeypatch.chdir("old")
    assert means("py:app:answer") == [0]
    monkeypatch.chdir("../new")
    assert means("py:app:answer") == [1]


@pytest.mark.parametrize("system", ["py:app:answer", "py:app.py:answer"])
def test_a_module_that_the_caller_imported_from_another_project_is_refused(system, monkeypatch):
    copy("old", "no")
    copy("new", "yes")
    monkeypatch.syspath_prepend(Path("old").resolve())
    importlib.import_module("app")
    monkeypatch.chdir("new")
    with pytest.raises(harness.InputError, match="old"):
        means(system)


def test_a_copy_inside_the_project_is_not_run_with_the_projects_modules():
    copy(".", "yes")
    copy("old", "no")
    with pytest.raises(harness.InputError, match="helper"):
        means("py:old/app.py:answer", "py:app:answer")


def test_a_file_of_the_project_still_gets_the_projects_module_before_its_neighbour():
    copy("evals", "no")
    Path("helper.py").write_text("WORD = 'yes'\n")
    assert means("py:evals/app.py:answer") == [1]


def test_a_late_import_that_would_find_the_other_systems_module_is_refused():
    copy("old", "no", IN_THE_FUNCTION)
    copy("new", "yes")
    with pytest.raises(harness.InputError, match="helper"):
        means("py:old/app.py:answer", "py:new/app.py:answer")


def test_two_modules_of_one_name_are_refused_for_a_cluster_which_would_get_only_one():
    copy("old", "no")
    copy("new", "yes")
    old, _ = map(load_model, ["py:old/app.py:answer", "py:new/app.py:answer"])
    old.check([])
    old.remote = True
    with pytest.raises(harness.InputError, match="helper"):
        old.check([])
