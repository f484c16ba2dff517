import csv
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.store.tables import read_replies, read_scores, write_table
from tests.support.tables import save

NAMES = ["t.csv", "t.tsv", "t.jsonl"]
TEXT = st.text("'=+-@\"\\,;\t\r\n\0\x1b\u2028 1aé") | st.text(st.characters(max_codepoint=0x2FF))


@pytest.mark.slow
@given(
    st.sampled_from(NAMES),
    st.lists(st.tuples(TEXT.map(str.strip).filter(bool), TEXT), min_size=1, max_size=3),
)
@example("t.csv", [("'=x", "\0"), ("-1", "'-'"), ("@a", "- it's")])
def test_what_is_written_reads_back_unchanged(name, rows):
    write_table(name, ["id", "output"], ({"id": key, "output": output} for key, output in rows))
    assert [(row.id, row.output) for row in read_replies(name)] == rows


@pytest.mark.parametrize("name", NAMES)
def test_an_export_reads_back_as_scores_and_as_replies(name):
    rows = [
        {"id": "001", "sample": 0, "status": "ok", "output": "", "score": -0.5},
        {"id": "001", "sample": 1, "status": "error", "output": None, "score": None},
    ]
    write_table(name, list(rows[0]), rows)
    assert [(row.id, row.score, row.metadata) for row in read_scores(name)] == [
        ("001", -0.5, {}),
        ("001", None, {}),
    ]
    assert [row.output for row in read_replies(name)] == ["", None]


def test_formulas_are_disarmed_and_numbers_are_not():
    cells = ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", " =1", -0.5, "-3"]
    write_table("t.csv", ["=x"], ({"=x": cell} for cell in cells))
    with Path("t.csv").open(newline="") as stream:
        written = [row[0] for row in csv.reader(stream)]
    assert written == ["'=x", "'=1+1", "'+A1", "'-1+2", "'@SUM(A1)", "'\t=1", "' =1", "-0.5", "-3"]


def test_a_users_quoted_sign_keeps_its_quotes():
    assert read_replies(save("t.csv", "id,output\n1,'-'\n"))[0].output == "'-'"


@pytest.mark.parametrize(("name", "output"), [("t.jsonl", "\ud800"), ("t.csv", "\\ud800")])
def test_a_lone_surrogate_is_written_as_an_escape(name, output):
    write_table(name, ["id", "output"], [{"id": 1, "output": "\ud800"}])
    assert read_replies(name)[0].output == output


def test_an_interrupted_write_leaves_the_old_file():
    def rows():
        yield {"id": 1}
        raise KeyboardInterrupt

    save("t.csv", "old")
    with pytest.raises(KeyboardInterrupt):
        write_table("t.csv", ["id"], rows())
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"t.csv": "old"}
