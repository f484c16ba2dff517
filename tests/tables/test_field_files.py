"""Small files of the kinds that people reported, through the command line. The cases are model-labelled."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.cli import harness, harness_json, refusal
from tests.support.tables import save

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/field-files.jsonl").open()]


def cases(kind):
    found = [case for case in CASES if case["kind"] == kind]
    assert found
    return pytest.mark.parametrize("case", found, ids=lambda case: str(CASES.index(case)))


def command(case):
    """The case's arguments, with its file saved and its model replying as the case says."""
    words = shlex.split(case["command"])[1:]
    save(words[1], case["input"])
    model = f"reply{CASES.index(case)}"
    save(f"{model}.py", f"def reply(prompt):\n    return {case.get('reply')!r}\n")
    return [f"py:{model}:reply" if word.startswith("py:") else word for word in words]


def mean(*arguments):
    return harness_json(*arguments)["runs"][0]["metrics"]["mean"]["value"]


def sent(*arguments):
    return [turn["content"] for turn in harness_json(*arguments)["dry_run"]["systems"][0]["first_prompt"]]


@cases("agree-refuses-unused-column")
def test_agree_ignores_a_column_that_no_rater_names(case):
    assert harness_json(*command(case))["raw"]["rate"]["value"] == pytest.approx(2 / 3)


@cases("chat-ends-with-gold-reply")
def test_a_chat_is_sent_without_its_gold_reply(case):
    (turns,) = json.loads(case["input"]).values()
    assert sent(*command(case)) == [turn["content"] for turn in turns[:-1]]


@cases("column-not-shown-to-model")
def test_options_are_shown_and_a_passage_is_named(case):
    (prompt,) = sent(*command(case))
    assert "A. wood\nB. iron\nC. glass\nD. wool" in prompt or '"context"' in harness(*command(case)).stderr


@cases("index-target-read-as-text")
def test_a_whole_number_that_could_be_a_position_is_refused_with_the_flag(case):
    assert "--choice-index 0" in refusal(*command(case))
    assert mean(*command(case), "--choice-index", 0) == 1


@cases("minus-one-imported-as-score")
def test_minus_one_among_ratings_is_a_failure(case):
    scores = [json.loads(line)["score"] for line in case["input"].splitlines()]
    rated = [score for score in scores if score != -1]
    result = harness(*command(case), "--json")
    assert "failed judgment" in result.stderr
    assert json.loads(result.stdout)["runs"][0]["scored"] == len(rated)
    assert mean(*command(case), "--value=-1=-1") == sum(scores) / len(scores)


@cases("promptfoo-expected-read-literally")
def test_an_assertion_of_promptfoo_is_applied(case):
    assert mean(*command(case)) == 1


@cases("shape-refused")
def test_a_published_shape_is_read_as_typed_or_with_the_advised_header(case):
    arguments = command(case)
    if arguments[0] == "import":
        assert mean(*arguments) == 1
        return
    if arguments[1].endswith(".csv"):
        arguments += re.search(r"--header \S+", refusal(*arguments))[0].split()
    (prompt,) = sent(*arguments)
    assert prompt.splitlines()[0] in case["input"]
    assert ("B. iron" in prompt) == ("iron" in case["input"])


@cases("structured-reply-graded-as-json")
def test_a_reply_that_is_not_text_is_read_or_gets_the_flag_that_reads_it(case):
    advice = re.search(r"--column \S+", harness(*command(case)).stderr)
    assert mean(*command(case), *(shlex.split(advice[0]) if advice else ())) == 1


@cases("winner-spelling-refused")
def test_other_spellings_of_a_winner_are_labels(case):
    assert harness_json(*command(case))["labelled"] == 1
