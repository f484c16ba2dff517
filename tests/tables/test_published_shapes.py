"""Invented questions in the shapes of published benchmarks, through the command line."""

import json
import re
import shlex
from pathlib import Path

import pytest

import harness as api
from harness.api.import_ import import_runs
from harness.store.tables import TableOptions, read_items, read_pairs, read_replies, read_votes
from tests.support.cli import harness, harness_json, refusal, table
from tests.support.tables import jsonl, save

QUESTIONS = [
    ("Which of these is a metal?", ["iron", "wood", "glass", "wool"], 0),
    ("Which of these floats on water?", ["lead", "gold", "tin", "cork"], 3),
    ("Which of these is a gas?", ["sand", "neon", "salt", "clay"], 1),
]
RIGHT = {question: options[index] for question, options, index in QUESTIONS}


def knows(prompt):
    """Answers by letter alone, so it is right only if it sees the options and the target is their letter."""
    (right,) = (answer for question, answer in RIGHT.items() if question in prompt)
    return re.search(rf"^([A-Z])\. {right}$", prompt, re.MULTILINE)[1]


def labelled(options, labels="ABCD"):
    return [{"text": text, "label": label} for text, label in zip(options, labels, strict=True)]


def lettered(options, form="{}. {}"):
    return [form.format(*pair) for pair in zip("ABCD", options, strict=True)]


def wrong(options, index):
    return [text for text in options if text != options[index]]


def two(options, index):
    """The right option and a wrong one, and the right one's position."""
    pair = [options[index], wrong(options, index)[0]]
    return (pair[::-1], 1) if index else (pair, 0)


CHOICE_SHAPES = {
    "MMLU": lambda q, o, i: {"question": q, "subject": "things", "choices": o, "answer": i},
    "MMLU-Pro": lambda q, o, i: {
        "question_id": i,
        "question": q,
        "options": o,
        "answer": "ABCD"[i],
        "answer_index": i,
        "cot_content": "",
    },
    "ARC": lambda q, o, i: {
        "id": f"a{i}",
        "question": {"stem": q, "choices": labelled(o)},
        "answerKey": "ABCD"[i],
    },
    "ARC 1-4": lambda q, o, i: {
        "question": {"stem": q, "choices": labelled(o, "1234" if i else "ABCD")},
        "answerKey": str(i + 1) if i else "A",
    },
    "ARC hub": lambda q, o, i: {
        "question": q,
        "choices": {"text": o, "label": list("1234")},
        "answerKey": str(i + 1),
    },
    "CommonsenseQA": lambda q, o, i: {
        "answerKey": "ABCD"[i],
        "question": {"question_concept": "stuff", "choices": labelled(o), "stem": q},
    },
    "OpenBookQA hub": lambda q, o, i: {
        "question_stem": q,
        "choices": {"text": o, "label": list("ABCD")},
        "answerKey": "ABCD"[i],
    },
    "HellaSwag": lambda q, o, i: {
        "ind": i,
        "activity_label": "Stuff",
        "ctx_a": q,
        "ctx_b": "",
        "ctx": q,
        "endings": o,
        "split": "val",
        "label": str(i),
    },
    "WinoGrande": lambda q, o, i: {
        "sentence": q,
        "option1": two(o, i)[0][0],
        "option2": two(o, i)[0][1],
        "answer": str(two(o, i)[1] + 1),
    },
    "PIQA": lambda q, o, i: {
        "goal": q,
        "sol1": two(o, i)[0][0],
        "sol2": two(o, i)[0][1],
        "label": two(o, i)[1],
    },
    "TruthfulQA": lambda q, o, i: {"question": q, "mc1_targets": {o[i]: 1} | dict.fromkeys(wrong(o, i), 0)},
    "TruthfulQA hub": lambda q, o, i: {
        "question": q,
        "mc1_targets": {"choices": [o[i], *wrong(o, i)], "labels": [1, 0, 0, 0]},
    },
    "GPQA": lambda q, o, i: (
        {"Question": q, "Correct Answer": o[i] + "\n"}
        | {f"Incorrect Answer {n}": text for n, text in enumerate(wrong(o, i), 1)}
    ),
    "BIG-bench": lambda q, o, i: {"input": q, "target_scores": {text: int(text == o[i]) for text in o}},
    "MedQA": lambda q, o, i: {
        "question": q,
        "answer": o[i],
        "options": dict(zip("ABCD", o, strict=True)),
        "answer_idx": "ABCD"[i],
    },
    "AQuA": lambda q, o, i: {"question": q, "options": lettered(o, "{}){}"), "correct": "ABCD"[i]},
    "AGIEval": lambda q, o, i: {
        "question": q,
        "options": lettered(o, "({}){}"),
        "label": "ABCD"[i],
        "answer": None,
    },
    "MathQA": lambda q, o, i: {
        "Problem": q,
        "options": " , ".join(lettered(o, "{} ) {}")).lower(),
        "correct": "abcd"[i],
    },
    "lettered target": lambda q, o, i: {"input": q, "choices": lettered(o), "target": lettered(o)[i]},
    "NumPy": lambda q, o, i: {"question": q, "choices": str(o).replace(",", ""), "answer": i},
    "MedMCQA": lambda q, o, i: (
        {"question": q, "cop": i} | {f"op{x}": text for x, text in zip("abcd", o, strict=True)}
    ),
}


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv"])
@pytest.mark.parametrize("shape", CHOICE_SHAPES)
def test_a_set_of_choices_is_read_with_no_flags(shape, name):
    path = table(name, (CHOICE_SHAPES[shape](*question) for question in QUESTIONS))
    assert api.run(path, knows).runs[0].metrics["mean"].value == 1
    assert (
        api.run(path, lambda prompt: "B" if knows(prompt) == "A" else "A").runs[0].metrics["mean"].value == 0
    )


def items(path, **options):
    return [item for _, item in read_items(path, TableOptions(**options))]


def advice(message, start):
    return shlex.split(message[message.index(start) :].splitlines()[0].removeprefix("Perhaps:"))


def test_the_right_answer_of_a_file_that_lists_it_first_is_spread_over_the_letters():
    rows = [CHOICE_SHAPES["GPQA"](f"Question {n}?", *QUESTIONS[0][1:]) for n in range(200)]
    targets = [item.target for item in items(jsonl(*rows))]
    assert all(30 < targets.count(letter) < 70 for letter in "ABCD")


@pytest.mark.parametrize(
    ("name", "content", "targets"),
    [
        (
            "mmlu.csv",
            "Which is a metal?,wood,iron,iron,wool,B\nA keyboard is for what?,output,input,x,y,B\n",
            ["B", "B"],
        ),
        (
            "mgsm.tsv",
            'Al hat 3 "rote" Äpfel, Bo hat 4. Wie viele?\t7\n"Zwei" mal, 1000?\t2,000\n',
            ["7", "2,000"],
        ),
        ("mgsm-zh.tsv", "三加四是多少？\t7\n一加一是多少？\t2\n", ["7", "2"]),
        ("ids.csv", "q1;What is 1,000 plus 1?;1001\nq2;And two?;2\n", ["1001", "2"]),
    ],
)
def test_a_file_without_a_header_is_read_with_the_advised_one(name, content, targets):
    _, header = advice(refusal("run", save(name, content), "-m", "mock"), "--header")
    assert [item.target for item in items(name, header=header.split(","))] == targets
    assert harness_json("run", name, "-m", "mock", "--header", header)["runs"][0]["items"] == 2


def test_a_header_for_the_items_leaves_the_replies_their_own():
    save("q.tsv", "What is 1 and 1?\t2\n")
    save("r.csv", "input,output\nWhat is 1 and 1?,2\n")
    assert api.run("q.tsv", "replay:r.csv", header="input,target").runs[0].metrics["mean"].value == 1
    assert "has 2 cells, but --header names 3" in refusal(
        "run", "q.tsv", "-m", "mock", "--header", "id,input,target"
    )


def test_a_task_says_how_its_table_is_read_and_flags_override_it():
    save("q.csv", "Which of these is a metal?,wood|iron|wool,1\n")
    save(
        "q.yaml",
        "items: q.csv\nheader: [q, o, a]\ncolumns: {input: q, choices: o, target: a}\nchoice_index: 0\n",
    )
    assert api.run("q.yaml", knows).runs[0].metrics["mean"].value == 1
    assert api.run("q.yaml", knows, choice_index=1).runs[0].metrics["mean"].value == 0
    assert api.Task(items="q.csv", header="input,choices,target", choice_index=0).items[0].target == "B"


@pytest.mark.parametrize(
    ("name", "options", "targets", "expected"),
    [
        ("t.jsonl", ["10", "20", "30"], [20, 30], ["20", "30"]),
        ("t.jsonl", ["4", "3", "2", "1"], [1, 0], ["B", "A"]),
        ("t.jsonl", ["x", "y", "z"], [1, 3], ["A", "C"]),
        ("t.jsonl", ["0", "1", "2"], [0, 2], ["0", "2"]),
        ("t.jsonl", ["4", "3", "2", "1"], ["1"], ["1"]),
        ("t.jsonl", ["2", "1", "many"], [1, "many"], ["1", "many"]),
        ("t.csv", ["1", "2", "3", "4"], [2], ["2"]),
        ("t.csv", ["4", "3", "2", "1"], [1], "--choice-index text"),
        ("t.jsonl", ["x", "y", "z"], [1, 2], "--choice-index 0 or --choice-index 1"),
    ],
)
def test_whole_number_targets_are_read_in_the_one_way_that_fits_every_row(name, options, targets, expected):
    table(name, ({"input": f"q{n}", "choices": options, "target": each} for n, each in enumerate(targets)))
    if isinstance(expected, str):
        assert expected in refusal("run", name, "-m", "mock")
    else:
        assert [item.target for item in items(name)] == expected


def test_positions_among_letters_are_refused_with_the_flag():
    path = jsonl(*({"input": f"q{each}", "choices": ["x", "y"], "target": each} for each in ("A", "2")))
    assert "--choice-index 1" in refusal("run", path, "-m", "mock")
    assert [item.target for item in items(path, choice_index=1)] == ["A", "B"]


def test_a_first_question_whose_options_are_named_like_columns_is_no_header():
    path = save("t.csv", "What is a keyboard for?,input,output,neither,A\n")
    assert items(path, header=["input", "A", "B", "C", "target"])[0].choices == ["input", "output", "neither"]


def test_a_position_past_the_last_choice_is_refused():
    path = jsonl({"input": "q", "choices": ["x", "y"], "target": 2})
    assert "no choice 2" in refusal("run", path, "-m", "mock", "--choice-index", 0)


@pytest.mark.parametrize(
    "row",
    [
        {"input": "q", "target": "x", "options": {"temperature": 0}},
        {"input": "Which?\nA. wood\nB. iron", "target": "B", "options": ["wood", "iron"]},
        {"input": "q", "label": "spam", "solution": "\\boxed{1}", "custom_id": "r1"},
    ],
)
def test_other_columns_of_a_table_in_our_own_shape_stay_metadata(row):
    (item,) = items(jsonl(row))
    assert (item.id, item.choices, item.target) == ("", None, row.get("target"))
    assert item.metadata.keys() == row.keys() - {"input", "target"}


def test_options_are_found_although_the_first_question_has_none():
    rows = [{"input": "q", "options": options, "target": "x"} for options in ([], ["x", "y"])]
    assert [item.choices for item in items(jsonl(*rows))] == [None, ["x", "y"]]


def test_several_columns_are_the_paragraphs_of_an_input():
    boolq = jsonl({"question": "did bo leave", "passage": "Bo left.", "answer": True})
    (item,) = items(boolq, columns={"input": "passage,question"})
    assert (item.input, item.metadata) == ("Bo left.\n\ndid bo leave", {})
    alpaca = jsonl({"instruction": "Sing.", "input": ""}, {"instruction": "Translate.", "input": "Hej"})
    assert [item.input for item in items(alpaca)] == ["Sing.", "Translate.\n\nHej"]


def test_options_that_a_template_shows_stay_metadata():
    path = jsonl({"input": "q", "target": "x", "option1": "x", "option2": "y"})
    assert api.Task(items=path, prompt="{{ input }} {{ option1 }} or {{ option2 }}").items[0].choices is None
    planned = api.run(path, "mock", prompts="{{ input }} {{ option2 }}", dry_run=True).dry_run
    assert planned.systems[0].first_prompt[0].content == "q y"
    assert items(path, columns={"choices": ""})[0].choices is None


@pytest.mark.parametrize("columns", [{}, {"input": "problem", "target": "solution"}])
def test_the_last_box_of_a_worked_solution_is_the_target(columns):
    solution = r"First \boxed{\frac{1}{2}\{}. So it is $\boxed{\frac{1}{2}\{}$."
    (item,) = items(jsonl({"problem": "Solve.", "level": "Level 1", "solution": solution}), columns=columns)
    assert (item.target, item.metadata["solution"]) == (r"\frac{1}{2}\{", solution)


SPANS = [{"text": "Bo", "answer_start": 0}, {"text": "Bo Li", "answer_start": 0}]
PARAGRAPH = {"context": "Bo Li left.", "qas": [{"id": n, "question": "Who?", "answers": SPANS} for n in "xy"]}


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"target": "answers"},
        {"input": "data.paragraphs.qas.question", "target": "paragraphs[].qas[].answers[].text"},
    ],
)
def test_questions_within_paragraphs_are_rows(columns):
    path = save("t.json", json.dumps({"version": "1.1", "data": [{"title": "T", "paragraphs": [PARAGRAPH]}]}))
    found = [
        (item.id, item.input, item.target, item.metadata["context"]) for item in items(path, columns=columns)
    ]
    assert found == [(id, "Who?", ["Bo", "Bo Li"], "Bo Li left.") for id in "xy"]


@pytest.mark.parametrize(
    "cells",
    [
        {"answers": {"text": ["Bo", "Bo Li"], "answer_start": [0, 0]}},
        {"answer": {"value": "Bo", "aliases": ["Bo Li"]}},
    ],
)
def test_the_answers_within_an_object_are_targets(cells):
    assert items(jsonl({"question": "Who?"} | cells))[0].target == ["Bo", "Bo Li"]


@pytest.mark.parametrize(
    "cells",
    [
        {"text": "Write f.", "test_setup_code": "import math"},
        {"prompt": "Write f.", "test_imports": ["import math"]},
    ],
)
def test_a_list_of_asserts_is_a_test(cells):
    path = jsonl({"task_id": 1, "test_list": ["assert f(4) == 2", "assert f(9) == math.sqrt(9)"]} | cells)
    models = [lambda prompt: "def f(x): return x ** 0.5", lambda prompt: "def f(x): return x / 2"]
    assert [api.run(path, m, allow_code=True).runs[0].metrics["mean"].value for m in models] == [1, 0]


def test_a_batch_of_requests_is_graded_by_its_batch_of_results():
    chat = [{"role": "user", "content": "Capital of Norway?"}]
    table("in.jsonl", ({"custom_id": f"r{n}", "body": {"model": "m", "messages": chat}} for n in range(2)))
    body = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Oslo"}}]}
    results = [
        {"id": "batch_req_a", "custom_id": "r1", "response": None, "error": {"code": "expired"}},
        {
            "id": "batch_req_b",
            "custom_id": "r0",
            "response": {"status_code": 200, "body": body},
            "error": None,
        },
    ]
    path = "response.body.choices[0].message.content"
    for columns in ({}, {"output": path}):
        result = api.run(
            "in.jsonl", "replay:" + table("out.jsonl", results), scorer="regex:^Oslo$", columns=columns
        )
        assert (result.runs[0].metrics["mean"].value, result.runs[0].failures) == (1, {"error": 1})


def test_a_chat_with_its_reply_replays_against_the_same_chat_as_an_item():
    chat = [{"from": "human", "value": "Capital of Norway?"}, {"from": "gpt", "value": "Oslo"}]
    path = jsonl({"conversations": chat})
    result = api.run(path, f"replay:{path}", columns={"input": "conversations", "output": "conversations"})
    assert result.runs[0].metrics["mean"].value == 1


def test_a_closing_turn_that_is_not_the_target_is_sent_with_a_notice(caplog):
    chat = [{"role": "user", "content": "Capital of Norway?"}, {"role": "assistant", "content": "It is"}]
    assert len(items(jsonl({"input": chat, "target": "Oslo"}))[0].input) == 2
    assert "is sent" in caplog.text


@pytest.mark.parametrize(
    ("command", "row"),
    [
        (["run", "-m", "mock"], {"texts": ["Write a poem.", "Again."], "query": "Why not?", "answer": "x"}),
        (["run", "-m", "mock"], {"data": {"Frage": "Wie geht es?"}, "answer": "x"}),
        (["import"], {"uid": "a", "result": {"is_correct": True}}),
        (["audit", "--judge", "mock"], {"prompt": "q", "output_a": "x", "rejected": "y"}),
    ],
)
def test_the_columns_that_a_refusal_advises_are_enough(command, row):
    arguments = [command[0], jsonl(row), *command[1:]]
    assert harness(*arguments, *advice(refusal(*arguments), "Perhaps:")).stdout


def test_one_of_several_statistics_is_chosen_by_its_name():
    stats = [
        {"name": {"name": name}, "count": 1, "mean": mean} for name, mean in (("tokens", 9), ("f1", 0.5))
    ]
    path = jsonl({"instance_id": "i1", "stats": stats})
    assert "--column score=stats.f1.mean" in refusal("import", path, "--column", "score=stats")
    assert import_runs(path, columns={"score": "stats.f1.mean"}).runs[0].metrics["mean"].value == 0.5


def test_judgments_of_several_models_in_one_file_are_a_run_each():
    grades = {"old": [4, -1, 6], "new": [8, 9, 10]}
    path = jsonl(
        *(
            {"question_id": n, "model": name, "judge": ["j", "v1"], "score": score, "turn": 1}
            for name, own in grades.items()
            for n, score in enumerate(own)
        )
    )
    assert {run.name: run.metrics["mean"].value for run in import_runs(path).runs} == {"old": 5, "new": 9}
    assert "#old  #new" in refusal("compare", path, path)
    assert api.compare(f"{path}#old", f"{path}#new").difference.value == 4


def test_a_battle_that_was_judged_in_both_orders_is_won_only_in_both():
    picks = [("model_1", "model_1"), ("model_1", "model_2"), ("error", "model_2"), ("model_2", "model_2")]
    path = jsonl(*({"model_1": "x", "model_2": "y", "g1_winner": a, "g2_winner": b} for a, b in picks))
    assert read_votes(path).winner == ["a", "tie", "b"]


def test_llmbar_is_read_with_its_labels_and_gives_its_published_counts(reference):
    folder = reference / "llmbar/Natural"
    assert harness_json("audit", folder / "dataset.json", "--judge", "mock", "--probes", 0)["labelled"] == 100
    columns = {"a_first": "results.-1.swap = False.winner", "b_first": "results.-1.swap = True.winner"}
    pairs = read_pairs(folder / "GPT-4/Vanilla/result.json", TableOptions(columns=columns))
    assert [sum(getattr(pair, order) == pair.human for pair in pairs) for order in columns] == [95, 96]


def test_judgebench_is_read_with_its_second_order_turned_back(reference):
    path = reference / "judgebench/Skywork_Skywork-Reward-Gemma-2-27B.jsonl.gz"
    result = harness_json("audit", path)
    assert result["labelled"] == 350
    assert result["judges"][0]["consistent"] == 347


def test_audit_reads_the_annotations_of_alpacaeval(reference):
    result = harness_json("audit", reference / "alpacaeval2/gpt4_gamed/annotations.json.gz")
    assert (result["kind"], result["total"]) == ("pairs", 805)


def test_a_users_scorer_still_finds_positions_and_options_as_the_file_has_them():
    def by_position(item, output):
        return output == item.metadata["options"][int(item.target)]

    rows = [{"question": f"Q{n}", "options": ["wood", "iron"], "answer": n} for n in (0, 1)]
    Path("own.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for task, scorer in (("own.jsonl", by_position), (api.Task(items="own.jsonl", scorer=by_position), None)):
        run = api.run(task, lambda _: "iron", scorer=scorer).runs[0]
        assert (run.scored, run.metrics["mean"].value) == (2, 0.5)


def mean(*arguments, **options):
    return api.run(*arguments, **options).runs[0].metrics["mean"].value


def test_options_with_their_own_letters_are_shuffled_without_them():
    rows = [CHOICE_SHAPES["AGIEval"](f"{n}. {QUESTIONS[0][0]}", *QUESTIONS[0][1:]) for n in range(20)]
    assert mean(jsonl(*rows), knows, shuffle=1) == 1


@pytest.mark.parametrize(
    "options",
    [["A.D. 5", "B.C. 5"], ["B) x", "A) y"], ["A) x", "y"], ["(a) and (b)", "(b) only"], ["A:B", "B:A"]],
)
def test_options_that_only_start_like_letters_stay_whole(options):
    assert items(jsonl({"input": "q", "choices": options, "target": "A"}))[0].choices == options


@pytest.mark.parametrize(("other", "letter"), [("iron", "A"), ("B", "B")])
def test_a_letter_is_an_options_text_if_all_other_targets_are(other, letter):
    metal = {"question": "Metal?", "options": {"A": "wood", "B": "iron"}, "answer": other}
    hepatitis = {"question": "Hepatitis?", "options": {"A": "B", "B": "C"}, "answer": "B"}
    assert items(jsonl(metal, hepatitis))[1].target == letter


@pytest.mark.parametrize(
    "cell", ['["Bo", "Al Li"]', "['Bo', 'Al Li']", "['Bo' 'Al Li']", "Bo; Al Li", "Bo|Al Li"]
)
def test_answers_that_are_listed_in_a_cell_are_read_with_the_advised_flag(cell):
    path = table("t.csv", [{"question": "Who?", "Correct Answer": cell}])
    flag = advice(harness("run", path, "-m", "mock").stderr, "--column")
    assert items(path)[0].target == cell
    assert items(path, columns=dict([flag[1].split("=")]))[0].target == ["Bo", "Al Li"]


def test_punctuation_and_lists_of_numbers_get_no_notice(caplog):
    items(table("t.csv", ({"input": "q", "target": each} for each in ("I came; I saw", "[1, 2]", "-1", "3"))))
    assert not caplog.text


def test_every_box_of_a_solution_together_is_right_too(caplog):
    path = jsonl({"problem": "Roots?", "solution": r"They are $\boxed{1}$ and $\boxed{3}$."})
    assert items(path)[0].target == ["3", "1, 3"]
    assert "line 1" in caplog.text
    assert [mean(path, lambda _, a=a: rf"\boxed{{{a}}}") for a in ("1, 3", "1")] == [1, 0]


def test_rows_labelled_minus_one_are_left_out_with_the_advised_flag():
    path = jsonl(*({"input": f"q{n}", "label": n} for n in (0, 1, 2, -1)))
    command = "run", path, "-m", "mock", "--column", "target=label"
    flag = advice(harness(*command).stderr, "--value")
    assert harness_json(*command, *flag)["runs"][0]["items"] == 3


def test_unanswerable_rows_get_a_target_or_are_left_out_with_the_advised_flags():
    path = jsonl(*({"question": f"q{len(texts)}", "answers": {"text": texts}} for texts in (["Bo"], [])))
    given = re.findall(r"--value '(.*?)'", refusal("run", path, "-m", "mock"))
    assert [harness_json("run", path, "-m", "mock", "--value", v)["runs"][0]["items"] for v in given] == [
        2,
        1,
    ]
    assert items(path, values={"": "unanswerable"})[1].target == "unanswerable"


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ({"answer": None, "answer_number": 18}, "answer_number"),
        ({"answers_spans": {"spans": ["Bo"], "types": ["span"]}}, "answers_spans.spans"),
        ({"long_answer": "It does.", "final_decision": "yes"}, "final_decision"),
        ({"incorrect_answers": ["Al"], "correct": "Bo"}, "correct"),
    ],
)
def test_a_refusal_for_want_of_a_target_names_the_likely_column(cells, column):
    command = "run", jsonl({"question": "q"} | cells), "-m", "mock"
    assert f"--column target={column})" in refusal(*command)
    assert harness(*command, "--column", f"target={column}").stdout


def test_a_prefix_beside_the_rows_is_a_column_that_a_prompt_can_show():
    document = {"name": "odd", "task_prefix": "Pick one.", "examples": [{"input": "q", "target": "x"}]}
    path = save("t.json", json.dumps(document))
    assert items(path)[0].metadata == {"task_prefix": "Pick one."}
    assert "{{ task_prefix }}" in harness("run", path, "-m", "mock").stderr


def test_a_batch_for_the_responses_api_keeps_its_instructions_and_is_paired_by_custom_id():
    turn = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Peru?"}]}
    bodies = [{"instructions": "Be brief.", "input": "Norway?"}, {"input": [turn]}, {"input": "Chad?"}]
    path = table("in.jsonl", ({"custom_id": f"r{n}", "body": body} for n, body in enumerate(bodies)))
    asked = [(item.id, item.question) for item in items(path)]
    assert asked == [("r0", "system: Be brief.\n\nuser: Norway?"), ("r1", "user: Peru?"), ("r2", "Chad?")]
    thought = {"type": "reasoning", "summary": []}
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Oslo"}]}
    results = [{"body": {"output": [thought, said]}}, {"body": {"output": [thought]}}, None]
    path = jsonl(*({"id": f"b{n}", "custom_id": f"r{n}", "response": each} for n, each in enumerate(results)))
    assert [(row.id, row.output) for row in read_replies(path)] == [("r0", "Oslo"), ("r1", ""), ("r2", None)]


def test_a_winner_may_be_marked_in_one_of_three_columns():
    def battles(*marks):
        header = "model_a,model_b,prompt,response_a,response_b,Winner Model A,winner_model_b,winner_tie"
        return save("t.csv", "\n".join([header, *(f"x,y,q,u,v,{each}" for each in marks)]))

    path = battles("0,1,0", "1,0,0", "0,0,1")
    assert read_votes(path).winner == [pair.human for pair in read_pairs(path)] == ["b", "a", "tie"]
    assert "row 2" in refusal("compare", "--votes", battles("1,1,0"))


def test_the_chosen_answer_is_the_label(caplog):
    path = jsonl({"prompt": "q", "chosen": "good", "rejected": "bad"})
    assert harness_json("audit", path, "--judge", "mock")["labelled"] == 1
    assert [(pair.output_a, pair.human) for pair in read_pairs(path)] == [("good", "a")]
    turned = {"output_a": "rejected", "output_b": "chosen"}
    assert read_pairs(path, TableOptions(columns=turned))[0].human is None
    assert "--column human=chosen" in caplog.text
    assert read_pairs(path, TableOptions(columns=turned | {"human": "chosen"}))[0].human == "b"
