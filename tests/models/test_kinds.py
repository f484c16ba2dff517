import asyncio
import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.errors import CallError, InputError, ServiceError
from harness.models import Reply, is_model, load_model
from harness.records import Item, Usage
from tests.support.calls import ask, request


def test_models_are_told_from_plugins_by_their_form():
    models = [
        "mock",
        "mock:seed=1",
        "openai/gpt-4o",
        "hf/a/b",
        "a/b:7b@http://h/v1",
        "replay:a.csv",
        "py:a:b",
    ]
    assert all(map(is_model, models))
    assert not any(
        map(is_model, ["strict", "mockery", "judges/strict.py", "judges/strict.yaml", "regex:a/b"])
    )


@pytest.mark.parametrize(
    ("spec", "remedy"),
    [
        ("gpt-4o", "PROVIDER/NAME"),
        ("small@http://", "not a valid URL"),
        ("small@http://127.0.0.1:port/v1", "not a valid URL"),
        ("opnai/gpt-4o", 'unknown provider "opnai"'),
        ("openai/gpt-4o", "OPENAI_API_KEY"),
        ("anthropic/claude-sonnet-4-6", "ANTHROPIC_API_KEY"),
        ("py:app", "py:MODULE:FUNCTION"),
        ("py:absent:answer", "No module named"),
        ("py:json:dump_s", 'Did you mean "dumps"'),
        ("replay:absent.csv", "absent.csv"),
    ],
)
def test_a_bad_model_is_refused_before_any_call(spec, remedy):
    with pytest.raises(InputError, match=remedy) as caught:
        load_model(spec).check([])
    assert "[bold]" not in str(caught.value)


def test_a_missing_sdk_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "groq", None)
    with pytest.raises(InputError, match="pip install groq"):
        load_model("groq/llama").check([])


def test_a_model_that_runs_elsewhere_needs_no_key_here():
    model = load_model("openai/gpt-4o")
    with pytest.raises(InputError):
        model.check([])
    model.remote = True
    model.check([])


@pytest.mark.parametrize(
    ("spec", "variable"),
    [
        ("openai/gpt-4o", "OPENAI_BASE_URL"),
        ("anthropic/claude", "INSPECT_EVAL_MODEL_BASE_URL"),
        ("openai-api/my-lab/small", "MY_LAB_BASE_URL"),
    ],
)
def test_a_provider_at_another_address_is_another_model(spec, variable):
    definitions = [load_model(spec).source.definition]
    for url in ("http://127.0.0.1:1/v1", "http://me:hunter2@127.0.0.1:2/v1"):
        os.environ[variable] = url
        definitions.append(load_model(spec).source.definition)
    assert len(set(map(str, definitions))) == 3
    assert "hunter2" not in str(definitions)


def replay(*lines):
    Path("old.jsonl").write_text("\n".join(lines))
    return load_model("replay:old.jsonl")


def test_a_repeated_id_is_a_further_sample_and_a_null_is_a_failure():
    model = replay('{"id": "q1", "output": "<think>3</think>4"}', '{"id": "q1", "output": null}')
    assert (model.source.name, model.billed, model.samples(request().item)) == ("old", False, 2)
    assert ask(model).text == "4"
    for missing in (request(sample=1), request(sample=2), request(id="q2")):
        with pytest.raises(CallError):
            ask(model, missing)


def test_replies_without_ids_are_matched_by_question():
    model = replay('{"input": "1 + 1?", "output": "2"}', '{"input": "2 + 2? ", "output": "4"}')
    assert ask(model).text == "4"


def test_replies_to_other_items_are_refused():
    model = replay('{"id": "q1", "input": "1 + 1?", "output": "2"}')
    with pytest.raises(InputError, match="shares no item"):
        model.check([Item(id="q2", input="2 + 2?")])
    with pytest.raises(InputError, match="another question"):
        model.check([Item(id="q1", input="2 + 2?")])


def test_replies_are_not_shared_by_items_that_have_only_their_question_in_common():
    model = replay('{"input": "Which is true?", "output": "A"}', '{"input": "Which is true?", "output": "B"}')
    first = Item(id="q1", input="Which is true?", choices=["1 < 2", "2 < 1"], target="A")
    model.check([first, first.model_copy(update={"id": "copy"})])
    with pytest.raises(InputError, match=r"q1.*q2"):
        model.check([first, Item(id="q2", input="Which is true?", choices=["4 < 3", "3 < 4"], target="B")])


def test_a_replay_is_defined_by_its_content():
    first, same, other = (replay(f'{{"id": "q1", "output": "{n}"}}').source for n in (4, 4, 5))
    assert first == same != other


def test_a_function_gets_the_prompt_and_what_it_names():
    def answer(prompt, messages, item, sample, temperature=1):
        return repr([prompt, messages, item.id, sample, temperature])

    reply = ask(load_model(answer), request("Hi", sample=2, settings={"temperature": 0, "top_p": 1}))
    assert reply.text == repr(["Hi", [{"role": "user", "content": "Hi"}], "q1", 2, 0])


def test_an_async_function_may_take_messages_alone_and_return_a_reply():
    async def answer(messages):
        return Reply(text=f"<think>hm</think>{messages[0]['content']}", usage=Usage(input=3, output=1))

    reply = ask(load_model(answer))
    assert (reply.text, reply.reasoning, reply.usage.input) == ("2 + 2?", "hm", 3)


def test_an_argument_that_nothing_supplies_stops_the_run():
    with pytest.raises(ServiceError, match="--set style="):
        ask(load_model(lambda prompt, style: prompt))


@pytest.mark.parametrize("error", [KeyError, SystemExit, StopIteration, TimeoutError, asyncio.CancelledError])
def test_whatever_a_function_raises_is_a_failed_call(error):
    def sync(prompt):
        raise error

    async def awaited(prompt):
        raise error

    for function in (sync, awaited):
        with pytest.raises(CallError, match=error.__name__):
            ask(load_model(function))


def test_a_function_that_returns_no_text_has_failed():
    with pytest.raises(CallError, match="returned NoneType"):
        ask(load_model(lambda prompt: None))


def test_an_edited_function_is_another_model():
    sources = []
    for text in "45":
        Path("app.py").write_text(f"def answer(prompt):\n    return '{text}'\n")
        model = load_model("py:app.py:answer")
        assert ask(model).text == text
        sources.append(model.source)
    assert sources[0].name == "answer"
    assert sources[0] != sources[1]


def test_functions_that_differ_in_bound_values_are_different_models():
    class App:
        def __init__(self, style):
            self.style = style

        def __call__(self, prompt, tone=""):
            return self.style + tone

    apps = [App("a"), App("b"), *(functools.partial(App("a"), tone=tone) for tone in "xy")]
    assert len({str(load_model(app).source.definition) for app in apps}) == 4


@pytest.mark.slow
def test_a_hung_function_does_not_block_exit_and_inspect_stays_unimported():
    script = """
import sys, threading
from harness.models import load_model
from tests.support.calls import ask_all, request
load_model("openai/gpt-4o")
model = load_model(lambda prompt: threading.Event().wait())
print(ask_all(model, [request()], timeout=0.05, retries=0)[1][0], "inspect_ai" in sys.modules)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True, timeout=120)
    assert output.strip() == "timed out after 0.05 s (--timeout) False"
