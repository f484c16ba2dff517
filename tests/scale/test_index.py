"""The index spares the parsing of logs, and never changes a result."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import harness as api
from harness.store import index, jsonl
from harness.store.arrays import status_counts
from harness.store.runs import Run
from tests.support.cli import essays, harness, harness_json, sums, table

INDEX = Path("logs/index")
MODELS = "-m", "mock:accuracy=0.6,failures=0.02", "-m", "mock:accuracy=0.8,length=1.5"


@pytest.fixture
def parsed(monkeypatch):
    """The lines of logs that are parsed."""
    lines, decode = [], jsonl.decode
    monkeypatch.setattr(jsonl, "decode", lambda line, *rest: lines.append(line) or decode(line, *rest))
    return lines


def run(*arguments, status=3):
    return [each["id"] for each in harness_json("run", *arguments, status=status)["runs"]]


def compared(*ids):
    result = harness_json("compare", *ids)
    return {key: value for key, value in result.items() if key not in ("entry", "attempt", "next", "remedy")}


def mean(id):
    return next(each for each in harness_json("list")["runs"] if each["id"] == id)["metrics"]["mean"]["value"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "grading",
    [
        ("sums.csv", "--samples=2", "--measure=short=contains", "--measure=good=rubric:mock"),
        ("essays.csv", "--judge=jury:mock:seed=1+mock:seed=2+mock:seed=3"),
    ],
    ids=["measures", "jury"],
)
def test_results_are_the_same_without_it_and_with_it_few_lines_are_parsed(grading, parsed):
    sums(300), essays(300)
    ids = run(*grading, *MODELS)

    def results():
        parsed.clear()
        return compared(*ids), harness_json("list"), harness_json("show", ids[1]), harness_json("history")

    indexed = results()
    assert len(parsed) < 200
    shutil.rmtree(INDEX)
    assert results() == indexed
    assert len(parsed) > 1200


@pytest.mark.slow
def test_an_edit_that_keeps_a_logs_size_and_time_is_seen():
    [id] = run(sums(400), "-m", "mock:accuracy=1", status=0)
    path = Path(f"logs/runs/{id}.jsonl")
    assert mean(id) == 1
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b'"value":1.0', b'"value":0.0', 100))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, mean(id)) == (before.st_size, 0.75)


@pytest.mark.slow
def test_a_log_that_has_grown_is_read_on_and_its_earlier_state_still_opens(parsed):
    command = sums(600), "-m", "mock"
    [id] = run(*command, "--max-calls=400")
    path, half = Path(f"logs/runs/{id}.jsonl"), shutil.copytree(INDEX, "half")
    size = path.stat().st_size
    run(*command, status=0)
    assert status_counts(Run.open(path, size)) == {"ok": 400, "missing": 200}
    shutil.copytree(half, INDEX, dirs_exist_ok=True)
    parsed.clear()
    assert (status_counts(Run.open(path)), len(parsed)) == ({"ok": 600}, 1 + 2 * 200)


@pytest.mark.slow
def test_judgments_in_it_do_not_follow_a_run_whose_replies_have_changed():
    ids = run(essays(300), "--judge=mock", "-m", "mock:seed=1", "-m", "mock:seed=2", status=0)
    assert compared(*ids)["candidate"]["scored"] == 300
    path = Path(f"logs/runs/{ids[1]}.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"output":"', b'"output":"Edited. ', 20))
    assert compared(*ids)["candidate"]["scored"] == 280


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-99], lambda data: data.replace(b"\xf0\x3f", b"\x00\x00")]
)
def test_a_damaged_file_in_it_is_ignored(damage):
    ids = run(sums(300), *MODELS)
    before = compared(*ids), harness_json("list")
    for path in INDEX.glob("*.[rs]*"):
        path.write_bytes(damage(path.read_bytes()))
    assert (compared(*ids), harness_json("list")) == before


def test_other_code_does_not_use_it(monkeypatch, parsed):
    [id] = run(sums(300), "-m", "mock", status=0)
    monkeypatch.setattr(index, "code_hash", lambda: "of another release")
    parsed.clear()
    mean(id)
    assert len(parsed) > 900


def test_a_file_in_it_cannot_run_code():
    class Call:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    [id] = run(sums(300), "-m", "mock:accuracy=1", status=0)
    for path in INDEX.glob(f"{id}.*"):
        index.write(path, Call())
    assert (mean(id), Path("ran").exists()) == (1, False)


@pytest.mark.slow
def test_where_it_cannot_be_kept_commands_work_and_write_nowhere_else():
    ids = run(sums(300), *MODELS)
    before = compared(*ids)
    shutil.rmtree(INDEX)
    INDEX.write_text("a file")
    assert compared(*ids) == before
    INDEX.unlink()
    Path("elsewhere").mkdir()
    INDEX.symlink_to(Path("elsewhere").resolve())
    assert (compared(*ids), list(Path("elsewhere").iterdir())) == (before, [])


def test_git_ignores_it_under_an_older_gitignore():
    subprocess.run(["git", "init", "-q"], check=True)
    run(sums(300), "-m", "mock", status=0)
    Path("logs/.gitignore").write_text("")
    untracked = subprocess.run(
        ["git", "status", "--porcelain", "-uall"], capture_output=True, text=True
    ).stdout
    assert ("logs/runs/" in untracked, "index" in untracked, len(list(INDEX.iterdir()))) == (True, False, 3)


def test_a_list_does_not_show_the_options_of_the_command_that_made_a_run():
    api.run(sums(50), "mock", level=0.5)
    assert harness_json("list")["runs"][0]["metrics"]["mean"]["level"] == 0.95
    assert "50/50" in harness("list").stdout


def test_a_users_own_folders_named_runs_and_index_are_left_alone():
    [id] = run(sums(300), "-m", "mock", status=0)
    shutil.copytree("logs/runs", "runs")
    assert harness_json("show", f"runs/{id}.jsonl")["scored"] == 300
    assert not Path("index").exists()
    shutil.rmtree(INDEX)
    table("logs/index/passages.csv", [{"text": "mine"}])
    assert mean(id) > 0
    assert [path.name for path in INDEX.iterdir()] == ["passages.csv"]


@pytest.mark.slow
def test_what_was_kept_for_a_deleted_log_goes_with_the_next_command_that_writes():
    first, second = run(sums(300), *MODELS)
    Path(f"logs/runs/{first}.jsonl").unlink()
    run(sums(2, "few.csv"), "-m", "mock", status=0)
    names = {path.name for path in INDEX.iterdir()}
    assert {".gitignore", f"{second}.rows"} <= names
    assert not any(name.startswith(first) for name in names)
