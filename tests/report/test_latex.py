"""A leaderboard as a LaTeX table."""

import re
from pathlib import Path

import pytest

import harness as api
from harness.render.latex import escape
from tests.support.cli import harness, harness_json, refusal, scores, table


def field(*passes):
    return [scores(f"m_{n}.csv", [1] * passed + [0] * (100 - passed)) for n, passed in enumerate(passes)]


def rows(file="board.tex"):
    return [line.strip().split(" & ") for line in re.findall(r"^(.*) \\\\$", Path(file).read_text(), re.M)][
        1:
    ]


def test_rows_hold_ranks_and_intervals_and_the_leader_is_bold():
    harness("compare", *field(50, 90, 51))
    harness("compare", *field(50, 90))
    harness("report", "--out", "board.tex")
    # Wilson's intervals.
    assert rows() == [
        ["1", r"\textbf{m\_1}", r"\textbf{90.0} [82.6, 94.5]", "100"],
        ["2--3", r"m\_2", "51.0 [41.3, 60.6]", "100"],
        ["2--3", r"m\_0", "50.0 [40.4, 59.6]", "100"],
    ]


def test_a_top_score_that_could_be_chance_is_not_bold():
    harness("report", *field(50, 90, 89), "--out", "board.tex")
    assert [row[0] for row in rows()] == ["1--2", "1--2", "3"]
    assert "textbf" not in Path("board.tex").read_text()


def test_export_takes_an_entry_or_a_result():
    board = api.compare(*field(50, 90, 70))
    harness("export", board.entry, "--out", "board.tex")
    api.export(board, "again.tex")
    api.report(*field(50, 90, 70), out="runs.tex")
    assert len(rows()) == 3
    assert rows() == rows("again.tex") == rows("runs.tex")
    assert len(harness_json("ledger")["entries"]) == 1


def test_ratings_have_real_minus_signs():
    pairs = [("x", "y"), ("y", "z"), ("x", "z")]
    votes = ({"model_a": a, "model_b": b, "winner": "ab"[n < 9]} for a, b in pairs for n in range(60))
    api.export(api.compare(votes=table("votes.csv", votes)), "board.tex")
    assert rows()[-1][2].startswith("$-$1.")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a_b & 5% #1 $x", r"a\_b \& 5\% \#1 \$x"),
        (
            r"\input{x}^^5c~",
            r"\textbackslash{}input\{x\}\textasciicircum{}\textasciicircum{}5c\textasciitilde{}",
        ),
        ("[v2]\n\n<b>--c", r"{[}v2{]} \textless{}b\textgreater{}-{}-c"),
    ],
)
def test_a_name_stays_text(text, written):
    assert escape(text) == written


def test_what_is_no_leaderboard_is_refused():
    assert "three or more" in refusal("report", "--out", "board.tex")
    entry = harness_json("compare", *field(50, 90))["entry"]
    for names in ([entry], field(50), field(50, 90)):
        assert "three or more" in refusal("report", *names, "--out", "board.tex")
    assert not Path("board.tex").exists()
