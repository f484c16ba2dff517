import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.store.tables import read_rows, write_table

TEXT = st.lists(st.sampled_from([*"'=+-@\"\\,;\t\n 10.aé<&", "_x000D_", "_x005F_", "#N/A"])).map("".join)


@pytest.mark.slow
@given(st.lists(TEXT, min_size=1, max_size=4))
@example(["1.10", "007", "123456789012345678", "1-2", "TRUE", "'=x"])
def test_text_reads_back_unchanged(texts):
    write_table("t.xlsx", ["id", "output"], ({"id": f"q{n}", "output": t} for n, t in enumerate(texts)))
    assert [row.raw("output") for row in read_rows("t.xlsx", required=["id", "output"])] == texts


def test_a_formula_is_stored_as_text_and_a_number_as_a_number():
    write_table("t.xlsx", ["a"], [{"a": "=1+1"}, {"a": "#REF!"}, {"a": "7"}, {"a": 0.5}, {"a": "\x1b[0m"}])
    cells = [(cell.data_type, cell.value) for cell in openpyxl.load_workbook("t.xlsx").active["A"][1:]]
    assert cells == [("s", "=1+1"), ("s", "#REF!"), ("s", "7"), ("n", 0.5), ("s", "\\x1b[0m")]


def test_a_text_too_long_for_a_cell_says_that_it_is_cut(caplog):
    write_table("t.xlsx", ["a"], [{"a": "😀" * 20_000}])
    text = openpyxl.load_workbook("t.xlsx").active["A2"].value
    assert len(text.encode("utf-16-le")) <= 2 * 32_767
    assert text.startswith("😀" * 16_000)
    assert "cut" in text[-40:]
    assert "t.xlsx" in caplog.text
