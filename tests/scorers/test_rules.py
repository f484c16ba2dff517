import json
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import CallError, InputError
from harness.models.reasoning import split_reasoning
from harness.records import Item
from harness.scorers import default_scorer, load_scorer, patterns

PERSON = json.dumps({"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}})


def grade(spec, output, target=None, **fields):
    scorer, item = load_scorer(spec), Item(input=fields.pop("prompt", "q"), target=target, **fields)
    scorer.check(item)
    return scorer.read(scorer.function(item, output))


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["numeric", "choice", "code:timeout=0.5"])
def test_recorded_cases_are_graded_right(spec, data):
    for line in (data / f"{spec.partition(':')[0]}.jsonl").read_text().splitlines():
        case = json.loads(line)
        correct, why, answer = case.pop("correct"), case.pop("why"), split_reasoning(case.pop("output"))[0]
        assert grade(spec, answer, **case).value == correct, why


@pytest.mark.parametrize(
    ("spec", "output", "target", "value"),
    [
        ("exact", " **paris**.\n", "Paris", 1),
        ("exact", "cafe\u0301", ["tea", "Café"], 1),
        ("exact", "Paris, Texas", "Paris", 0),
        ("exact", "C", "C++", 0),
        ("exact", "7", "007", 0),
        ("exact:strict=true", "paris", "Paris", 0),
        ("contains", "It is in  New\nYork.", "new york", 1),
        ("contains", "首都是北京。", "北京", 1),
        ("contains", "I do not know", "no", 0),
        ("contains", "37, 7.5, -7 or 1,7", "7", 0),
        ("f1", "The black cat sat.", "a cat", 0.5),
        ("f1", "cat cat dog", ["bird", "cat"], 0.5),
        ("f1", "", "A", 0),
        (r"regex:pattern=id=(\d{1,3})", "id=1, no, id=22", "22", 1),
        (r"regex:ID (\d+)", "ID 22, no, ID 1", "22", 0),
        (r"regex:^\d+$", "123", None, 1),
        ("regex", "a grey cat", "gr[ae]y", 1),
        ("regex", "a green cat", "gr[ae]y", 0),
        ("json_schema", '{"age": 3}', PERSON, 1),
        ("json_schema", 'Sure:\n```json\n{"age": 3}\n```\nDone {ok}', PERSON, 1),
        ("json_schema", 'See [1]: {"age": 3}.', PERSON, 1),
        ("json_schema", '{"age": "3"}', PERSON, 0),
        ("json_schema", '[{"age": 3}, ', PERSON, 0),
        ("json_schema", 'Here: [{"age": 3}]', PERSON, 0),
        ("json_schema", "NaN", '{"type": "number"}', 0),
        ("json_schema", '{"x1": 1}', '{"patternProperties": {"^x": {}}, "additionalProperties": false}', 1),
        ("json_schema", '{"y1": 1}', '{"patternProperties": {"^x": {}}, "additionalProperties": false}', 0),
        ("json_schema", '{"x1": 1}', '{"patternProperties": {"^x": {"type": "string"}}}', 0),
        ("json_schema", "3", '{"$ref": "#/$defs/a", "$defs": {"a": {"type": "string"}}}', 0),
    ],
)
def test_simple_scorers_follow_their_rules(spec, output, target, value):
    assert grade(spec, output, target).value == value


@pytest.mark.parametrize(
    ("spec", "target", "message"),
    [
        ("exact", " ", 'needs the item\'s "target"'),
        ("regex:(", None, "not a regular expression"),
        ("regex", None, "no pattern"),
        ("json_schema", None, "no schema"),
        ("json_schema:absent.json", None, "No such file"),
        ("json_schema", '{"type": "thing"}', "not a JSON Schema"),
        ("json_schema", '{"age": 3}', "every reply would pass"),
        ("numeric:tolerance=-1", "1", "tolerance cannot be"),
    ],
)
def test_what_cannot_be_graded_is_refused_beforehand(spec, target, message):
    with pytest.raises(InputError, match=message):
        grade(spec, "", target)


@pytest.mark.parametrize(
    ("spec", "target"), [("regex", "(a|aa)+$"), ("json_schema", '{"pattern": "(a|aa)+$"}')]
)
def test_a_pattern_that_backtracks_for_ever_is_a_failure(spec, target, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    with pytest.raises(CallError, match="Simplify"):
        grade(spec, f'"{"a" * 80}!"', target)


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        schema = {"items": {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/s.json"}}
        with pytest.raises(InputError, match="nothing is fetched"):
            grade("json_schema", "[1]", json.dumps(schema))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_editing_a_schema_file_changes_the_scorer():
    Path("s.json").write_text(PERSON)
    before = load_scorer("json_schema:s.json").source
    Path("s.json").write_text('{"type": "array"}')
    assert load_scorer("json_schema:s.json").source != before
    assert grade("json_schema:s.json", "[]").value == 1


@pytest.mark.parametrize(
    ("fields", "name"),
    [({"target": t}, "numeric") for t in ("0", "-3.50", "1,200", "$5", "3/4", "1e-05", "So 2+2=4\n#### 4")]
    + [
        ({"target": t}, "short_answer")
        for t in ("007", "+4412", "1.2.3", "3e4", "nan", "one", "1,23", ["1", "x"])
    ]
    + [({}, None), ({"target": "1", "choices": ["1", "2"]}, "choice"), ({"test": "assert f()"}, "code")],
)
def test_the_default_scorer_suits_the_item(fields, name):
    assert default_scorer(Item(input="q", **fields)) == name


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("  plain\n", ("  plain\n", None)),
        ("<think>a</think>\n\n    return 1\n", ("    return 1", "a")),
        ("<think>a</think>b <think>c</think>d", ("b d", "a\n\nc")),
        ("<think>cut off", ("", "cut off")),
        ("draft\n</think>\nfinal", ("final", "draft")),
        ("<think></think>final", ("final", None)),
        ("[THINK]a[/THINK]b", ("b", "a")),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b<|return|>",
            ("b", "a"),
        ),
        ("<|begin_of_thought|>a<|end_of_thought|><|begin_of_solution|>b<|end_of_solution|>", ("b", "a")),
        (
            "See [think](url) and <reasoning>a</reasoning>",
            ("See [think](url) and <reasoning>a</reasoning>", None),
        ),
    ],
)
def test_thinking_is_split_from_the_answer(text, parts):
    assert split_reasoning(text) == parts


PIECES = [
    *"{}[]()$*-/.,:^=%e \n019Aaİſ²½٣\0\ud800",
    "\\boxed{",
    "\\frac",
    "Answer:",
    " or ",
    "```",
    "</think>",
]
FUZZED = {"numeric": "1", "choice": "A", "exact": "a", "contains": "a", "f1": "a", "json_schema": PERSON}


@pytest.mark.parametrize("spec", FUZZED)
def test_any_reply_gets_a_grade(spec):
    scorer, item = load_scorer(spec), Item(input="q", target=FUZZED[spec], choices=["1", "a b"])

    @given(st.lists(st.sampled_from([*PIECES, "one", "fİve", "ſix", " million"]), max_size=30).map("".join))
    def check(reply):
        result = scorer.read(scorer.function(item, split_reasoning(reply)[0]))
        assert result.extracted is not None or result.value == 0

    check()


@pytest.mark.parametrize(
    ("spec", "output", "target", "value", "doubted"),
    [
        ("short_answer", "**Lima**.", "Lima", 1, False),
        ("short_answer", "It is Lima.", "Lima", 1, False),
        ("short_answer", "Lima or Quito", "Lima", 1, True),
        ("short_answer:contains", "Lima or Quito", "Lima", 1, False),
        ("short_answer", "It is not Lima.", "Lima", 0, True),
        ("short_answer", "It is Oslo.", "Lima", 0, False),
        ("short_answer:exact", "It is Lima.", "Lima", 0, False),
        ("short_answer:contains", "It is Lima.", "Lima", 1, False),
        ("short_answer:contains", "That comes to $1,250.", "1250", 1, False),
        ("short_answer:contains", "The answer is 13, not 12.", "12", 0, False),
    ],
)
def test_a_target_inside_a_sentence_counts_and_a_hedge_is_in_doubt_until_a_rule_is_chosen(
    spec, output, target, value, doubted
):
    found = load_scorer(spec).function(Item(input="q", target=target), output)
    assert (found.value, found.doubtful) == (value, doubted)


@pytest.mark.parametrize(
    "target", ["Lima", "St. Louis", "yes", "(B)", "12 cm", "0,5", '{"a": [1]}', ["7", "seven"]]
)
def test_any_reply_gets_a_grade_for_any_kind_of_target(target):
    scorer, item = load_scorer("short_answer"), Item(input="q", target=target)
    pieces = [piece for piece in PIECES if piece != "\\boxed{"] + ["Lima", "⟦", "⟧", "\n\nQ:", "Wait, it is "]

    @given(st.lists(st.sampled_from(pieces), max_size=30).map("".join))
    def check(reply):
        assert scorer.read(scorer.function(item, reply)).value in (0, 1)

    check()
