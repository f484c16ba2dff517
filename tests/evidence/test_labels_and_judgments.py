"""A label or a judgment counts for the replies that it was made for, wherever they appear, and for no others."""

import json
import shutil
from pathlib import Path

import pytest

import harness as api
from harness.records import digest
from harness.store.draws import Draw
from tests.support.cli import essays, harness, harness_json, refusal, table
from tests.support.endpoint import Endpoint
from tests.support.labelling import Service, fill, label, mostly


@pytest.fixture
def server():
    with Endpoint(Service(mostly("old"))) as server:
        yield server


def run(server, *flags, items=100, judge="fooled", systems=("old", "new"), task=None):
    models = [part for name in systems for part in ("-m", f"{name}@{server.url}")]
    return harness_json("run", task or essays(items), *models, "--judge", judge_at(server, judge), *flags)[
        "comparison"
    ]


def judge_at(server, name):
    return f"{name}@{server.url}"


def codes(comparison):
    return [reason["code"] for reason in comparison["reasons"]]


def asked(server, model):
    return sum(request.model == model for request in server.requests)


def pull(source, into):
    """What a git merge of the ledger and the labels does."""
    shutil.copytree(f"{source}/labels/draws", f"{into}/labels/draws", dirs_exist_ok=True)
    for path in (Path(source, "ledger.jsonl"), *Path(source).glob("labels/*.jsonl")):
        with Path(into, path.relative_to(source)).open("ab") as file:
            file.write(path.read_bytes())


@pytest.mark.slow
def test_a_teammates_labels_are_not_applied_to_other_replies(server):
    server.answer = Service(mostly("new"))
    theirs = run(server, "--logs", "theirs", judge="fair")
    assert label("--logs", "theirs")["verdict"] == "better"
    server.answer.better, server.answer.edition = mostly("old"), 1
    assert run(server, judge="fair")["baseline"]["run"] == theirs["baseline"]["run"]
    pull("theirs", "logs")
    mine = run(server, judge="fair")
    assert (mine["verdict"], mine["labels"]) == ("worse", None)
    assert "50 labels" in mine["reasons"][codes(mine).index("other_replies")]["message"]
    # The same rater's own labels stand beside them, and neither set replaces the other.
    assert label()["labels"]["random"] == 50
    pull("logs", "theirs")
    assert run(server, "--logs", "theirs", judge="fair")["verdict"] == "better"


@pytest.mark.slow
def test_a_teammates_labels_are_applied_to_the_same_replies(server):
    run(server, "--logs", "theirs")
    label("--logs", "theirs")
    assert run(server)["verdict"] == "better"
    pull("theirs", "logs")
    assert run(server)["verdict"] == "worse"


@pytest.mark.slow
def test_a_teammates_sheet_is_refused_for_other_replies(server):
    run(server, "--logs", "theirs")
    harness("label", "--out", "sheet.csv", "--logs", "theirs")
    fill("sheet.csv")
    server.answer.edition = 1
    run(server)
    assert "row 2 was written for other replies" in refusal("label", "--read", "sheet.csv")
    assert not list(Path("logs").glob("labels/*"))


@pytest.mark.slow
def test_a_teammates_verdict_cannot_be_labelled_on_other_replies(server):
    entry = run(server, "--logs", "theirs")["entry"]
    label("--logs", "theirs")
    server.answer.edition = 1
    run(server)
    pull("theirs", "logs")
    assert "is gone" in refusal("label", entry, "--out", "again.csv")


@pytest.mark.slow
def test_the_judge_is_asked_again_when_the_runs_are_made_again_with_other_replies(server):
    server.answer = Service(mostly("new"))
    first = run(server, judge="fair")
    assert first["verdict"] == "better"
    shutil.rmtree("logs/runs")
    Path("logs/cache.sqlite").unlink()
    server.answer.better, server.answer.edition = mostly("old"), 1
    again = run(server, judge="fair")
    assert (again["verdict"], again["judging"], asked(server, "fair")) == ("worse", first["judging"], 400)
    assert again["judge_spending"]["calls"] == 200
    assert harness_json("compare", again["baseline"]["run"], again["candidate"]["run"])["verdict"] == "worse"


@pytest.mark.slow
def test_runs_made_again_with_the_same_replies_keep_their_judgments(server):
    calls = []

    def judge(item, a, b):
        calls.append(item.id)
        return "A" if "good" in a else "B"

    for _ in range(2):
        assert (
            api.run(
                essays(40), [f"{name}@{server.url}" for name in ("old", "new")], judge=judge
            ).comparison.verdict
            == "worse"
        )
        shutil.rmtree("logs/runs")
    assert len(calls) == 80


@pytest.mark.slow
def test_judgments_follow_their_replies_without_the_cache(server):
    run(server, items=40)
    Path("logs/cache.sqlite").unlink()
    assert run(server, items=50)["verdict"] == "better"
    assert run(server, items=50, systems=("new", "old"))["verdict"] == "worse"
    assert [asked(server, model) for model in ("old", "new", "fooled")] == [50, 50, 100]


@pytest.mark.slow
def test_a_judgment_does_not_follow_a_change_to_the_reference_that_the_judge_saw(server):
    def task(target):
        rows = (
            {"input": f"Explain {n}", "target": target if n < 3 else "x", "scorer": "pairwise"}
            for n in range(9)
        )
        return table("open.csv", rows)

    run(server, task=task("first"))
    run(server, task=task("second"))
    assert [asked(server, model) for model in ("old", "fooled")] == [9, 18 + 6]


@pytest.mark.slow
def test_labels_follow_another_judge_the_other_order_and_a_regrade(server):
    first = run(server)
    labelled = label()
    assert (first["verdict"], labelled["verdict"]) == ("better", "worse")
    ids = first["baseline"]["run"], first["candidate"]["run"]
    for comparison, verdict in (
        (run(server, judge="other"), "worse"),
        (run(server, systems=("new", "old")), "better"),
        (run(server, judge="rubric:fooled"), "worse"),
        (run(server, judge="rubric:other"), "worse"),
        (harness_json("compare", *ids, "--judge", judge_at(server, "rubric:third")), "worse"),
    ):
        assert (comparison["verdict"], comparison["labels"]["random"]) == (verdict, 50)


@pytest.mark.slow
@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
def test_a_label_keeps_its_direction_when_another_sample_has_the_same_replies_the_other_way_round(order):
    for name, replies in (("a", ("good", "poor")), ("b", ("poor", "good"))):
        table(f"{name}.csv", ({"id": f"e{n}", "output": reply} for n in range(100) for reply in replies))
    harness("run", essays(100), "-m", "replay:a.csv", "-m", "replay:b.csv", "--judge", "mock")
    first = label()["win_rate"]["label_corrected"]["value"]
    assert 0.3 < first < 0.7
    models = [part for name in order for part in ("-m", f"replay:{name}.csv")]
    again = harness_json("run", essays(100), *models, "--judge", "mock", "--limit", 100, "--set", "seed=1")[
        "comparison"
    ]
    assert again["win_rate"]["label_corrected"]["value"] == pytest.approx(
        first if order[0] == "a" else 1 - first
    )


def test_a_judgment_does_not_follow_a_change_in_a_questions_indentation():
    def indented(item, output):
        return "    " in item.question

    tasks = (api.Task(items=[api.Item(id="q", input=f"if x:\n{space}y = 1")]) for space in ("    ", ""))
    assert [api.run(task, "mock", judge=indented).runs[0].metrics["mean"].value for task in tasks] == [1, 0]


@pytest.mark.slow
def test_labels_follow_their_question_when_the_ids_change(server):
    run(server)
    label()
    task = table("essays.csv", ({"id": f"e{99 - n}", "input": f"Explain topic {n}."} for n in range(100)))
    comparison = run(server, task=task)
    assert (comparison["verdict"], comparison["labels"]["random"]) == ("worse", 50)


@pytest.mark.slow
def test_a_run_does_not_stop_early_on_the_judges_word_before_it_reaches_its_labels(server):
    run(server, items=150)
    label()
    stopped = run(server, "--stop-early", items=150)
    assert (stopped["verdict"], stopped["labels"]["random"]) == ("worse", 50)


@pytest.mark.slow
def test_labels_on_items_that_are_left_out_are_not_called_labels_for_other_replies(server):
    run(server)
    label()
    assert "other_replies" not in codes(run(server, "--limit", 60))


@pytest.mark.slow
def test_labels_still_count_when_a_few_items_are_added(server):
    run(server)
    label()
    comparison = run(server, items=110)
    assert (comparison["verdict"], comparison["labels"]["random"], comparison["labels"]["uncovered"]) == (
        "worse",
        50,
        10,
    )
    assert "uncovered" in codes(comparison)


@pytest.mark.slow
def test_added_items_that_fool_the_judge_name_no_winner_until_some_are_labelled(server, monkeypatch):
    # The draw follows from the runs' ids, and so from the server's port. A 95% interval misses on some draws.
    monkeypatch.setattr(Draw, "number", lambda self, purpose, item: int(digest([purpose, item]), 16))
    # The first 100 items are even, and the judge is right on them. It is wrong on nearly all the rest.
    service = Service(lambda n: ("old", "new")[n % 2] if n < 100 else mostly("old")(n))

    def answer(request):
        if request.model == "critic":
            number = int(request.prompt.partition("topic ")[2].partition(".")[0])
            request.body["model"] = "fair" if number < 100 else "fooled"
        return service(request)

    server.answer = answer
    run(server, judge="critic")
    label()
    added = run(server, judge="critic", items=400)
    assert added["win_rate"]["raw"]["low"] > 0.8
    assert (added["verdict"], added["remedy"]["action"]) == ("inconclusive", "label")
    harness("label", "--out", "more.csv")
    rows = fill("more.csv")
    assert len(rows) == added["labels"]["lacking"]
    assert all(int(row["id"][1:]) >= 100 for row in rows)
    settled = harness_json("label", "--read", "more.csv")
    assert (settled["verdict"], settled["labels"]["uncovered"]) == ("worse", 0)
    truth = sum(1 if service.better(n) == "new" else -1 for n in range(400)) / 400
    assert settled["difference"]["low"] < truth < settled["difference"]["high"]


@pytest.mark.slow
def test_labels_without_the_record_of_their_draw_speak_only_for_their_own_items(server):
    run(server)
    label()
    shutil.rmtree("logs/labels/draws")
    assert run(server)["labels"]["uncovered"] == 50


@pytest.mark.slow
def test_a_damaged_label_file_of_other_runs_stops_nothing(server):
    run(server)
    Path("logs/labels").mkdir()
    Path("logs/labels/aaaa-bbbb.jsonl").write_text("<<<<<<< HEAD\n")
    assert run(server)["verdict"] == "better"


class TestATableOfLabels:
    @pytest.fixture(autouse=True)
    def _runs(self):
        for name in ("old", "new"):
            table(
                f"{name}.csv",
                (
                    {"id": n, "input": f"Q{n}?", "output": self.reply(name, n), "score": n % 2}
                    for n in range(80)
                ),
            )

    @staticmethod
    def reply(name, n):
        return f"The {name} reply\nto {n}"

    def grades(self, shown, **more):
        rows = (
            {"id": n, "system": name, "output": shown(name, n), "label": "pass" if name == "new" else "fail"}
            | more
            for n in range(80)
            for name in ("old", "new")
        )
        return "compare", "old.csv", "new.csv", "--labels", table("labels.csv", rows)

    def test_one_made_for_other_replies_is_refused(self):
        assert "labels.csv, row 2: the output is not" in refusal(*self.grades(lambda name, n: f"Another {n}"))
        assert not Path("logs/ledger.jsonl").exists()

    def test_one_that_calls_its_replies_responses_is_checked_too(self):
        rows = ({"id": n, "system": "new", "Response": "Another", "label": "pass"} for n in range(80))
        assert "the output is not" in refusal(
            "compare", "old.csv", "new.csv", "--labels", table("labels.csv", rows)
        )

    def test_one_made_for_other_questions_is_refused(self):
        assert "the input is not" in refusal(*self.grades(self.reply, question="Something else"))

    def test_one_that_gives_each_system_the_others_reply_is_refused(self):
        assert "the output is not" in refusal(
            *self.grades(lambda name, n: self.reply({"old": "new", "new": "old"}[name], n))
        )

    @pytest.mark.parametrize(
        "saved", [str, lambda text: f" {text.replace(chr(10), chr(13) + chr(10))} ", lambda text: ""]
    )
    def test_replies_as_a_spreadsheet_saves_them_still_match(self, saved):
        result = harness_json(*self.grades(lambda name, n: saved(self.reply(name, n))))
        assert (result["verdict"], result["labels"]["random"]) == ("better", 80)

    @pytest.mark.parametrize(("matching", "uncovered"), [(78, 0), (55, 25)])
    def test_rows_for_other_replies_are_left_out(self, matching, uncovered):
        said = harness(
            *self.grades(lambda name, n: self.reply(name, n) if n < matching else "Another"), "--json"
        )
        labels = json.loads(said.stdout)["labels"]
        assert (labels["random"], labels["uncovered"]) == (matching, uncovered)
        assert f"{2 * (80 - matching)} labels are not applied" in said.stderr

    def test_preferences_between_replies_in_the_other_order_are_refused(self):
        rows = (
            {"id": n, "output_a": self.reply("new", n), "output_b": self.reply("old", n), "label": "a"}
            for n in range(80)
        )
        assert "the output_a is not" in refusal(
            "compare", "old.csv", "new.csv", "--labels", table("labels.csv", rows)
        )
