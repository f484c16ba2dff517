"""Defining tasks, and refusing bad ones before any call."""

import hashlib
import http.server
import threading
from functools import partial
from pathlib import Path

import pytest
from pydantic import BaseModel

import harness as api
from harness.tasks.builtin import BENCHMARKS, Benchmark
from tests.support.cli import harness, harness_json, refusal, sums, table
from tests.support.endpoint import Endpoint


def asked(task, **arguments):
    """The messages that a model is sent for a task."""
    seen = []

    def model(prompt, messages):
        seen.append([(message["role"], message["content"]) for message in messages])
        return "x"

    api.run(task, model, **arguments)
    return seen


def test_derived_ids_survive_reordering():
    items = [{"input": "a", "target": "1"}, {"input": "b", "target": "2"}, {"input": "a", "target": "3"}]
    ids = [{item.target: item.id for item in api.Task(items=order).items} for order in (items, items[::-1])]
    assert ids[0] == ids[1]
    assert len(set(ids[0].values())) == 3
    runs = [
        harness_json("run", table("t.csv", order), "-m", "mock")["runs"][0] for order in (items, items[::-1])
    ]
    assert runs[0]["id"] == runs[1]["id"]


def test_metadata_is_typed_by_the_users_model():
    class Meta(BaseModel):
        level: int

    rows = [{"input": "a", "target": "x", "level": "2"}]
    task = api.Task[Meta](items=table("typed.csv", rows), scorer=lambda item, output: item.metadata.level / 4)
    assert api.run(task, "mock").runs[0].metrics["mean"].value == 0.5
    with pytest.raises(ValueError, match=r"typed\.csv, row 3: metadata\.level"):
        api.Task[Meta](items=table("typed.csv", [*rows, rows[0] | {"level": "hard"}]))


def test_a_template_is_rendered_once_so_data_stays_data():
    item = api.Item(input="{{ 7 * 7 }}", target="x", metadata={"tone": "dry"})
    task = api.Task(items=[item], prompt="Q: {{ input }}", system_prompt="Be {{ tone }}.")
    assert asked(task) == [[("system", "Be dry."), ("user", "Q: {{ 7 * 7 }}")]]


def test_a_prompt_wraps_the_last_turn_of_a_chat():
    chat = [
        {"role": role, "content": text} for role, text in (("user", "a"), ("assistant", "b"), ("user", "c"))
    ]
    task = api.Task(items=[{"input": chat, "target": "x"}], prompt="{{ input }}!")
    assert asked(task) == [[("user", "a"), ("assistant", "b"), ("user", "c!")]]


def test_choices_are_shown_under_their_letters():
    [[(_, text)]] = asked(api.Task(items=[api.Item(input="Which?", choices=["red", "blue"], target="B")]))
    assert "A. red\nB. blue" in text


def test_items_of_one_table_may_use_different_scorers():
    rows = [{"input": name, "target": "4", "scorer": name} for name in ("exact", "numeric", "contains")]
    run = api.run(table("t.csv", rows), lambda prompt: "It is 4.").runs[0]
    assert run.metrics["mean"].value == pytest.approx(2 / 3)


def test_two_prompts_on_one_model_compare_from_yaml_or_from_flags():
    sums(12, "tasks/sums.csv")
    Path("tasks/prompts.yaml").write_text(
        "items: sums.csv\nsettings: {temperature: 0}\nsystems:\n"
        "  old: {prompt: 'Guess: {{ input }}'}\n  new: {prompt: 'Think: {{ input }}'}\n"
    )
    Path("old.txt").write_text("Guess: {{ input }}")
    Path("new.txt").write_text("Think: {{ input }}")
    with Endpoint(
        lambda r: str(2 * int(r.prompt.split()[3])) if "Think" in r.prompt else "no idea"
    ) as server:
        for task in (
            ["prompts"],
            ["sums", "--prompt", "old.txt", "--prompt", "new.txt", "--set", "temperature=0"],
        ):
            result = harness_json("run", *task, "-m", f"m@{server.url}")["comparison"]
            assert (result["baseline"]["name"], result["candidate"]["name"], result["verdict"]) == (
                "old",
                "new",
                "better",
            )
    assert [request.body["temperature"] for request in server.requests] == [0] * 24


def test_editing_a_plugin_starts_a_new_run():
    Path("scorers").mkdir()
    means = []
    for value in (0.25, 0.75):
        Path("scorers/mine.py").write_text(
            f"import harness\n@harness.scorer\ndef mine(item, output): return {value}\n"
        )
        means.append(
            harness_json("run", sums(3), "-m", "mock", "--scorer", "mine")["runs"][0]["metrics"]["mean"][
                "value"
            ]
        )
    assert means == [0.25, 0.75]


GOOD = "id,input,target\nq1,a,1\nq2,b,2\n"


@pytest.mark.parametrize(
    ("files", "arguments", "expected"),
    [
        ({"t.csv": "id,text\n1,a\n"}, "t.csv", ["t.csv", "input"]),
        ({"t.csv": "id,input\n1,a\n"}, "t.csv", ["t.csv, row 2", "target", "--judge"]),
        ({"t.csv": GOOD + "q1,c,3\n"}, "t.csv", ['t.csv, row 4: id "q1" is also on row 2']),
        ({"t.csv": GOOD}, "t.csv --scorer exatc", ['Did you mean "exact"']),
        ({"t.csv": GOOD}, "t.csv -m gpt-4o", ["gpt-4o"]),
        ({"t.csv": GOOD}, "t.csv --metric pass@5 --samples 2", ["pass@5 needs 5", "--samples"]),
        ({"t.csv": GOOD}, "t.csv --metric f2", ["unknown metric"]),
        ({"t.csv": GOOD}, "t.csv --samples 0", ["--samples"]),
        ({"t.csv": GOOD}, "t.csv --level 95", ["level"]),
        ({"t.csv": GOOD}, "t.csv --gate better", ["two systems"]),
        ({"t.csv": GOOD}, "t.csv --prompt Hello", ["{{ input }}"]),
        ({"t.csv": GOOD}, "t.csv --prompt {{topic}}", ["t.csv, row 2", "topic"]),
        ({"t.csv": GOOD}, "t.csv -m mock --scorer pairwise", ["--judge"]),
        ({"t.csv": GOOD + "q3,c,Paris\n"}, "t.csv --scorer numeric", ["t.csv, row 4", "Paris"]),
        (
            {"t.csv": GOOD, "t.yaml": "items: t.csv\nscorrer: exact\n"},
            "t.yaml",
            ["t.yaml, line 2", '"scorer"'],
        ),
        ({"t.yaml": "items: [{input: a, answer: b}]\n"}, "t.yaml", ["t.yaml", "item 1", "answer", "target"]),
        ({"t.yaml": "items: []\n"}, "t.yaml", ["t.yaml", "no items"]),
        ({"t.yaml": "items: gone.csv\n"}, "t.yaml", ["gone.csv"]),
        ({"t.py": "x = 1\n1 / 0\n"}, "t.py", ["t.py, line 2", "ZeroDivisionError"]),
        ({"t.py": "x = 1\n"}, "t.py", ["harness.Task"]),
        ({}, "gsm8", ['Did you mean "gsm8k"']),
    ],
)
def test_bad_input_names_its_place_before_any_call(files, arguments, expected):
    for name, text in files.items():
        Path(name).write_text(text)
    with Endpoint(lambda request: "1") as server:
        message = refusal("run", "-m", f"m@{server.url}", *arguments.split())
    assert all(part in message for part in expected), message
    assert not server.requests
    assert not list(Path().glob("logs/runs/*"))


def test_a_benchmark_is_fetched_once_and_checked(project, monkeypatch):
    content = Path(
        table("served/test.jsonl", [{"question": "1 + 1?", "answer": "Add.\n#### 2"}])
    ).read_bytes()
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "cache"))
    handler = partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/test.jsonl"
        monkeypatch.setitem(BENCHMARKS, "gsm8k", Benchmark(url, "0" * 64, "{{ input }}", "numeric"))
        assert "checksum" in refusal("run", "gsm8k", "-m", "mock")
        BENCHMARKS["gsm8k"] = Benchmark(url, hashlib.sha256(content).hexdigest(), "{{ input }}", "numeric")
        harness("run", "gsm8k", "-m", "mock")
        server.shutdown()
    assert harness_json("run", "gsm8k", "-m", "mock:accuracy=1")["runs"][0]["metrics"]["mean"]["value"] == 1


@pytest.mark.parametrize(
    ("name", "path"), [("gsm8k", "gsm8k/test.jsonl"), ("humaneval", "humaneval/HumanEval.jsonl.gz")]
)
def test_checksums_are_those_of_the_published_files(reference, name, path):
    assert BENCHMARKS[name].sha256 == hashlib.sha256((reference / path).read_bytes()).hexdigest()


def test_a_plugin_gets_the_metadata_type_it_asks_for_from_a_table_or_a_log():
    class Meta(BaseModel):
        level: int

    def by_level(item: api.Item[Meta], output):
        return item.metadata.level / 4

    rows = [{"input": "a", "target": "x", "level": "2"}]
    run = api.run(table("t.csv", rows), "mock", scorer=by_level).runs[0]
    regraded = api.score(run.id, judge=by_level).runs[0]
    assert run.metrics["mean"].value == regraded.metrics["mean"].value == 0.5
    with pytest.raises(api.HarnessError, match=r"t\.csv, row 2.*metadata\.level"):
        api.run(table("t.csv", [rows[0] | {"level": "hard"}]), "mock", scorer=by_level)


def test_two_partials_of_one_scorer_are_two_runs():
    def constant(item, output, value):
        return value

    runs = [api.run(sums(2), "mock", scorer=partial(constant, value=value)).runs[0] for value in (0, 1)]
    assert [run.metrics["mean"].value for run in runs] == [0, 1]


def test_an_item_takes_its_type_from_its_metadata():
    class Meta(BaseModel):
        level: int

    item = api.Item(input="a", target="x", metadata=Meta(level=1))
    task = api.Task(items=[item], scorer=lambda item, output: item.metadata.level / 4)
    assert api.run(task, "mock").runs[0].metrics["mean"].value == 0.25
