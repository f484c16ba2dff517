import shlex

import pytest

from harness.store.tables import TableOptions
from harness.tasks.systems import ReadySystem
from harness.tasks.task import System, Task
from harness.tasks.unshown import notice_unshown

PASSAGE = "Bo left at noon, and Al's bus at one.\nNobody else left."


@pytest.fixture
def notices(caplog):
    def of(metadata, *prompts, model="mock", **fields):
        caplog.clear()
        task = Task(items=[{"input": "Who left first?", "target": "Bo", "metadata": metadata} | fields])
        systems = [System(name=f"s{n}", model=model, prompt=each) for n, each in enumerate(prompts or [None])]
        notice_unshown(task.items, [ReadySystem(system, task, {}, TableOptions()) for system in systems])
        return caplog.messages

    return of


def advised_prompt(message):
    return shlex.split(message.partition("--prompt ")[2])[0]


@pytest.mark.parametrize(
    "metadata",
    [
        {"context": PASSAGE},
        {"reading passage": PASSAGE},
        {"documents": [PASSAGE, "More."]},
        {"input": PASSAGE},
        {"sentence1": PASSAGE},
        {"texte": PASSAGE * 5},
        {"data": {"article": PASSAGE}},
        {"abstract": PASSAGE, "knowledge": "Noon is early.", "hint": "Think of buses."},
        {"tools": [{"type": "function", "function": {"name": "clock"}}]},
        {"option 1": "Al", "option 2": 7},
    ],
)
def test_an_unshown_column_is_named_and_the_advised_prompt_shows_it(metadata, notices):
    (message,) = notices(metadata)
    assert all(f'"{name}"' in message for name in metadata)
    assert notices(metadata, advised_prompt(message)) == []


@pytest.mark.parametrize(
    "metadata",
    [
        {"topic": "time", "level": 3, "question_type": "who", "context_length": 900, "system": "gpt"},
        {"explanation": PASSAGE * 5, "canonical_solution": PASSAGE * 5, "context": ""},
        {"question_stem": "Who left first?"},
    ],
)
def test_a_column_that_describes_or_answers_the_question_gets_no_notice(metadata, notices):
    assert notices(metadata) == []


def test_a_system_prompt_is_advised_as_one(notices):
    (message,) = notices({"system_prompt": "Terse."})
    assert "--system-prompt '{{ system_prompt }}'" in message


def test_only_the_system_that_misses_a_column_is_named(notices):
    (message,) = notices({"context": PASSAGE}, "{{ context }} {{ input }}", "{{ input }}")
    assert "s1" in message and "s0" not in message


def test_a_function_that_is_given_the_item_sees_every_column(notices):
    assert notices({"context": PASSAGE}, model=lambda prompt, item: "Bo") == []


def test_asserts_on_a_function_that_the_question_does_not_name_get_a_notice(notices):
    tests = {"test_list": ["assert set(first_out(1)) == {2}"], "code": "def first_out(x): ..."}
    (message,) = notices(tests, test=tests["test_list"][0])
    assert notices(tests, advised_prompt(message), test=tests["test_list"][0]) == []
