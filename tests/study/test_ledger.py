import json
import shutil
import subprocess
from pathlib import Path

import pytest

import harness as api
from harness.records import Label, digest
from harness.store.folder import Logs
from harness.workflows.labelling import Queue
from tests.support.cli import harness, harness_json, refusal, scores, sums, table
from tests.support.endpoint import Endpoint
from tests.support.services import adding

LEDGER = Path("logs/ledger.jsonl")


def run(*flags, candidate="mock:accuracy=0.9", task=None):
    return harness_json("run", task or sums(30), "-m", "mock:accuracy=0.3", "-m", candidate, *flags)[
        "comparison"
    ]


def register(*flags, size=30):
    return harness_json("ledger", "register", sums(size), "--falsified-if", "no gain", *flags)


def departures(comparison):
    return [departure["code"] for departure in comparison["registration"]["departures"]]


def problems():
    return [problem["code"] for problem in harness_json("ledger", "verify", status=1)["problems"]]


def borderline():
    """12 wins to 3 losses: McNemar's z is 9 / sqrt(15) = 2.32, so p = 0.0201."""
    runs = {"a": [0] * 12 + [1] * 18, "b": [1] * 12 + [0] * 3 + [1] * 15}
    rows = {
        name: [{"id": f"q{n}", "output": name, "score": x} for n, x in enumerate(own)]
        for name, own in runs.items()
    }
    return harness_json("compare", *(table(f"{name}.csv", own) for name, own in rows.items()))


def label(comparison, item):
    Queue(Logs(), Logs().ledger.find(comparison["entry"])).keep(
        [Label(item=item, rater="r", value=1, random=False)]
    )
    return Logs().labels(comparison["baseline"]["run"], comparison["candidate"]["run"]).path


def test_verdict_says_that_it_kept_to_the_plan():
    plan = register("--margin", 0.02, "--attempts", 2)
    comparison = run("--margin", 0.02)
    assert comparison["registration"]["entry"] == plan["entry"]
    assert comparison["registration"]["kept"]
    assert "kept to" in harness("show", comparison["entry"]).stdout
    assert "no gain" in harness("show", plan["entry"]).stdout


def test_each_departure_is_named_and_a_looser_level_does_not_apply():
    register("--margin", 0.02)
    comparison = run("--level", 0.8, "--metric", "pass@1", "--missing", "drop")
    assert departures(comparison) == ["metric", "level", "margin", "missing"]
    assert comparison["difference"]["level"] == 0.95
    chosen = table(
        "chosen.csv", ({"id": n, "input": f"What is {n} + {n}?", "target": 2 * n} for n in range(9))
    )
    assert departures(run("--margin", 0.02, task=chosen)) == ["items", "attempts"]


def test_plan_for_other_items_does_not_apply():
    register()
    assert run(task=table("other.csv", [{"input": "Say 1", "target": 1}]))["registration"] is None


def test_plan_registered_after_the_runs_is_late_and_counts_the_earlier_attempts():
    run(candidate="mock:accuracy=0.5")
    run()
    register()
    assert departures(run()) == ["late", "attempts"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "is_late"),
    [("all plan all", True), ("plan all", False), ("pilot plan all", False)],
)
def test_grading_the_same_replies_anew_does_not_change_whether_a_plan_was_late(steps, is_late):
    with Endpoint(adding) as server:
        command = ["run", sums(30), "-m", f"a@{server.url}", "-m", f"b@{server.url}"]
        for step in steps.split():
            last = (
                register() if step == "plan" else harness_json(*command, *["--limit", 5] * (step == "pilot"))
            )
        again = harness_json(*command, "--scorer", "contains")
    assert again["activity"]["calls"] == 0
    assert ("late" in departures(again["comparison"])) == is_late
    copies = [harness_json("score", run["id"], "--scorer", "f1")["runs"][0]["id"] for run in last["runs"]]
    assert ("late" in departures(harness_json("compare", *copies))) == is_late


@pytest.mark.parametrize(
    ("first", "again", "is_late"), [(30, [], True), (5, [], False), (30, ["--fresh"], False)]
)
def test_a_mock_that_is_asked_again_gives_results_that_were_seen_before_the_plan(first, again, is_late):
    harness("run", sums(30), "-m", "mock:accuracy=0.9", "--limit", first)
    register()
    assert ("late" in departures(run("--scorer", "contains", *again))) == is_late


def run_in_format_1(function):
    """Its log has no version of the function, and no record of the files that it read."""
    log = Path(harness_json("run", sums(30), "-m", function)["runs"][0]["log"])
    header, *records = map(json.loads, log.read_text().splitlines())
    del header["system"]["version"]
    kept = [header | {"format": 1}, *(record for record in records if record["type"] != "files")]
    log.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in kept))


@pytest.mark.slow
def test_a_file_that_is_edited_after_the_upgrade_and_the_plan_makes_a_candidate_that_is_not_late():
    Path("app.py").write_text(
        "from pathlib import Path\ndef new(prompt):\n    return Path('said.txt').read_text()\n"
    )
    Path("said.txt").write_text("4")
    run_in_format_1("py:app.py:new")
    harness("run", sums(30), "-m", "py:app.py:new")
    register()
    Path("said.txt").write_text("6")
    assert departures(run(candidate="py:app.py:new")) == []


@pytest.mark.parametrize("edit", ["", "other source", "other replies"])
def test_a_function_that_the_first_release_ran_before_the_plan_is_late_unless_it_changed(edit):
    def write(answer, extra=0):
        Path("app.py").write_text(f"def new(prompt):\n    return str({answer} + {extra})\n")

    write(4)
    run_in_format_1("py:app.py:new")
    register()
    if edit:
        write(3, 3 if edit == "other replies" else 1)
    assert ("late" in departures(run(candidate="py:app.py:new"))) == (edit != "other replies")


def test_later_plan_does_not_replace_the_one_that_a_run_was_made_under():
    first = register("--attempts", 5)
    run()
    register()
    standing = run()["registration"]
    assert (standing["entry"], standing["other_plans"]) == (first["entry"], 1)


def test_attempts_are_advice_without_a_plan():
    harness("compare", borderline()["baseline"]["run"], scores("c.csv", [0] * 12 + [1] * 18))
    comparison = borderline()
    assert comparison["verdict"] == "better"
    assert comparison["attempt"]["p_adjusted"] == pytest.approx(2 * 0.0201, abs=1e-3)


def test_attempts_bind_under_a_plan():
    register("--attempts", 5)
    comparison = borderline()
    assert comparison["verdict"] == "inconclusive"
    assert comparison["difference"]["level"] == pytest.approx(0.99)
    assert comparison["difference"]["low"] < 0
    assert comparison["attempt"]["p_adjusted"] == pytest.approx(5 * 0.0201, abs=1e-3)


def test_fresh_run_is_another_attempt_and_a_repeat_is_not():
    numbers = [run(*flags)["attempt"]["number"] for flags in ([], [], ["--fresh"], [])]
    assert numbers == [1, 1, 2, 2]


def test_bad_plan_and_missing_ledger_are_refused():
    assert "--attempts" in refusal("ledger", "register", sums(3), "--falsified-if", "x", "--attempts", 0)
    assert "--falsified-if" in refusal("ledger", "register", sums(3), "--falsified-if", " ")
    assert "elsewhere" in refusal("ledger", "--logs", "elsewhere", "verify")


def rehashed(line):
    fields = json.loads(line) | {"summary": "rewritten"}
    fields["hash"] = digest({key: value for key, value in fields.items() if key != "hash"}, 64)
    return json.dumps(fields) + "\n"


@pytest.mark.parametrize(
    ("alter", "code"),
    [
        (lambda line: line.replace('"better"', '"worse"'), "edited"),
        (lambda line: line[:200] + "\n", "damaged"),
        (lambda line: "", "removed"),
        (rehashed, "removed"),
    ],
)
def test_verify_finds_an_altered_entry(alter, code):
    borderline()
    borderline()
    assert api.verify().sound
    first, second = LEDGER.read_text().splitlines(keepends=True)
    LEDGER.write_text(alter(first) + second)
    assert problems() == [code]
    assert "UNSOUND" in harness("ledger", "verify", status=1).stdout


@pytest.mark.parametrize("kind", ["log", "labels"])
def test_verify_finds_a_changed_or_truncated_file_but_allows_growth(kind):
    comparison = borderline()
    files = {"labels": label(comparison, "q1"), "log": Logs().run_path(comparison["baseline"]["run"])}
    borderline()
    path, content = files[kind], files[kind].read_bytes()
    path.write_bytes(content + content.splitlines(keepends=True)[-1])
    assert api.verify().sound
    path.write_bytes(content.replace(b'"value":1.0', b'"value":0.0', 1))
    assert problems() == ["changed"]
    path.write_bytes(content[:-9])
    assert problems() == ["truncated"]


@pytest.mark.parametrize("command", ["show --only all", "diagnose slices", "plan", "label --record"])
def test_no_command_builds_on_an_edited_log(command):
    found = borderline()
    path = Path(f"logs/runs/{found['baseline']['run']}.jsonl")
    path.write_bytes(path.read_bytes().replace(b'"value":1.0', b'"value":0.0', 1))
    assert "has changed since" in refusal(*command.split(), found["entry"])


def test_absent_or_remade_logs_are_unchecked_not_tampered():
    entry = borderline()["entry"]
    shutil.rmtree("logs/runs")
    assert [remark["code"] for remark in harness_json("ledger", "verify")["unchecked"]] == ["absent"] * 2
    borderline()
    assert [remark["code"] for remark in harness_json("ledger", "verify")["unchecked"]] == ["other"] * 2
    assert "is gone" in refusal("show", entry, "q1")


@pytest.mark.parametrize("damage", [b"<<<<<<< HEAD\n", b"\xff\x00\n", b"[1]\n", b'{"format":99}\n'])
def test_damaged_line_neither_blocks_nor_hides_verdicts(damage):
    first = borderline()["entry"]
    LEDGER.write_bytes(LEDGER.read_bytes() + damage)
    second = borderline()["entry"]
    listing = harness("ledger", "--json")
    assert [entry["id"] for entry in json.loads(listing.stdout)["entries"]] == [first, second]
    assert "ledger.jsonl, line 2" in listing.stderr


def git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.mark.slow
def test_ledgers_and_labels_of_two_branches_merge_and_verify():
    git("init", "-b", "trunk")
    comparison = borderline()
    git("add", "logs")
    git("commit", "-m", "Start")
    for branch in ("left", "right"):
        git("switch", "-c", branch, "trunk")
        label(comparison, {"left": "q1", "right": "q2"}[branch])
        borderline()
        git("add", "logs")
        git("commit", "-m", branch)
    git("merge", "left", "-m", "Merge")
    merged = api.verify()
    assert (merged.sound, merged.entries, merged.files, len(merged.heads)) == (True, 3, 3, 2)
    borderline()
    assert len(api.verify().heads) == 1
    git("clone", ".", "clone")
    assert len(harness_json("ledger", "verify", "--logs", "clone/logs")["unchecked"]) == 2
