"""`harness history` and `harness list` in a real git repository."""

import re
import subprocess
from pathlib import Path

import pytest

import harness as api
from tests.support.cli import essays, harness, harness_json, refusal, sums, table


def git(*arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    return subprocess.run(
        ["git", *identity, *arguments], check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(subject="A change"):
    git("init", "-q")
    git("add", ".")
    git("commit", "-q", "--allow-empty", "-m", subject)
    return git("rev-parse", "HEAD")


def mock(accuracy, seed=0):
    return "-m", f"mock:accuracy={accuracy},seed={seed}"


def on_commits(task, *commands):
    commits = []
    for flags in commands:
        commits.append(commit(f"Step {len(commits)}"))
        harness("run", task, *flags)
    return commits


def series(*arguments):
    return harness_json("history", *arguments)["series"]


def marks(found, kind="changes"):
    return [(change["measure"], change["point"], change["verdict"]) for change in found[kind]]


def notes(found):
    return [[note["code"] for note in point["notes"]] for point in found["points"]]


@pytest.mark.slow
def test_a_change_is_marked_at_its_commit_and_so_is_a_revert_that_reuses_a_run():
    commits = on_commits(sums(100), mock(0.9), mock(0.9, 1), mock(0.4), mock(0.4), mock(0.9))
    harness("run", "sums.csv", *mock(0.9))
    (found,) = series("sums")
    assert [point["commit"] for point in found["points"]] == commits
    assert marks(found) == [("score", 2, "worse"), ("score", 4, "better")]
    assert notes(found) == [[], [], [], ["reused"], ["reused"]]
    assert found["changes"][0]["difference"]["low"] < -0.5 < found["changes"][0]["difference"]["high"]
    text = harness("history", "sums.csv").stdout
    assert text.startswith("CHANGED")
    assert commits[2][:7] in text
    assert "Step 2" in text
    assert [row["commit"] for row in api.history(Path("sums.csv")).to_rows()] == commits


@pytest.mark.slow
def test_systems_run_side_by_side_have_a_series_each_though_their_names_change():
    on_commits(sums(100), *((*mock(0.9, n), *mock(0.5 if n < 2 else 0.1, n)) for n in range(4)))
    strong, weak = series()
    assert (len(strong["points"]), marks(strong)) == (4, [])
    assert (len(weak["points"]), marks(weak)) == (4, [("score", 2, "worse")])
    # The ledger, which is in git, changes with each run, and does not make the tree dirty.
    harness("run", "sums.csv", *mock(0.9, 9))
    assert harness_json("list")["runs"][-1]["commit"] == git("rev-parse", "HEAD")


@pytest.mark.slow
def test_without_git_runs_follow_the_clock_and_systems_that_take_turns_are_apart():
    for flags in (mock(0.9), mock(0.4)):
        harness("run", sums(100), *flags)
    assert [marks(each) for each in series()] == [[("score", 1, "worse")]]
    for flags in (mock(0.9), mock(0.4)):
        harness("run", sums(100), *flags)
    assert [marks(each) for each in series()] == [[], []]


def test_two_settings_of_one_name_on_each_commit_are_two_series():
    sums(20)
    for _ in range(2):
        commit()
        for temperature in (0, 1):
            harness("run", "sums.csv", "-m", "mock", "--set", f"temperature={temperature}")
    settings = [[point["settings"]["temperature"] for point in each["points"]] for each in series()]
    assert settings == [[0, 0], [1, 1]]


def test_an_old_commit_that_is_run_late_takes_its_place_in_git():
    sums(100)
    first, second = commit(), commit()
    harness("run", "sums.csv", *mock(0.4))
    git("checkout", "-q", first)
    harness("run", "sums.csv", *mock(0.9))
    assert [(change.commit, change.verdict) for change in api.history().changes] == [(second, "worse")]


@pytest.mark.slow
def test_another_grader_is_no_change_until_the_older_run_is_regraded():
    def lenient(item, output):
        return True

    old = api.run(sums(100), "mock:accuracy=0.9", scorer=lenient)
    api.run("sums.csv", "mock:accuracy=0.4", scorer="numeric")
    (found,) = series()
    assert (marks(found), notes(found)) == ([], [[], ["graders"]])
    api.score(old, scorer="numeric")
    (found,) = series()
    assert (marks(found), notes(found)) == ([("score", 1, "worse")], [["regraded"], []])


@pytest.mark.slow
def test_harder_items_and_edited_targets_are_no_change():
    def bot(prompt):
        return "1"

    for wrong, size in ((0, 60), (0, 160), (40, 160)):
        rows = ({"id": n, "input": f"Q{n}", "target": 1 if wrong <= n < 60 else 2} for n in range(size))
        api.run(table("task.csv", rows), bot)
    (found,) = series()
    assert [point["measures"]["score"]["value"] for point in found["points"]] == [1, 60 / 160, 20 / 160]
    assert (marks(found), notes(found)) == ([], [[], ["items"], ["items"]])


TASK_FILE = """
import re
import harness

YES = re.compile({pattern!r})

def bot(prompt):
    return str(int(prompt) % {modulus} > 0)

def is_yes(text):
    return bool(YES.match(text))

def right(item, output):
    return is_yes(output)

items = [harness.Item(id=f"q{{n}}", input=str(n or {modulus})) for n in range(100)]
task = harness.Task(name="quiz", items=items, scorer={scorer}, systems=[harness.System(model=bot)])
"""


@pytest.mark.slow
@pytest.mark.parametrize("scorer", ["right", "lambda item, output: is_yes(output)"])
def test_a_system_and_its_grader_may_share_a_file(scorer):
    for modulus, pattern in ((10, "True"), (2, "True"), (2, "True|False")):
        Path("bot.py").write_text(TASK_FILE.format(modulus=modulus, pattern=pattern, scorer=scorer))
        harness("run", "bot.py")
    assert marks(*series("quiz")) == marks(*series("bot.py")) == [("score", 1, "worse")]
    assert notes(*series()) == [[], ["items"], ["graders"]]


def test_failures_are_no_scores_and_an_unfinished_run_counts_as_far_as_it_went():
    harness("run", sums(100), *mock(0.9))
    api.run("sums.csv", "mock:accuracy=0.9,seed=1,failures=0.6")
    harness("run", "sums.csv", *mock(0.9, 2), "--max-calls", 30, status=3)
    (found,) = series()
    assert marks(found) == []
    assert (found["points"][2]["scored"], notes(found)[2]) == (30, ["unfinished"])


@pytest.mark.slow
def test_a_gain_that_the_failed_items_could_explain_is_withheld():
    def bot(prompt, fails=False):
        if int(prompt) % 2 and fails:
            raise RuntimeError("no answer")
        return "yes" if int(prompt) % 2 or (fails and int(prompt) % 3 == 0) else "no"

    table("task.csv", ({"input": n, "target": "yes"} for n in range(200)))
    api.run("task.csv", api.System(name="bot", model=bot))
    api.run("task.csv", api.System(name="bot", model=lambda prompt: bot(prompt, True)))
    (found,) = series()
    assert (marks(found), found["withheld"][0]["reason"]["code"]) == ([], "failures")


@pytest.mark.slow
def test_runs_that_stopped_early_are_tested_by_a_confidence_sequence():
    on_commits(sums(400), *((*mock(0.0), *mock(accuracy), "--stop-early") for accuracy in (0.95, 0.3)))
    found = series()[1]
    assert marks(found) == [("score", 1, "worse")]
    assert "stopped_early" in notes(found)[0]
    assert "score" not in found["changes"][0]["difference"]["method"]


@pytest.mark.slow
def test_a_judged_gain_that_is_only_length_is_withheld_and_one_of_merit_is_not():
    for task, after in (("long.csv", "quality=0.5,length=1.6"), ("good.csv", "quality=0.8")):
        for model in ("quality=0.5", "quality=0.5,seed=1", after):
            harness("run", essays(150, task), "-m", f"mock:{model}", "--judge", "mock:length=0.4")
    (found,) = series("long")
    assert (marks(found), marks(found, "withheld")) == ([], [("score", 2, "withheld")])
    assert found["withheld"][0]["reason"]["code"] == "length"
    assert marks(*series("long", "--length", "report")) == marks(*series("good")) == [("score", 2, "better")]


@pytest.mark.slow
def test_a_rise_in_cost_is_marked_but_not_a_trivial_one():
    for tokens in (1000, 1001, 7000):

        def bot(prompt, tokens=tokens):
            return api.Reply(text="4", usage=api.Usage(input=tokens, output=0))

        api.run(sums(40), bot, prices={"bot": (2, 0)})
    (found,) = series()
    assert [point["measures"]["cost"]["value"] for point in found["points"]] == pytest.approx(
        [0.002, 0.002002, 0.014]
    )
    assert marks(found) == [("cost", 2, "worse")]


def test_an_unknown_task_is_refused_with_the_nearest_name():
    assert series() == []
    assert "no runs" in refusal("history", "sums")
    harness("run", sums(5), "-m", "mock")
    assert 'Did you mean "sums"' in refusal("history", "sumz")
    Path("logs/uses/runs.log").write_text('{"run": "cut sh')
    assert len(series("sums")[0]["points"]) == 1


def test_the_list_tells_runs_apart_by_commit_settings_and_prompt():
    sums(5)
    head = commit()
    for flags in (
        (),
        ("--set", "temperature=0.5"),
        ("--prompt", "A {{ input }}"),
        ("--prompt", "B {{ input }}"),
    ):
        harness("run", "sums.csv", "-m", "mock", *flags)
    harness("run", sums(6), "-m", "mock")
    rows = [line.split()[3:] for line in harness("list").stdout.splitlines()[1:6]]
    assert [row[0] for row in rows] == [head[:7]] * 4 + [head[:7] + "+"]
    assert len({tuple(row) for row in rows}) == 5
    assert "temperature=0.5" in rows[1]


def test_older_logs_of_one_command_are_not_taken_for_a_change():
    harness("run", sums(100), *mock(0.9), *mock(0.4))
    Path("logs/uses/runs.log").unlink()
    for path in Path("logs/runs").iterdir():
        path.write_text(re.sub(r'("created":")[^.]*', r"\g<1>2025-01-01T00:00:00", path.read_text(), count=1))
    assert [marks(each) for each in series()] == [[], []]


def test_a_loss_is_not_hidden_behind_a_gain_at_the_same_point():
    for accuracy, cost in ((0.2, 0.001), (0.9, 0.01)):
        harness("run", sums(60), "-m", f"mock:accuracy={accuracy},cost={cost}")
    assert {change["verdict"] for change in series()[0]["changes"]} == {"better", "worse"}
    assert harness("history").stdout.startswith("CHANGED  cost got worse")
