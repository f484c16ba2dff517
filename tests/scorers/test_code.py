import json
import os
import socket
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from harness.errors import CallError, InputError
from harness.records import Item
from harness.scorers import load_scorer
from harness.scorers.confined.program import build
from harness.scorers.sandbox import sandbox
from tests.support.cli import harness, harness_json, table
from tests.support.processes import blocked_bubblewrap

PROMPT = 'import math\n\n\ndef double(n):\n    """Twice n."""\n'
CHECK = "def check(candidate):\n    assert candidate(2) == 4\n"
WHOLE = "def double(n):\n    return 2 * n\n"
BODY = "    return 2 * n\n"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def grade(output, spec="code", prompt=PROMPT, test=CHECK, entry_point="double"):
    scorer, item = load_scorer(spec), Item(input=prompt, test=test, entry_point=entry_point)
    scorer.check(item)
    return scorer.function(item, output)


@pytest.fixture
def bubblewrap():
    if not sandbox().isolation.startswith("bubblewrap"):
        pytest.skip("bubblewrap does not work here")


@pytest.fixture
def unconfined(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert sandbox().isolation.startswith("process limits")


@pytest.fixture(params=["bubblewrap", "unconfined"])
def either(request):
    request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    "reply",
    [
        "return 2 * n",
        "\treturn 2 * n",
        "m = n\nreturn 2 * m",
        "m = n\n    return 2 * m",
        "if n:\n    return 2 * n\nreturn 0",
        "    import math\n    m = n\n    return 2 * m",
        f"{BODY}```\nThat doubles it.",
        f"{BODY}\nThat's all there is to it.",
        f"{BODY}\ndef triple(n):\n    return (3 *",
        f"Here is the body:\n\n{BODY}",
        f"Sure:\n```python\n{BODY}```\nUse it:\n```python\nprint(double(1))\n```",
        f"Sure! Here it is:\n\n{WHOLE}\nIt doesn't need math.",
        f"```python\n{WHOLE}",
        f"```Python\r\n{WHOLE}```".replace("\n", "\r\n"),
        f"```bash\npip install x\n```\n~~~py\n{WHOLE}~~~",
        "1. Write:\n   ```python\n   def double(n):\n       return 2 * n\n   ```",
        f"```python\ndef double(n):\n    return n\n```\nOops:\n```python\n{WHOLE}```",
        "```python\nK = 2\n```\n```python\ndef double(n):\n    return by(n)\n```\n"
        "```\ndef by(n):\n    return K * n\n```",
        f"from __future__ import annotations\n{WHOLE}",
        "double = lambda n: math.floor(2 * n)",
    ],
)
def test_the_solution_is_found_in_any_shape_of_reply(reply):
    scope = {}
    for source in build(PROMPT, reply, "double"):
        exec(source, scope)
    assert scope["double"](21) == 42


@pytest.mark.parametrize(
    "test",
    [
        "assert double(2) == 4",
        "def test_it():\n    assert double(2) == 4",
        "if __name__ == '__main__':\n    assert double(2) == 4",
        "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
        "        self.assertEqual(double(2), 4)\nunittest.main()",
    ],
)
def test_every_style_of_test_really_runs(test):
    fields = {"prompt": "Write double(n).", "test": test, "entry_point": None}
    assert [grade(reply, **fields).value for reply in (WHOLE, WHOLE.replace("2", "3"))] == [1, 0]


@pytest.mark.parametrize("test", [CHECK, "assert (", "import math", "def test_it(fixture):\n    assert 0"])
def test_a_test_that_would_not_run_is_refused(test):
    with pytest.raises(InputError):
        grade(WHOLE, test=test, entry_point=None)


def test_check_is_called_even_if_it_has_a_variable_of_that_name():
    test = "def check(candidate):\n    check = candidate(2)\n    assert check == 4"
    assert grade("    return n", test=test).value == 0


def test_a_helper_may_be_called_check():
    assert grade("def check(n):\n    return 2 * n\ndef double(n):\n    return check(n)").value == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("    return n", "at: assert candidate(2) == 4"),
        (f"{WHOLE}raise SystemExit(0)", "SystemExit"),
        (f"{WHOLE}import os; print('started\\nok', flush=True); os._exit(0)", "exited with status 0"),
        ("    from unittest.mock import ANY\n    return ANY", "equal anything"),
        ("    return int(input())", "EOFError"),
        ("    while True: print('x' * 99999)", "printed more"),
        pytest.param("    return len(bytearray(3 << 30))", "MemoryError", marks=linux),
    ],
)
def test_a_failure_says_why(either, reply, reason):
    result = grade(reply)
    assert result.value == 0
    assert reason in result.explanation


def test_a_program_gets_no_keys_and_a_scratch_folder(either, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "invented")
    probe = "import os\nassert 'SOME_API_KEY' not in os.environ and not os.listdir()\nopen('left', 'w')\n"
    assert grade(probe + WHOLE).value == 1
    assert not Path("left").exists()


@pytest.mark.parametrize(("mode", "reached"), [("bubblewrap", 0), ("unconfined", 1)])
def test_bubblewrap_hides_the_project_and_the_network(request, mode, reached):
    request.getfixturevalue(mode)
    Path(".env").write_text("KEY=invented")
    assert grade(f"{WHOLE}open({str(Path('.env').resolve())!r})").value == reached
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert (
            grade(f"{WHOLE}import socket; socket.create_connection({server.getsockname()})").value == reached
        )


def test_bubblewrap_mounts_the_system_read_only(bubblewrap):
    probe = "import os\nfor p in '/', '/usr', os.__file__: assert os.statvfs(p).f_flag & os.ST_RDONLY\n"
    assert grade(probe + WHOLE).value == 1


def test_a_sandbox_that_cannot_start_is_a_failure_not_a_zero(unconfined, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(CallError, match="did not start"):
        grade(WHOLE)


def nested_finally(depth):
    """Python compiles each block three times, so this short text takes minutes and gigabytes."""
    levels = (textwrap.indent("try:\n if a: return\nfinally:\n", " " * n) for n in range(1, depth + 1))
    return f"def f():\n{''.join(levels)}{' ' * (depth + 1)}pass\n"


@pytest.mark.parametrize("reply", ["x = 1\n" * 500_000, nested_finally(16)], ids=["long", "short"])
def test_a_reply_that_is_too_costly_to_read_is_doubtful(either, reply):
    result = grade(WHOLE + reply, "code:timeout=0.1")
    assert (result.value, result.doubtful) == (0, True)


@pytest.mark.parametrize("before", ["x = 1\n", "It's so.\n", "```\npass\n```\n"])
def test_a_program_is_found_after_a_huge_preamble(before):
    assert grade(f"{before * 200_000}```python\n{WHOLE}```").value == 1


def test_a_fence_inside_a_string_is_part_of_the_program():
    reply = f'HELP = """\n```python\ndouble(1)\n```\n"""\n{WHOLE}#{"😀" * 20_000}'
    result = grade(reply)
    assert (result.value, result.extracted) == (1, reply[:10_000])


@pytest.mark.parametrize(
    ("reason", "is_denied"),
    [
        ("bwrap: setting up uid map: Permission denied", True),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", True),
        ("bwrap: Unknown option --as-pid-1", False),
    ],
)
def test_a_blocked_bubblewrap_gives_its_reason_and_the_same_run(unconfined, monkeypatch, reason, is_denied):
    table("code.jsonl", [{"id": "c", "input": PROMPT, "test": CHECK, "entry_point": "double"}])
    table("replies.jsonl", [{"id": "c", "output": WHOLE}])
    command = "run", "code.jsonl", "-m", "replay:replies.jsonl"
    (without,) = harness_json(*command, "--allow-code")["runs"]
    monkeypatch.setenv("PATH", blocked_bubblewrap(Path("bin").resolve(), reason))
    refused = harness(*command, status=2).stderr
    assert reason in refused and ("AppArmor" in refused) == is_denied
    allowed = harness(*command, "--allow-code", "--json")
    assert allowed.stderr.count(reason) == 1
    assert json.loads(allowed.stdout)["runs"][0]["log"] == without["log"]


def daemon(marker):
    """A program that leaves a process in a session of its own."""
    command = [sys.executable, "-S", "-c", "import time; time.sleep(20)", marker]
    return f"{WHOLE}import subprocess, time\nsubprocess.Popen({command}, start_new_session=True)\n"


def alive(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes().endswith(f"\0{marker}\0".encode()):
                return True
    return False


def eventually(condition):
    deadline = time.monotonic() + 15
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@linux
@pytest.mark.parametrize(("ending", "value"), [("", 1), ("time.sleep(20)", 0)])
def test_no_process_outlives_a_program(either, ending, value):
    marker = uuid.uuid4().hex
    assert grade(daemon(marker) + ending, "code:timeout=0.3" if ending else "code").value == value
    assert not alive(marker)


@pytest.mark.slow
@linux
@pytest.mark.parametrize("signal", [9, 2])
def test_no_process_outlives_a_stopped_harness(either, signal, tmp_path):
    marker = uuid.uuid4().hex
    program = daemon(marker) + "time.sleep(20)"
    script = (
        "from harness.scorers.sandbox import Submission, run_tests\n"
        "import signal; signal.signal(2, signal.default_int_handler)\n"
        f"run_tests(Submission('', {program!r}, 'pass', None, 60, 1024))"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=environment, stderr=subprocess.DEVNULL
    ) as harness:
        assert eventually(lambda: alive(marker))
        harness.send_signal(signal)
    assert eventually(lambda: not alive(marker))


def test_humanevals_example_has_its_published_pass_rate(reference):
    problem = json.loads((reference / "humaneval/example_problem.jsonl").read_text())
    samples = map(json.loads, (reference / "humaneval/example_samples.jsonl").read_text().splitlines())
    fields = {name: problem[name] for name in ("prompt", "test", "entry_point")}
    assert [grade(s["completion"], "code:1", **fields).value for s in samples] == [0, 0, 0, 1, 1, 1]
