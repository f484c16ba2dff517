"""Runs on real Dask worker processes, which share neither the project's folder nor its environment."""

import json
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import harness as api
from benchmarks.faults import command, figures, honest
from harness.models import load_model
from tests.support.cli import harness, harness_json, refusal, sums, table
from tests.support.endpoint import Completion, Endpoint, Hang, in_turn
from tests.support.processes import Cluster, blocked_bubblewrap, ended, outcomes, records, start, wait_until
from tests.support.samples import samples

pytestmark = pytest.mark.slow

pytest.importorskip("distributed")

KEY = "sk-worker-0123456789abcdef"
BLOCKED = "bwrap: setting up uid map: Permission denied"
NOTEBOOK = """
import os, harness, pydantic

class Facts(pydantic.BaseModel):
    word: str

def app(prompt, item):
    return f"{item.metadata.word} {os.environ.get('PLACE')}"

async def critic(item, output, ask):
    return bool(await ask(CRITIC, output)) and "PLACE" not in os.environ

task = harness.Task(name="typed", items=[harness.Item[Facts](input="Hi?", metadata=Facts(word="hi"))])
"""
PROJECT = {
    "shop/__init__.py": "",
    "shop/words.py": "GREETING = 'hello'\n",
    "shop/app.py": (
        "import os\nPLACE = os.environ.get('PLACE')\n"
        "def answer(prompt, item):\n"
        "    from . import words\n"
        "    return os._exit(1) if item.id == 'fatal' else f'{words.GREETING} from {PLACE}'\n"
    ),
    "scorers/placed.py": (
        "import os, harness\n@harness.scorer\ndef placed(item, output):\n    return 'PLACE' in os.environ\n"
    ),
}


@pytest.fixture(scope="module")
def served():
    with Endpoint(honest) as server:
        yield server


@pytest.fixture
def server(served):
    served.answer = honest
    served.requests.clear()
    return served


@pytest.fixture(scope="module")
def cluster(served, tmp_path_factory):
    """One worker. Its bubblewrap is blocked."""
    path = blocked_bubblewrap(tmp_path_factory.mktemp("path") / "bin", BLOCKED)
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.worker = cluster.add_worker(PLACE="afar", PATH=path, **{served.key_variable: KEY})
        cluster.wait_for(cluster.worker)
        yield cluster


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    for name, source in PROJECT.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(source)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]


def test_two_workers_equal_the_local_run_though_one_is_killed_midway(cluster, server):
    doomed = cluster.add_worker(**{server.key_variable: "doomed"})
    arguments = command("direct", server, 20)
    expected = harness_json(*arguments, "--logs", "local")
    cluster.wait_for(doomed)
    server.requests.clear()

    def answer(request):
        if len(server.requests) > 20 and request.headers["authorization"] == "Bearer doomed":
            doomed.kill()
            time.sleep(0.1)
        return honest(request)

    server.answer = answer
    os.environ[server.key_variable] = "the-owners-key"
    result = harness_json(*arguments, "--cluster", cluster.address)
    assert doomed.poll() == -9
    assert figures(result) == figures(expected)
    assert outcomes("logs") == outcomes("local")
    assert {request.headers["authorization"] for request in server.requests} == {
        f"Bearer {KEY}",
        "Bearer doomed",
    }
    assert 60 < len(server.requests) <= result["activity"]["calls"]


def test_concurrency_and_budget_hold_beyond_the_workers_threads(cluster, server):
    together, flying, loads = threading.Barrier(3), [], []

    def answer(request):
        flying.append(request)
        loads.append(len(flying))
        together.wait(30)
        time.sleep(0.02)
        flying.pop()
        return "4"

    server.answer = answer
    flags = ["--concurrency", 3, "--max-calls", 9, "--cluster", cluster.address]
    harness("run", sums(30), "-m", f"small@{server.url}", *flags, status=3)
    assert (len(server.requests), max(loads)) == (9, 3)


def test_project_code_runs_on_the_worker_and_a_crash_fails_one_sample(cluster, shop):
    task = table("items.csv", [{"id": id, "input": f"{id}?"} for id in ("fatal", "fine")])
    flags = ["--scorer", "placed", "--retries", 0, "--concurrency", 1, "--cluster", cluster.address]
    (run,) = harness_json("run", task, "-m", "py:shop.app:answer", *flags, status=3)["runs"]
    assert [record.get("output") for record in records("logs", "sample")] == [None, "hello from afar"]
    assert (run["scored"], run["metrics"]["mean"]["value"]) == (1, 1)


def test_a_notebooks_functions_travel_and_a_judge_that_asks_stays(cluster, server):
    cell = {"__name__": "__main__", "CRITIC": f"critic@{server.url}"}
    exec(NOTEBOOK, cell)
    result = api.run(cell["task"], cell["app"], judge=cell["critic"], cluster=cluster.address)
    assert result.runs[0].metrics["mean"].value == 1
    assert [(r.prompt, r.headers["authorization"]) for r in server.requests] == [("hi afar", f"Bearer {KEY}")]


def test_programs_run_on_the_worker_under_the_isolation_that_is_recorded(cluster):
    test = f"import os\nassert f() == 1 and os.environ['HOME'].startswith({str(cluster.folder)!r})"
    task = table("code.jsonl", [{"id": "c", "input": "Write f.", "test": test}])
    replies = table("replies.jsonl", [{"id": "c", "output": f"def f():\n    return {n}"} for n in (1, 2)])
    done = harness(
        "run", task, "-m", f"replay:{replies}", "--allow-code", "--cluster", cluster.address, "--json"
    )
    assert BLOCKED in done.stderr and "On the worker tcp://" in done.stderr
    (run,) = json.loads(done.stdout)["runs"]
    assert run["metrics"]["mean"]["value"] == 0.5
    assert json.loads(Path(run["log"]).read_text().partition("\n")[0])["isolation"].startswith(
        "process limits"
    )


def test_ctrl_c_ends_the_calls_and_the_process_on_the_worker(cluster, server):
    server.answer = in_turn(Hang())
    process = start("run", sums(3), "-m", f"small@{server.url}", "--cluster", cluster.address)
    try:
        wait_until(lambda: len(server.requests) == 3)
        assert psutil.Process(cluster.worker.pid).children()
    finally:
        process.send_signal(signal.SIGINT)
    assert ended(process, status=130)[1].count("\n") == 1
    wait_until(lambda: not psutil.Process(cluster.worker.pid).children(), seconds=30)


def test_a_cluster_that_cannot_work_is_refused_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.runner.cluster.executor._CONNECT_SECONDS", 0.2)
    monkeypatch.setattr("harness.runner.cluster.executor._WORKERLESS_SECONDS", 0.1)
    arguments = ["run", sums(1), "-m", "mock", "--cluster"]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "No Dask scheduler answers" in refusal(
            *arguments, f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
    monkeypatch.setattr("harness.runner.cluster.executor._CONNECT_SECONDS", 30)
    with Cluster(tmp_path / "empty") as empty:
        message = refusal(*arguments, empty.address)
    assert ("has no workers" in message, message.count("\n")) == (True, 1)


def test_without_the_extra_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "harness.runner.cluster.executor", raising=False)
    assert "pip install '.[dask]'" in refusal("run", sums(1), "-m", "mock", "--cluster", "tcp://127.0.0.1:0")


def test_turns_tools_and_ask_work_on_workers(cluster, server):
    server.answer = lambda request: Completion(
        None, calls=[("look", f'{{"n": {len(request.body["messages"])}}}')]
    )
    model = f"bot@{server.url}"

    async def app(messages, ask, tools):
        assert "PLACE" not in os.environ
        return await ask(model, messages, tools=tools)

    task = api.Task(items=[api.Item(turns=["One.", "Two."], target="x")], tools=[{"name": "look"}])
    result = api.run(task, [model, app], scheduler=cluster.address, concurrency=1)
    counts = [[call.arguments["n"] for call in samples(result, run)[0].tool_calls] for run in (0, 1)]
    assert (counts, result.activity.calls) == ([[1, 4], [1, 3]], 4)
    assert {(r.headers["authorization"], len(r.body["tools"])) for r in server.requests} == {
        (f"Bearer {KEY}", 1)
    }


def test_a_workers_failures_keep_their_status_and_stop_a_hopeless_run(cluster, server):
    server.answer = in_turn(
        Completion("It is", finish="content_filter: SAFETY"), Completion("It is", finish="odd")
    )
    command = [
        "run",
        sums(40),
        "-m",
        f"small@{server.url}",
        "--scheduler",
        cluster.address,
        "--concurrency",
        1,
    ]
    assert "small" in refusal(*command)
    assert [record["status"] for record in records("logs", "sample")][:2] == ["filtered", "error"]
    assert len(server.requests) < 40


def test_a_dropped_setting_is_seen_where_there_is_no_key(server):
    os.environ["ANTHROPIC_BASE_URL"] = server.root
    model = load_model("anthropic/claude-sonnet-4-6")
    model.remote = True
    assert model.sent_settings({"seed": 1, "max_tokens": 9}).unsent == ["seed"]
