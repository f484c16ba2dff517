"""`harness run` on Inspect's tasks, against a loopback endpoint."""

import re
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

import harness
from harness.bridges.inspect_names import is_inspect_task
from harness.store.runs import Run
from tests.support.cli import harness as cli
from tests.support.cli import harness_json, refusal
from tests.support.endpoint import Endpoint, Error, Raw

TASK = '''
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool

@tool
def double():
    async def execute(x: int):
        """Double a number.

        Args:
            x: The number.
        """
        print("doubling")
        return 2 * x
    return execute

@task
def doubles():
    dataset = [Sample(input=f"Double {n}", target=str(2 * n)) for n in range(1, 9)]
    return Task(dataset, solver=[use_tools(double()), generate()], scorer=match(numeric=True))
'''


@pytest.fixture
def task():
    Path("doubles.py").write_text(TASK)
    return "doubles.py"


def agent(request):
    """The model "tools" calls the tool and repeats its result. Any other guesses."""
    last = request.body["messages"][-1]
    if request.model != "tools" or last["role"] == "tool":
        return last["content"] if request.model == "tools" else "0"
    function = {"name": "double", "arguments": f'{{"x": {re.search(r"[0-9]+", last["content"])[0]}}}'}
    message = {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return Raw({"id": "r", "object": "chat.completion", "created": 0, "model": "tools", "choices": [choice]})


@pytest.mark.slow
def test_a_task_with_a_tool_yields_a_verdict_and_is_paid_for_once(task):
    with Endpoint(agent) as server:
        command = ["run", task, "-m", f"guess@{server.url}", "-m", f"tools@{server.url}"]
        first, again = harness_json(*command), harness_json(*command)
    assert (first["comparison"]["verdict"], first["comparison"]["difference"]["value"]) == ("better", 1)
    assert first["activity"]["calls"] == len(server.requests) == 8 + 16
    assert again["runs"] == first["runs"] and again["activity"]["resumed"] == 16
    sample = Run.open(Path(first["runs"][1]["log"])).sample("3", 0)
    assert [turn.text for turn in sample.trace] == ['double({"x": 3})', "6", "6"]
    assert [(call.name, call.arguments) for call in sample.tool_calls] == [("double", {"x": 3})]


@pytest.mark.slow
def test_each_scorer_of_a_task_is_a_measure_that_can_be_guarded(task):
    source = TASK.replace("import match", "import exact, match").replace("range(1, 9)", "range(1, 31)")
    Path(task).write_text(source.replace("match(numeric=True)", "[match(numeric=True), exact()]"))

    def answer(request):
        n = int(request.prompt.split()[-1])
        return f"It is {2 * n}" if request.model == "wordy" else str(2 * n * (n % 2))

    with Endpoint(answer) as server:
        command = ["run", task, "-m", f"terse@{server.url}", "-m", f"wordy@{server.url}", "--gate", "better"]
        assert '"exact"' in refusal(*command, "--guard", "exakt") and not server.requests
        found = harness_json(*command, "--guard", "exact", status=1)["comparison"]
    assert {name: each["verdict"] for name, each in found["measures"].items()}["exact"] == "worse"
    assert found["verdict"] == "better"


@pytest.mark.slow
def test_only_failures_are_asked_again_and_an_edit_starts_afresh(task):
    with Endpoint(lambda request: Error(500) if "2" in request.prompt else "2") as server:
        command = ["run", f"{task}@doubles", "-m", f"m@{server.url}", "--limit", 2, "--retries", 0]
        [run] = harness_json(*command, status=3)["runs"]
        assert (run["scored"], run["metrics"]["mean"]["value"], len(server.requests)) == (1, 1, 2)
        server.answer = lambda request: "2"
        [run] = harness_json(*command)["runs"]
        assert (run["scored"], run["metrics"]["mean"]["value"], len(server.requests)) == (2, 0.5, 3)
        Path(task).write_text(TASK.replace("return 2 * x", "return x + x"))
        assert "Inspect's own logs of m are in" in cli(*command).stderr
        assert len(server.requests) == 5


@pytest.mark.slow
def test_an_endpoint_gets_its_own_key_only_and_no_log_holds_it(task, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-secret")
    monkeypatch.setenv("OPENAI_ORG_ID", "another-organisation")
    with Endpoint(lambda request: Error(401, f"Bad key {request.headers.get('authorization')}")) as server:
        command = ["run", task, "-m", f"m@{server.url}", "--concurrency", 1, "--limit", 3]
        assert server.key_variable in (message := refusal(*command)) and message.count("\n") == 1
        monkeypatch.setenv(server.key_variable, "its-own-secret")
        assert "its-own-secret" not in refusal(*command)
    assert [r.headers.get("authorization") for r in server.requests] == [None, "Bearer its-own-secret"]
    assert "another" not in str([request.headers for request in server.requests])
    logs = list(Path("logs").rglob("*.eval"))
    assert len(logs) == 2
    assert not any("its-own-secret" in read_eval_log(path).model_dump_json() for path in logs)


@pytest.mark.slow
def test_a_task_object_is_known_by_its_content_and_takes_the_given_model():
    def build(prompt):
        solver = [system_message(prompt), generate()]
        return inspect_ai.Task([Sample("Hi", target="yes")], solver=solver, scorer=match(), model="none/none")

    with Endpoint(lambda request: "yes") as server:
        results = [
            harness.run(build(prompt), f"m@{server.url}") for prompt in ("Be brief", "Be brief", "Go on")
        ]
    assert [result.activity.calls for result in results] == [1, 0, 1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--scorer", "exact"], "--scorer does not apply"),
        (["--system-prompt", "Hi"], "--system-prompt does not apply"),
        (["--max-calls", 0], "--max-calls does not apply"),
        (["--stop-early"], "--stop-early does not apply"),
        ([], "Inspect cannot call mock"),
    ],
)
def test_what_cannot_apply_is_refused(task, flags, message):
    assert message in refusal("run", task, "-m", "mock", *flags)


def test_using_inspects_scorers_does_not_make_a_task_inspects(task):
    Path("ours.py").write_text("import harness\nfrom inspect_ai.scorer import match\ntask = harness.Task()")
    assert is_inspect_task(task) and is_inspect_task(f"{task}@doubles#match")
    assert not any(map(is_inspect_task, ["ours.py", "gsm8k", "data/items.csv", harness.Task(items=["Hi"])]))


@pytest.mark.parametrize("place", ["Task(dataset, ", "Sample("])
def test_a_local_sandbox_needs_permission_before_any_call(task, place):
    Path(task).write_text(TASK.replace(place, f'{place}sandbox="local", '))
    with Endpoint(lambda request: "2") as server:
        command = ["run", task, "-m", f"m@{server.url}", "--limit", 1]
        assert "--allow-code" in refusal(*command)
        assert not server.requests
        assert harness_json(*command, "--allow-code")["runs"][0]["scored"] == 1


@pytest.mark.slow
def test_a_placeholder_key_in_an_error_does_not_rewrite_the_log(task, monkeypatch):
    with Endpoint(lambda request: Error(400) if "2" in request.prompt else "2") as server:
        monkeypatch.setenv(server.key_variable, "e")
        [run] = harness_json("run", task, "-m", f"m@{server.url}", "--limit", 2, status=3)["runs"]
    assert (run["scored"], run["total"]) == (1, 2)


def test_a_guard_on_time_or_on_cost_without_a_price_is_refused_before_any_call():
    Path("doubles.py").write_text(TASK)
    with Endpoint(lambda request: "2") as server:
        models = "-m", f"a@{server.url}", "-m", f"b@{server.url}"
        assert "--price a=" in refusal("run", "doubles.py", *models, "--guard", "cost=10%")
        assert "start-up" in refusal("run", "doubles.py", *models, "--guard", "seconds=10%")
    assert not server.requests
