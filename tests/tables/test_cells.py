"""Cells and closing rows that mean something else than their text."""

import contextlib
import datetime
import json
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness as api
from harness.errors import InputError
from harness.store.tables import (
    TableOptions,
    parse_winner,
    read_items,
    read_labels,
    read_pairs,
    read_replies,
    read_scores,
    read_votes,
)
from harness.store.tables.assertions import as_target
from harness.store.tables.paths import follow, leaves, steps_of
from harness.store.tables.shown import shown
from harness.store.tables.targets import boxes
from tests.support.cli import harness_json, refusal, scores, table
from tests.support.tables import jsonl, save

MARCH = datetime.datetime(2024, 3, 1, 13, 5, 9)


@pytest.mark.parametrize(
    ("value", "format", "target"),
    [
        (datetime.time(12, 30), "h:mm", "12:30"),
        (datetime.time(13, 5), "h:mm AM/PM", "1:05 PM"),
        (datetime.time(0, 3, 7), "mm:ss", "03:07"),
        (datetime.timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
        (MARCH.date(), "d mmmm yyyy", "1 March 2024"),
        (MARCH.date(), r"[$-409]ddd\,\ mmm\ dd\,\ yy;@", "Fri, Mar 01, 24"),
        (MARCH, "dd/mm/yyyy hh:mm:ss", "01/03/2024 13:05:09"),
        (MARCH.date(), "mm-dd-yy", "2024-03-01"),
        (10 / 3, "0.00", "3.33"),
        (2.675, "0.00", "2.68"),
        (-1234.567, '"$"#,##0.00_);[Red]("$"#,##0.00)', "-$1,234.57"),
        (0.5, "0%", "50%"),
        (123, "00000", "00123"),
        (1.75, "# ?/?", "1 3/4"),
        (1234.5, "#,##0.00", "1234.5"),
        (12345.678, "0.00E+00", "1.23E+04"),
        (-0.00099996, "0.00E+00", "-1.00E-03"),
        (12345.678, "##0.0E+0", "12.3E+3"),
        (12000, "0.00E+00", "12000"),
        (MARCH.date(), r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", "Friday, March 1, 2024"),
        (MARCH.date(), "[$-407]d. mmmm yyyy", "2024-03-01"),
        (MARCH.date(), "[$-407]dd.mm.yyyy", "01.03.2024"),
    ],
)
def test_a_workbook_target_is_read_as_shown_and_a_score_as_stored(value, format, target):
    book = openpyxl.Workbook()
    for row in (["id", "input", "target", "score"], ["q", "When?", value, 1 / 3]):
        book.active.append(row)
    book.active["C2"].number_format, book.active["D2"].number_format = format, "0.0"
    book.save("t.xlsx")
    assert [item.target for _, item in read_items("t.xlsx")] == [target]
    assert read_scores("t.xlsx")[0].score == pytest.approx(1 / 3)


@given(
    st.floats(allow_nan=False, allow_infinity=False) | st.datetimes() | st.times(),
    st.sampled_from(["0.00E+00", "##0.0E+0"]) | st.text('ymdhs0#?,./%[]$"\\_*;:AP- ', max_size=12),
)
def test_no_number_format_crashes(value, format):
    assert isinstance(shown(value, format), str | None)


@pytest.mark.parametrize("ids", [["q1", "q2", "q3", "q4"], ["oslo", "rome", "lima", "bern"]])
@pytest.mark.parametrize(
    "closing",
    [
        "Total,3",
        "Count,4",
        "Accuracy,75%",
        "Pass rate:,0.75",
        "Total,3\nCount,4\nAccuracy,0.75",
        "Std dev,0.5",
        "Total,3\nNotes,",
        "Total (n=4),3",
        "Mean (4 items),0.75",
    ],
)
def test_a_closing_row_is_no_item(ids, closing):
    rows = "".join(f"{id},{score}\n" for id, score in zip(ids, [1, 0, 1, 1], strict=True))
    assert "row 6" in refusal("import", save("t.csv", f"id,score\n{rows}{closing}\n"))
    assert "row 6" in refusal(
        "agree", save("r.csv", re.sub(r",(.*)", r",\1,\1", f"id,x\n{rows}{closing}\n").replace("x,x", "x,y"))
    )


@pytest.mark.parametrize("closing", ["Yhteensä,,2", "Yhteensä,,2\nVersio,,1", "4,Total,2", "4,Mean:,0.67"])
def test_a_closing_row_whose_id_does_not_name_it_is_told_by_its_value(closing):
    assert "row 5" in refusal("import", save("t.csv", f"id,topic,score\n1,a,1\n2,b,0\n3,c,1\n{closing}\n"))


@pytest.mark.parametrize(
    "rows", ["1,a,1 2,b,1 3,count,0", "1,correct,1 2,no,2 3,correct,3", "1,a,2 2,b,3 3,sum,4"]
)
def test_an_item_may_be_described_by_a_summarys_word(rows):
    assert len(read_scores(save("t.csv", "\n".join(["id,topic,score", *rows.split()])))) == 3


def formatted(header, *rows):
    """A workbook whose cells are values, or pairs of a value and its format."""
    book = openpyxl.Workbook()
    book.active.append(header)
    for number, row in enumerate(rows, 2):
        for column, cell in enumerate(row, 1):
            value, format = cell if isinstance(cell, tuple) else (cell, "General")
            book.active.cell(number, column, value).number_format = format
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_workbooks_percentage_beside_a_large_number_is_refused():
    def column(*cells):
        return [row.score for row in read_scores(formatted(["id", "score"], *enumerate(cells)))]

    with pytest.raises(InputError, match=r'row 3: "80" .* "50%"'):
        column((0.5, "0%"), 80)
    assert column((0.333, "0%"), (1.5, "0%"), 0.8) == [0.333, 1.5, 0.8]
    assert column((50, '0"%"'), 80) == [50, 80]


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [("{{ rate }}", "26%"), ('{{ metadata["rate"] | trim }}', "26%"), ("{{ rate | float * 1000 }}", "256.0")],
)
def test_a_workbooks_cell_is_printed_as_shown_and_computed_with_as_stored(prompt, sent):
    path = formatted(["input", "target", "rate"], ["Why?", "x", (0.256, "0%")])
    assert (
        api.run(path, "mock", prompts=prompt, dry_run=True).dry_run.systems[0].first_prompt[0].content == sent
    )


@pytest.mark.parametrize("header", ["id,input,target", ",input,target"])
@pytest.mark.parametrize("closing", ["3,Total,5", "3,Total (n=2),5"])
def test_a_total_below_questions_is_no_item(header, closing):
    rows = f"{header}\n1,One and one?,2\n2,One and two?,3\n{closing}\n"
    assert "summary" in refusal("run", save("t.csv", rows), "-m", "mock")
    assert len(list(read_items(save("u.csv", f"{rows}4,Two and two?,4\n")))) == 4


@pytest.mark.parametrize(
    "rows",
    [
        "sort,1 zip,1 map,1 max,0",
        "sort,1 max,0 split,1 count,1",
        "sort,1 zip,1 map,1 min_cost,1",
        "a,0.2 b,0.8 c,0.5 count,0.53",
    ],
)
def test_an_item_may_be_named_like_a_summary(rows):
    assert len(read_scores(save("t.csv", "\n".join(["id,score", *rows.split()])))) == 4


@pytest.mark.parametrize(
    "content", ["id,ann,bob,topic\n1,good,bad,law\n2,bad,bad,art\n", "id,ann,notes\n1,good,long\n"]
)
def test_a_column_of_other_words_is_no_rater(content, caplog):
    assert {row.rater for row in read_labels(save("t.csv", content))} <= {"ann", "bob"}
    assert content.split()[0].split(",")[-1] in caplog.text


@pytest.mark.parametrize("gap", ["NA", "NaN", "#N/A", "N/A", "None", "#DIV/0!", float("nan")])
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_missing_score_is_a_failure(gap, name):
    assert [row.score for row in read_scores(scores(name, [1, gap, 0]))] == [1, None, 0]


@pytest.mark.parametrize(
    ("given", "read", "is_noticed"),
    [([7, -1, 0], [7, None, 0], True), ([1, -1, 0], [1, -1, 0], True), ([3, -1, -2], [3, -1, -2], False)],
)
def test_minus_one_is_a_failure_only_below_a_scale_that_has_no_other_negative(
    given, read, is_noticed, caplog
):
    assert [row.score for row in read_scores(scores("t.csv", given))] == read
    assert ("--value=-1=" in caplog.text) == is_noticed


@pytest.mark.parametrize(
    ("given", "read"),
    [([8, -1, -999], [8, None, None]), ([1, -99, 0], [1, None, 0]), ([-2.5, -999, 1], [-2.5, -999, 1])],
)
def test_a_row_of_nines_marks_a_failure_too(given, read, caplog):
    path = scores("t.csv", given)
    assert [row.score for row in read_scores(path)] == read
    assert f"--value={min(given)}=" in caplog.text
    kept = TableOptions(values={str(each): str(each) for each in given})
    assert [row.score for row in read_scores(path, kept)] == given


def test_a_failure_is_told_by_its_value_however_it_is_written():
    assert [row.score for row in read_scores(scores("t.csv", [8, "-1.0E+00", "−999.00"]))] == [8, None, None]


@pytest.mark.parametrize(
    ("labels", "kept"), [(["1", "0", "NA"], 2), (["yes", "no", "NA"], 2), (["EU", "AS", "NA"], 3)]
)
def test_na_is_a_missing_label_except_among_categories(labels, kept):
    assert (
        len(read_labels(table("t.csv", ({"id": n, "label": each} for n, each in enumerate(labels))))) == kept
    )


def test_agree_does_not_judge_the_cells_of_a_column_that_is_left_out():
    path = save("t.tsv", "id\tpeople\tann\tbob\n1\t1,776\tyes\tyes\n2\t12\tno\tyes\n")
    assert harness_json("agree", path, "--rater", "Ann", "--rater", "bob")["raw"]["rate"]["value"] == 0.5


@pytest.mark.parametrize(
    ("side", "spellings"),
    [
        ("a", ["1", "1.0", "model_1", "output_1", "Output (a)", "Response A", "A>B", "[[A>>B]]", "B < A"]),
        ("b", ["2", "Model 2", "output_2", "Assistant B", "B>A", "A<B"]),
        ("tie", ["A=B", "draw", "tie (bothbad)", "both_bad"]),
    ],
)
def test_a_winner_has_many_spellings(side, spellings):
    assert {parse_winner(text, "here") for text in spellings} == {side}


def test_winners_that_count_from_zero_need_a_value_map():
    path = jsonl(*({"input": f"q{n}", "output_a": "x", "output_b": "y", "human": n} for n in range(2)))
    assert "--value 0=a --value 1=b" in refusal("audit", path, "--judge", "mock")
    assert [pair.human for pair in read_pairs(path, TableOptions(values={"0": "a", "1": "b"}))] == ["a", "b"]


@pytest.mark.parametrize(("winners", "is_noticed"), [([1, 1], True), ([1, 2], False)])
def test_ones_with_no_two_are_announced(winners, is_noticed, caplog):
    read_pairs(jsonl(*({"input": "q", "output_a": "x", "output_b": "y", "human": n} for n in winners)))
    assert ("--value" in caplog.text) == is_noticed


def test_a_value_map_respells_scores():
    path = scores("t.csv", ["Good", "bad", "a=b", "skipped"])
    flags = [word for each in ("good=1", "bad=0", "a=b=0.5", "skipped=") for word in ("--value", each)]
    (run,) = harness_json("import", path, *flags)["runs"]
    assert (run["metrics"]["mean"]["value"], run["scored"]) == (0.5, 3)


def test_a_system_that_is_called_2_wins_under_its_name():
    assert read_votes(save("t.csv", "model_a,model_b,winner\n2,1,2\n")).winner == ["a"]


def test_a_comma_beside_a_decimal_comma_is_one_too():
    path = save("t.csv", "input;target\na;1,250\nb;0,5\nc;1.000,5\nd;2 000,5\n")
    assert [item.target for _, item in read_items(path)] == ["1.250", "0,5", "1000.5", "2000.5"]
    assert "decimals or thousands" in refusal(
        "run", save("u.csv", "input;target\na;1.250\nb;0,5\n"), "-m", "mock"
    )


def test_a_comma_that_nothing_explains_is_announced_in_a_file_of_semicolons(caplog):
    assert [item.target for _, item in read_items(save("t.csv", "input;target\na;1,250\n"))] == ["1,250"]
    assert "thousands" in caplog.text


@pytest.mark.parametrize(
    ("cells", "passes", "fails"),
    [
        (["contains:Os"], "In Oslo.", "oslo"),
        (["icontains: a.b"], "xA.B", "axb"),
        (["not-contains:sorry"], "Oslo", "I am\nsorry"),
        (["starts-with:Os"], "Oslo", "In Oslo"),
        (["equals:Oslo"], "Oslo", "Oslo!"),
        (["contains-any:Oslo, Rome"], "Rome", "Lima"),
        (["contains-all:Oslo,Rome"], "Rome\nOslo", "Rome"),
        (["regex:^Os", "not-icontains:NO"], "Oslo", "Oslo, no"),
    ],
)
def test_promptfoo_assertions_pass_what_they_do_there(cells, passes, fails):
    path = table("t.csv", [{"question": "q"} | {f"__expected{n}": cell for n, cell in enumerate(cells, 1)}])
    for reply, score in ((passes, 1), (fails, 0)):
        replay = "replay:" + jsonl({"input": "q", "output": reply})
        assert api.run(path, replay).runs[0].metrics["mean"].value == score


@pytest.mark.parametrize(
    "cell",
    ["llm-rubric: is polite", "is-json", "similar(0.8):Oslo", "python:len(output)", "finish-reason:stop"],
)
def test_an_assertion_with_no_equal_is_refused(cell):
    path = table("t.csv", [{"question": "q", "__expected": cell}])
    assert "--column target=" in refusal("run", path, "-m", "mock")
    assert harness_json("run", path, "-m", "mock", "--judge", "mock", "--column", "target=")["runs"]


@given(st.text(min_size=1).filter(str.strip), st.text())
def test_contains_is_a_plain_substring_test(part, reply):
    pattern, _ = as_target([f"contains:{part}"], "here")
    assert bool(re.search(pattern, reply)) == (part.strip() in reply)
    assert re.search(pattern, reply + part)


@pytest.mark.parametrize(
    "cell",
    [
        {"role": "assistant", "content": "Oslo"},
        [
            {"role": "assistant", "content": "Rome"},
            {"role": "assistant", "content": [{"type": "text", "text": "Oslo"}]},
        ],
        {"choices": [{"message": {"role": "assistant", "content": "Oslo"}}]},
        [{"type": "text", "text": "Oslo"}],
        str([{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "Oslo"}]),
    ],
)
def test_the_reply_within_messages_is_its_text(cell):
    assert read_replies(jsonl({"id": 1, "output": cell}))[0].output == "Oslo"


BALANCED = st.recursive(
    st.text("ab1 ^", min_size=1), lambda inner: st.builds("{}{{{}}}".format, inner, inner)
)


@given(st.text(), BALANCED.filter(str.strip), st.text("ab$.{} "))
def test_the_last_box_is_found_whole(before, answer, after):
    assert boxes(f"{before}. \\boxed{{{answer}}}{after}")[-1] == answer.strip()


KEYS = st.sampled_from(
    [
        "input",
        "choices",
        "target",
        "output",
        "score",
        "text",
        "label",
        "role",
        "content",
        "name",
        "options",
        "test",
        "qas",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 3)
    | st.sampled_from(["", "A", "1", "x|y", "assistant", "[1]", "0,5"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.slow
@given(st.dictionaries(KEYS, VALUES))
def test_every_path_that_is_offered_leads_to_its_value(row):
    assert all(follow(row, steps_of(path)) == value for path, value in leaves(row))


@pytest.mark.slow
@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=2), st.booleans())
def test_no_shape_crashes_a_reader(rows, has_input):
    path = jsonl(*({"id": n} | row | ({"input": "q"} if has_input else {}) for n, row in enumerate(rows)))
    for read in (read_items, read_replies, read_scores, read_labels):
        with contextlib.suppress(InputError):
            assert len(list(read(path))) <= len(json.dumps(rows))
