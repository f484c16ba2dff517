"""Other tools' own logs, against the figures that those tools printed."""

import pytest

from tests.support.cli import harness_json, refusal


def find(reference, pattern):
    [path] = reference.glob(pattern)
    return path


@pytest.mark.parametrize(
    ("pattern", "scored", "mean"),
    [
        ("inspect-logs/2025-09-23*popularity*", 100, 0.63),
        ("inspect-logs/*security-guide*", 16, 0.6875),
        ("inspect-logs/2025-02-11T15-18*", 10, 0.8),
        ("inspect-logs/log_streaming.eval", 4, 0.75),
        ("inspect-logs/log_formats.eval", 1, 0),
        ("inspect-logs/log_formats.json", 1, 0),
        ("inspect-logs/2025-05-12*popularity.json", 3, 2 / 3),
        ("inspect-logs/data_arc_qwen.json", 3, 1 / 3),
        ("inspect-logs/data_arc_sonnet.json", 5, 1),
        ("lm-eval-logs/asdiv", 50, 0.92),
    ],
)
def test_a_log_gives_the_figure_in_its_header(reference, pattern, scored, mean):
    [run] = harness_json("import", find(reference, pattern))["runs"]
    assert (run["scored"], run["metrics"]["mean"]["value"]) == (scored, pytest.approx(mean))
    assert not any("header" in note for note in run["notes"])


def test_logs_without_scores_or_samples_give_no_figure(reference):
    [run] = harness_json("import", find(reference, "inspect-logs/2025-02-11T15-17*"))["runs"]
    assert (run["scored"], run["total"], run["metrics"]) == (0, 10, {})
    assert "holds no samples" in refusal("import", find(reference, "inspect-logs/*no-samples.json"))


def test_cut_samples_contradict_their_headers(reference):
    runs = harness_json("import", reference / "lm-eval-logs/gsm8k")["runs"]
    assert [run["metrics"]["mean"]["value"] for run in runs] == pytest.approx([1 / 3, 2 / 3])
    assert "exact_match is 0.75" in " ".join(runs[0]["notes"])


def test_equal_ids_of_two_datasets_are_not_paired(reference):
    logs = [find(reference, f"inspect-logs/2025-09-23*{task}*") for task in ("popularity", "security")]
    assert "different question" in refusal("compare", *logs)


@pytest.mark.parametrize(
    ("name", "passed", "total"), [("simple-cli", 8, 8), ("node-package", 8, 16), ("simple-test", 4, 4)]
)
def test_promptfoo_passes_match_its_stats(reference, name, passed, total):
    runs = harness_json("import", reference / "promptfoo-logs" / name / "output.json")["runs"]
    assert sum(run["scored"] for run in runs) == total
    assert sum(run["scored"] * run["metrics"]["mean"]["value"] for run in runs) == passed


def test_annotations_give_the_published_win_rate(reference):
    result = harness_json(
        "compare", "--pairs", reference / "alpacaeval2/text_davinci_001/annotations.json.gz"
    )
    assert result["win_rate"]["raw"]["value"] == pytest.approx(0.027640, abs=1e-6)
