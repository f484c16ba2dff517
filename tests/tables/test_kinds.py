import json

import pytest

from harness.errors import InputError
from harness.store.tables import (
    TableOptions,
    Votes,
    parse_score,
    read_items,
    read_labels,
    read_pairs,
    read_replies,
    read_scores,
    read_votes,
)
from tests.support.tables import jsonl, save

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
PAIR = "input,output_a,output_b"


def items(path, **columns):
    return [item for _, item in read_items(path, TableOptions(columns=columns))]


def table(content):
    return save("t.csv", content)


def test_unknown_columns_and_a_metadata_object_become_metadata():
    row = {"task_id": 7.0, "prompt": "  q\n", " Topic": "x", "gap": float("nan"), "metadata": {"Level": 2}}
    (item,) = items(jsonl(row))
    assert (item.id, item.input, item.metadata) == ("7", "  q\n", {"topic": "x", "gap": None, "level": 2})


def test_a_mapped_column_wins_and_the_other_is_kept():
    (item,) = items(table("input,question,gold\na,b,c\n"), input="Question", target="gold", score="input")
    assert (item.input, item.target, item.metadata) == ("b", "c", {"input": "a"})


def test_a_mapping_for_items_leaves_replies_alone():
    (reply,) = read_replies(table("id,output\n1,x\n"), TableOptions(columns={"target": "output"}))
    assert reply.output == "x"


def test_a_mistyped_mapping_is_announced(caplog):
    items(table("input,gold\na,b\n"), target="glod")
    assert '"glod"' in caplog.text


@pytest.mark.parametrize("cell", [CHAT, json.dumps(CHAT)])
def test_a_chat_history_becomes_messages(cell):
    assert items(jsonl({"input": cell}))[0].question == "system: Be brief.\n\nuser: Hi"


def test_only_a_native_list_is_several_targets():
    rows = [{"input": "[1, 2]", "target": target} for target in (["a", 0], "[1, 2]", 0, " ")]
    assert [item.target for item in items(jsonl(*rows))] == [["a", "0"], "[1, 2]", "0", None]


@pytest.mark.parametrize(
    "cells",
    [
        {"choices": ["red", 2]},
        {"choices": '["red", "2"]'},
        {"choices": "['red', '2']"},
        {"choices": "red | 2"},
        {"A": "red", "B": 2, "C": "", "D": None},
    ],
)
def test_choices_are_read_in_each_form(cells):
    (item,) = items(jsonl({"input": "q"} | cells))
    assert (item.choices, item.metadata) == (["red", "2"], {})


def test_a_failed_reply_differs_from_an_empty_one():
    rows = [
        {"completion": None},
        {"completion": ""},
        {"completion": "x", "status": "error"},
        {"completion": " y"},
    ]
    replies = read_replies(jsonl(*({"task_id": 1} | row for row in rows)))
    assert [reply.output for reply in replies] == [None, "", None, " y"]


@pytest.mark.parametrize(
    ("cells", "scores"),
    [
        (
            ["TRUE", "fail", " Yes", "incorrect", "", "-.5", "1e-1", "85%"],
            [1, 0, 1, 0, None, -0.5, 0.1, 0.85],
        ),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234.5", "0.5"], [1234.5, 0.5]),
        (["1.234,5", "1\xa0234,5", "2,000"], [1234.5, 1234.5, 2]),
        (["0,125", "1"], [0.125, 1]),
    ],
)
def test_scores_are_numbers_or_words(cells, scores):
    path = table("id;score\n" + "".join(f"q;{cell}\n" for cell in cells))
    assert [row.score for row in read_scores(path)] == scores


def test_a_score_beside_a_failed_status_is_a_failure():
    assert [row.score for row in read_scores(table("id,status,score\n1,error,0\n2,fail,0\n"))] == [None, 0]


def test_pairs_carry_their_judgments():
    (pair,) = read_pairs(table("Input,Output A,Output B,human,a_first,b_first\nq, x,,TIE,A,\n"))
    assert (pair.id, pair.output_a, pair.output_b) == ("", " x", "")
    assert (pair.human, pair.recorded, pair.a_first, pair.b_first) == ("tie", "orders", "a", None)


def test_a_preference_column_counts_though_the_first_row_lacks_it():
    row = {"input": "q", "output_a": "x", "output_b": "y"}
    pairs = read_pairs(jsonl(row, row | {"preference": 0}))
    assert [(pair.recorded, pair.preference) for pair in pairs] == [("preference", None), ("preference", 0)]


@pytest.mark.parametrize(
    "content",
    [
        "id;rater;label;note\n1;r1;1,250;x\n1;r2;0,5;\n2;r1;;\n2;r2;3;\n2;r2;3;\n",
        "id,question,r1,r2\n1,Why?,1.250,0.5\n2,How?,, 3\n",
    ],
)
def test_long_and_wide_labels_agree(content):
    labels = [(row.id, row.rater, row.label) for row in read_labels(table(content))]
    assert labels == [("1", "r1", "1.250"), ("1", "r2", "0.5"), ("2", "r2", "3")]


def test_spellings_of_one_label_are_not_a_disagreement(caplog):
    labels = read_labels(table("id,r1,r2\n1,pass,Pass.\n2,4,4.0\n3,10,1.0\n"))
    assert [row.label for row in labels] == ["pass", "pass", "4", "4", "10", "1.0"]
    assert '"Pass." as "pass"' in caplog.text


def test_one_rater_may_label_an_item_for_each_system():
    assert [row.system for row in read_labels(table("id,system,label\n1,x,pass\n1,y,fail\n"))] == ["x", "y"]


def test_votes_accept_each_spelling_of_the_winner():
    path = table("question_id,model_a,model_b,winner\n1,x,y,model_b\n1,x,y,tie (bothbad)\n2,y,x,y\n")
    assert read_votes(path) == Votes(["x", "x", "y"], ["y", "y", "x"], ["b", "tie", "a"], ["1", "1", "2"])


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (items, "id,input\n1,a\n,b\n", "row 3: the id is empty"),
        (items, "id,input\n1, \n", "row 2: the input is empty"),
        (items, 'input\n"[{""role"": ""bot"", ""content"": ""x""}]"\n', "row 2, message 1"),
        (items, "input,choices\nq,['a' 'b' ... 'z']\n", "not a list of choices"),
        (items, "input,a,b,c\nq,x,,z\n", "choices is empty"),
        (read_replies, "output\nx\n", 'no "id"'),
        (read_scores, "id,score\n1,good\n", 'row 2: "good" is not a score.*--value good=1'),
        (read_scores, "id,score\n1,50%\n2,80\n", 'row 3: "80" has no percent sign'),
        (read_scores, "id,score\n1,1e999\n", "not a score"),
        (read_scores, "id,score\n1,1_0\n", "not a score"),
        (read_scores, "id,score\n1,0,5\n", "has 3 cells"),
        (read_scores, "id;score\n1;1,234\n2;7\n", "row 2: .* decimals or thousands"),
        (read_scores, "id;score\n1;1.234\n2;0,5\n", "row 3: .* decimal comma"),
        (read_scores, "id,score\n1,1\n2,0\n3,1\nAverage,0.67\n", "row 5: .* summary"),
        (read_pairs, f"{PAIR},human\nq,x,y,both\n", 'row 2, human: "both" is not a winner'),
        (read_pairs, f"{PAIR},a_first\nq,x,y,a\n", "not the other order"),
        (read_pairs, f"{PAIR},preference\nq,x,y,1.5\n", "from 0 to 1"),
        (read_labels, "id,label\n1,a\n1,b\n", "row 3: .*row 2"),
        (read_labels, "id,rater,grade\n1,r1,a\n", 'no "label"'),
        (read_votes, "model_a,model_b,winner\nx,y,z\n", "not a winner"),
        (read_votes, "model_a,model_b,winner\nb,a,a\n", "a side or a system's name"),
    ],
)
def test_a_bad_cell_is_refused_by_row(reader, content, message):
    with pytest.raises(InputError, match=message):
        reader(table(content))


def test_a_lone_number_with_a_doubtful_comma_is_refused():
    assert parse_score(" 0,5", "here") == 0.5
    with pytest.raises(InputError, match="thousands"):
        parse_score("1,000", "here")
