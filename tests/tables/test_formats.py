import contextlib
import csv
import gzip
import io
import json
import sys
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.errors import InputError
from harness.store import text
from harness.store.tables import TableOptions, column_names, is_table, read_items, read_rows, table_name
from tests.support.tables import jsonl, save, workbook

HEADER = ["id", "input", "target"]
ROWS = [
    ["001", 'Is the café "open", or not; it\'s late?', "NA"],
    ["002", "def f():\n    return '\\n'\n", "1.10"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(header=HEADER, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows([header, *ROWS])
    return stream.getvalue()


def read(path, **options):
    return [[item.id, item.input, item.target] for _, item in read_items(path, TableOptions(**options))]


SAVED = {
    "plain.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.csv": delimited(delimiter="|"),
    "tabs.csv": delimited(delimiter="\t"),
    "tabs.tsv": delimited(delimiter="\t"),
    "mac.csv": delimited(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "doubled-return.csv": delimited(lineterminator="\r\r\n"),
    "single-quotes.csv": delimited(quotechar="'", quoting=csv.QUOTE_ALL),
    "backslashes.csv": delimited(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "declared.csv": "sep=;\r\n" + delimited(delimiter=";"),
    "title.csv": "Questions, spring\n\nPrompt\n" + delimited(delimiter=";"),
    "empty-rows.csv": "\n,,\n" + delimited(lineterminator="\n,,\n\n"),
    "trailing-separator.csv": delimited(lineterminator=",\n"),
    "case.CSV": delimited([" ID", "Question ", "ANSWER"]),
    "bom.csv": delimited().encode("utf-8-sig"),
    "utf16.csv": delimited(delimiter="\t").encode("utf-16"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "windows.csv": delimited().encode("cp1252"),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "fenced.csv": f"```csv\n{delimited()}```\n",
    "fenced.json": f"```json\n{json.dumps(OBJECTS)}\n```",
    "list.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "list.jsonl": json.dumps(OBJECTS),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(name):
    assert read(save(name, SAVED[name])) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,input\n1,a\n2,b,c\n", "t.csv, row 3: has 3 cells, but the header has 2"),
        ("t.csv", "id,input,target\n1,a,x\n2,b\n", "row 3: has 2 cells"),
        ("t.csv", "id,input,target\n1,a,x\n2,Is 1,000 big?,\n", "row 3: has 4 cells"),
        ("t.csv", 'id,input\n1,"a\nb"\n\n2,b,c\n', r"row 4 \(line 5\)"),
        ("t.csv", 'id,input\n1,"a\n2,b\n', "row 2: a quote .* not closed"),
        ("t.csv", 'id,input\n1,"a\n2,"b"\n', "row 2: a quote .* not closed"),
        ("t.csv", "id,input,Input\n1,a,b\n", 'two columns are named "input"'),
        ("t.csv", "input,question\na,b\n", "--column input=input"),
        ("t.csv", "id,input,\n1,a,b\n", "column 3, which has no name"),
        ("t.csv", "id,text\n1,a\n", '"id", "text".*--column input=NAME'),
        ("t.csv", "id,input\n", "no rows"),
        ("t.csv", "", "empty"),
        ("t.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "does not look like text"),
        ("t.csv.gz", gzip.compress(b"input\na\n", mtime=0)[:-9], "not a complete gzip"),
        ("t.xlsx", "input\na\n", "not a readable workbook"),
        ("t.parquet", "input\na\n", "not a readable Parquet"),
        ("t.doc", "input\na\n", "not a kind of table"),
        ("t.jsonl", '{"input": "a"}\n\n{"input": "b', "line 3: not valid JSON"),
        ("t.jsonl", '{"input": "a", "input": "b"}', 'line 1: the key "input" appears twice'),
        ("t.jsonl", '{"input": "a"}\n7\n', "line 2: not an object"),
        ("t.json", '{"input": {"0": "a"}}', "not a table"),
        ("t.jsonl", '{"input": "a", "x": ' + "[" * 101 + "]" * 101 + "}", "100 levels"),
        ("t.json", "[" * 100_000, "100 levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_doubtful_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(save(name, content))


def test_a_lone_object_is_a_table_of_one_row():
    assert read(save("t.json", json.dumps(OBJECTS[0], indent=2))) == ROWS[:1]


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"gone\.csv: no such file"):
        read("gone.csv")


def test_an_encoding_other_than_utf8_is_announced_once(caplog):
    read(save("ascii.csv", "input\n~{abcd~} +AGE-\n"))
    read(save("utf8.csv", delimited()))
    assert not caplog.messages
    column_names(save("wide.csv", delimited(), "utf-16"))
    read("wide.csv")
    assert ["UTF-16" in message.upper() for message in caplog.messages] == [True]


@pytest.mark.parametrize("word", ["red", "rød"])
def test_colour_codes_are_text(word, caplog):
    coloured = f"\x1b[31m{word}\x1b[0m \x1b[1m!\x1b[0m"
    assert read(save("t.csv", f"input\n{coloured}\n")) == [["", coloured, None]]
    assert not caplog.messages


def test_a_given_encoding_overrides_the_guess():
    save("t.csv", "input\nда\n", "koi8-r")
    assert read("t.csv", encoding="koi8-r") == [["", "да", None]]
    with pytest.raises(InputError, match="not valid utf-8"):
        read("t.csv", encoding="utf-8")
    with pytest.raises(InputError, match="unknown encoding"):
        read("t.csv", encoding="klingon")


def test_an_accent_far_into_the_file_decides_its_encoding():
    assert text.read_text(save("t.txt", "plain\n" * 100_000 + "é")).endswith("\né")


def test_tsv_without_quoting_keeps_its_quotation_marks():
    assert read(save("t.tsv", 'id\tinput\n1\t"Hi," he said\n2\tb\n'))[0][1] == '"Hi," he said'


def test_a_megabyte_cell_is_read_whole():
    cell = "a,'b\\\n" * 180_000
    assert read(save("t.csv", f'input,id\n"{cell}",1\n')) == [["1", cell, None]]


def test_the_size_limit_counts_unpacked_bytes(monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="more than 1 MB"):
        read(save("t.csv.gz", gzip.compress(b"input\n" * 200_000)))


def test_workbook_cells_read_as_excel_shows_them():
    path = workbook(Data=[[], ["My quiz"], HEADER, [7, "a", 0.1 + 0.2], [], ["001", "b", True]], Spare=[])
    assert read(path) == [["7", "a", "0.3"], ["001", "b", "TRUE"]]
    assert [place for place, _ in read_items(path)] == ["t.xlsx, row 4", "t.xlsx, row 6"]


@pytest.mark.parametrize(("cell", "cause"), [("#DIV/0!", "errors"), ("=1+1", "never calculated")])
def test_a_workbook_cell_with_no_value_is_announced(cell, cause, caplog):
    assert read(workbook(Data=[HEADER, [1, "a", cell]])) == [["1", "a", None]]
    assert cause in caplog.text


def test_one_of_several_sheets_must_be_chosen():
    path = workbook(Old=[["input"], ["a"]], New=[["input"], ["b"]])
    with pytest.raises(InputError, match=r'"Old", "New".*--sheet'):
        read(path)
    assert read(path, sheet="new") == [["", "b", None]]


def test_a_sheet_of_notes_is_passed_over_with_a_notice(caplog):
    assert read(workbook(Notes=[["Exported on Monday"]], Data=[HEADER, *ROWS])) == ROWS
    assert '"Data"' in caplog.text


def test_a_stray_far_cell_is_refused_before_it_fills_the_memory():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["Z1000000"] = "input", "stray"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="Z1000000"):
        read("t.xlsx")


def test_parquet_reads_like_csv():
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(sys.modules["pyarrow"].Table.from_pylist(OBJECTS), "t.parquet")
    assert read("t.parquet") == ROWS


def test_parquet_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"\[parquet\]"):
        read("t.parquet")


def test_a_local_hugging_face_dataset_is_read_by_split(monkeypatch):
    monkeypatch.setenv("HF_HOME", str(Path("cache").absolute()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    pytest.importorskip("datasets")
    Path("quiz").mkdir()
    Path(jsonl(*OBJECTS)).rename("quiz/test.jsonl")
    Path(jsonl(OBJECTS[1])).rename("quiz/train.jsonl")
    assert (read("hf:quiz"), read("hf:quiz:train")) == (ROWS, ROWS[1:])
    with pytest.raises(InputError, match="cannot be loaded"):
        read("hf:quiz:dev")


@pytest.mark.parametrize(
    ("suffix", "asked"),
    [
        ("", (None, "test")),
        (":dev[:9]", (None, "dev[:9]")),
        (":main:dev", ("main", "dev")),
        (":main:", ("main", "test")),
    ],
)
def test_a_dataset_may_name_its_configuration(suffix, asked, monkeypatch):
    def load(path, split, name, sample_fields, cached):
        sample_fields({"input": path, "target": repr((name, split))})

    monkeypatch.setattr("inspect_ai.dataset.hf_dataset", load)
    assert read(f"hf:owner/quiz{suffix}") == [["", "owner/quiz", repr(asked)]]


def test_tables_are_known_and_named_by_their_suffix():
    assert [is_table(name) for name in ("a.CSV.gz", "hf:o/n", "a.yaml", "a.gz", "")] == [1, 1, 0, 0, 0]
    assert table_name("runs/gpt-3.5.jsonl.gz") == "gpt-3.5"


def test_column_names_include_ours_and_late_keys():
    path = jsonl({"Task_ID": 1}, {"Output A": "x", "Grade": 1})
    names = column_names(path, TableOptions(columns={"score": "grade", "input": "absent"}))
    assert names == ["task_id", "output a", "grade", "id", "output_a", "score"]


def test_any_table_can_be_read_by_its_own_columns():
    rows = read_rows(save("t.csv", "Run 4; id\nStep;Loss\n1;0,25\n2;\n"), required=["step", "loss"])
    assert [(row.text("step"), row.number("loss")) for row in rows] == [("1", 0.25), ("2", None)]


@given(st.sampled_from(["t.csv", "t.jsonl"]), st.text("input,;\t\"'\\\n\r{}[]:1\0 ", max_size=40))
@example("t.csv", '\0\n"\t')
def test_no_text_crashes_a_reader(name, body):
    with contextlib.suppress(InputError):
        assert all(question for _, question, _ in read(save(name, "id,input\n" + body), encoding="utf-8"))
