"""`harness report`, and the plots that it shares with the viewer."""

import csv
import hashlib
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import harness as api
from harness.analysis.curves import pass_curves
from harness.api.browse import show
from harness.render import svg
from harness.render.blocks import Figure
from harness.render.html import pieces
from harness.render.plots import Axis, Forest, Interval
from harness.stats import Estimate
from harness.store.folder import Logs
from tests.support.cli import harness, harness_json, refusal, scores, sums, table
from tests.support.pages import CONTROLS, CONTROLS_SPELT, MEGABYTE, SCRIPT, awkward_verdict, pairs_verdict


def report(*arguments, out="report.md"):
    harness("report", *arguments, "--out", out)
    return Path(out).read_text(encoding="utf-8")


def tables():
    """The candidate gains on 10 of 40 items, and loses on none."""
    return scores("old.csv", [0, 1] * 20), scores("new.csv", [1] * 20 + [0, 1] * 10)


def entries():
    return len(harness_json("ledger")["entries"])


@pytest.mark.parametrize("out", ["deep/report.html", "report.md"])
def test_a_report_says_what_holds_what_does_not_and_how_to_repeat_it(out):
    harness("compare", *tables(), "--level", 0.9)
    text = report(out=out)
    assert "new is better than old" in text
    assert "+25.0 points" in text
    assert "What this evaluation cannot claim" in text
    assert "harness compare old.csv new.csv --level 0.9" in text
    assert "fair-harness 0." in text
    assert all(hashlib.sha256(log.read_bytes()).hexdigest() in text for log in Path("logs/runs").iterdir())


def test_the_html_needs_no_other_file():
    harness("compare", *tables())
    text = report(out="report.html")
    assert "<svg" in text
    assert not re.search(r"<script|<link|src=|href=\"[^#]|url\(|@import", text)


def test_a_withheld_verdict_establishes_no_winner():
    assert pairs_verdict([("one", "two", "a", "b")] * 30)["verdict"] == "withheld"
    text = report()
    assert "No winner" in text
    assert "is better than" not in text


def test_two_runs_are_compared_only_if_they_have_no_verdict():
    old, new = tables()
    assert "**BETTER**" in report(old, new)
    assert ("**BETTER**" in report(old, new), entries()) == (True, 1)
    assert ("**WORSE**" in report(new, old), entries()) == (True, 2)
    api.report(old, new, out="strict.md", level=0.99)
    assert "99% intervals" in Path("strict.md").read_text(encoding="utf-8")


def test_no_name_means_the_latest_verdict_and_all_the_whole_ledger(data):
    old, new = tables()
    first = harness_json("compare", old, new)["entry"]
    harness("compare", new, old)
    harness("diagnose", "checkpoints", data / "checkpoints.csv")
    assert "--all" in harness("report", "--out", "x.md").stdout
    chapters = [
        re.findall(r"^> \*\*(\w+)", report(*names), re.MULTILINE) for names in ([], [first], ["--all"])
    ]
    assert chapters == [["WORSE"], ["BETTER"], ["BETTER", "WORSE", "FOUND"]]


def test_a_verdict_from_python_comes_with_a_command_that_repeats_it():
    result = api.compare(*tables(), level=0.9)
    command = re.search(r"^harness (compare .*)", report(), re.MULTILINE)[1]
    assert harness_json(*command.split())["difference"] == result.to_dict()["difference"]


def test_one_run_is_reported_with_its_pass_at_k_curve():
    run = harness_json("run", sums(5), "-m", "mock", "--samples", 3)["runs"][0]["id"]
    assert 'aria-label="pass@k"' in report(run, out="report.html")


def test_the_pass_curves_match_hand_arithmetic():
    rows = [{"id": id, "score": score} for id, each in {"a": "1000", "b": "1110"}.items() for score in each]
    summary = show(table("four.csv", rows))
    curves = pass_curves(Logs().find_run(summary.id), summary)
    assert [e.value for _, e in curves["pass@k"]] == pytest.approx([1 / 2, 3 / 4, 7 / 8, 1])
    assert [e.value for _, e in curves["pass^k"]] == pytest.approx([1 / 2, 1 / 4, 1 / 8, 0])


def test_a_clone_without_the_runs_still_gets_its_report():
    harness("compare", *tables())
    shutil.rmtree("logs/runs")
    text = report()
    assert "**BETTER**" in text
    assert "ITEMS UNAVAILABLE" in text


def test_saved_plots_are_svg_files_that_the_markdown_shows():
    rows = [{"id": n, "score": n % 2, "topic": ["<b>&", CONTROLS + "\uffff"][n // 10]} for n in range(20)]
    harness("compare", table("a.jsonl", rows), table("b.jsonl", [row | {"score": 1} for row in rows]))
    links = re.findall(r"!\[plot\]\((.*)\)", report("--plots", "my plots", out="docs/report.md"))
    files = sorted(Path("my plots").iterdir())
    assert links == [f"../my%20plots/{file.name}" for file in files]
    difference, slices = ("".join(ElementTree.parse(file).getroot().itertext()) for file in files)
    assert "+50.0" in difference
    assert "topic: <b>&" in slices


def test_an_audit_of_chances_has_its_matrix_curve_and_roc():
    rows = [
        {"input": n, "output_a": "a" * 40, "output_b": "b" * (20 + n)}
        | {"preference": n % 10 / 9, "human": "ab"[n % 10 > 3]}
        for n in range(60)
    ]
    harness("audit", table("chances.csv", rows))
    plots = re.findall(r'role="img" aria-label="([^"]*)"', report("latest", out="report.html"))
    assert plots == ["Confusion matrix", "Wins against length ratio", "ROC"]


def test_an_interval_is_drawn_to_scale_against_its_reference():
    row = Interval("x", Estimate(0.1, -0.1, 0.4, 0.95, "score", 9), "")
    plot = ElementTree.fromstring(svg.draw(Figure("", "", Forest([row], Axis(percent=True, signed=True), 0))))

    def at(path, name):
        return float(plot.find(path).get(name).rstrip("%"))

    zero = at("line[@class='reference']", "x1")
    unit = at("g/g/circle", "cx") - zero
    assert [(at("g/g/line", end) - zero) / unit for end in ("x1", "x2")] == pytest.approx([-1, 4], abs=0.01)
    assert at("text[.='+20']", "x") == pytest.approx(zero + 2 * unit, abs=0.03)


def test_awkward_replies_stay_text_in_markdown_and_the_terminal():
    entry = awkward_verdict()["entry"]
    text = report()
    assert f"```text\n{SCRIPT}\n```" in text
    assert CONTROLS_SPELT in text
    assert f"({len(MEGABYTE) - 1200:,} more characters)" in text
    assert len(text) < 20_000
    assert CONTROLS_SPELT in harness("show", entry, "p2").stdout
    assert MEGABYTE in harness("show", entry, "p3").stdout


@pytest.mark.parametrize(
    "text", ["", "x" * 24_001, "word " * 5000, "line\n" * 5000, "\n" + "x" * 9000 + " \n"], ids=len
)
def test_a_long_text_is_cut_into_stretches_without_loss(text):
    assert "".join(pieces(text)) == text
    assert all(len(piece) <= 8001 for piece in pieces(text))


def test_bad_requests_are_refused_before_anything_is_recorded():
    assert "no verdict yet" in refusal("report", "--out", "r.md")
    assert ".html or .md" in refusal("report", *tables(), "--out", "r.pdf")
    assert "not both" in refusal("report", "latest", "--all", "--out", "r.md")
    assert "neither a file nor a run" in refusal("report", "nothing", "--out", "r.md")
    assert entries() == 0
    Path("folder.md").mkdir()
    assert "cannot be written" in refusal("report", *tables(), "--out", "folder.md")


def test_a_report_of_bare_scores_names_items_that_went_each_way():
    harness("compare", scores("old.csv", [1, 0, 0, 1]), scores("new.csv", [1, 1, 1, 0]))
    text = report()
    assert "2 won, 1 lost, 1 tied" in text
    assert re.search(r"q1 \|.*score 0 \| score 1 \|\n\| q3 \|.*score 1 \| score 0", text)


def test_report_and_show_need_no_arguments():
    entry = harness_json("compare", scores("old.csv", [0, 1]), scores("new.csv", [1, 1]))["entry"]
    harness("report")
    assert entry in Path("report.html").read_text(encoding="utf-8")
    assert harness_json("show")["entry"] == entry


@pytest.mark.slow
def test_a_mixed_task_plots_the_corrected_difference_and_names_its_scorers():
    rows = [{"input": f"Question {n}", "target": n if n < 20 else ""} for n in range(80)]
    harness("run", table("mixed.csv", rows), "-m", "mock:seed=1", "-m", "mock:seed=2", "--judge", "mock")
    harness("label", "--out", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8") as file:
        filled = [row | {"label": "tie"} for row in csv.DictReader(file)]
    result = harness_json("label", "--read", table("sheet.csv", filled))
    assert result["difference"] != result["raw_difference"]
    whole = report().partition("### Checks")[0]
    drawn = re.search(r"Label-corrected \| (\S+) points", whole)[1]
    assert float(drawn) == pytest.approx(100 * result["difference"]["value"], abs=0.051)
    assert "Baseline, raw" in whole
    assert "**scorers**: numeric" in report()
