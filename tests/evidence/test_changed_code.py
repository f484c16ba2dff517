"""A reply or a grade is reused only while the code and the files behind it are as they were."""

import ast
import dataclasses
import hashlib
import importlib
import json
import shutil
import subprocess
import sys
import types
import weakref
from pathlib import Path

import jinja2
import pytest

import harness as api
from harness.judges import prompted
from harness.scorers import base
from tests.support.cli import harness_json, table
from tests.support.processes import ended, start

HELPER = "def word():\n    return 'yes'\n"
READ = "from pathlib import Path\n"
APPS = {
    "a file read at each call": (
        "py:app:answer",
        "word.txt",
        {"app.py": READ + "def answer(p):\n    return Path('word.txt').read_text()\n"},
    ),
    "a file read on import": (
        "py:app:answer",
        "word.txt",
        {"app.py": "WORD = open('word.txt').read()\ndef answer(p):\n    return WORD\n"},
    ),
    "a file read once and kept": (
        "py:app.py:answer",
        "word.txt",
        {
            "app.py": (
                "import functools\n@functools.cache\ndef word():\n"
                "    return open('word.txt').read()\ndef answer(p):\n    return word()\n"
            )
        },
    ),
    "a file read by a thread": (
        "py:app:answer",
        "word.txt",
        {
            "app.py": (
                "from concurrent.futures import ThreadPoolExecutor\n"
                "def word():\n    return open('word.txt').read()\n"
                "async def answer(p):\n    return ThreadPoolExecutor().submit(word).result()\n"
            )
        },
    ),
    "a file read by Python's own function in a thread": (
        "py:app:answer",
        "word.txt",
        {
            "app.py": READ
            + "import asyncio\nasync def answer(p):\n    return await asyncio.to_thread(Path('word.txt').read_text)\n"
        },
    ),
    "a file read by Python's own function in a pool": (
        "py:app:answer",
        "word.txt",
        {
            "app.py": READ + "import concurrent.futures as c\ndef answer(p):\n"
            "    return c.ThreadPoolExecutor().submit(Path('word.txt').read_text).result()\n"
        },
    ),
    "a file that it wrote once, as a default": (
        "py:app:answer",
        "made.txt",
        {
            "app.py": READ + "MADE = Path('made.txt')\nMADE.exists() or MADE.write_text('yes')\n"
            "def answer(p):\n    return MADE.read_text()\n"
        },
    ),
    "a bound method": (
        "py:app:answer",
        "app.py",
        {
            "app.py": "from talker import Bot\nanswer = Bot(['yes']).reply\n",
            "talker.py": (
                "class Bot:\n    def __init__(self, words):\n"
                "        self.words = words\n    def reply(self, p):\n        return self.words[0]\n"
            ),
        },
    ),
    "a decorated function": (
        "py:app:answer",
        "app.py",
        {
            "app.py": "from wrap import logged\n@logged\ndef answer(p):\n    return 'yes'\n",
            "wrap.py": "def logged(f):\n    def inner(p):\n        return f(p)\n    return inner\n",
        },
    ),
    "a package's __init__": (
        "py:pk.app:answer",
        "pk/__init__.py",
        {
            "pk/__init__.py": "import os\nos.environ['WORD'] = 'yes'\n",
            "pk/app.py": "import os\ndef answer(p):\n    return os.environ['WORD']\n",
        },
    ),
    "a helper imported inside": (
        "py:pk.app:answer",
        "pk/helper.py",
        {
            "pk/helper.py": HELPER,
            "pk/app.py": "def answer(p):\n    from .helper import word\n    return word()\n",
        },
    ),
    "a helper on a path that the function adds": (
        "py:app:answer",
        "lib/helper.py",
        {
            "lib/helper.py": HELPER,
            "app.py": (
                "import importlib, sys\ndef answer(p):\n"
                "    sys.path.insert(0, 'lib')\n    return importlib.import_module('helper').word()\n"
            ),
        },
    ),
}


@pytest.fixture(autouse=True)
def _ten_items(monkeypatch):
    monkeypatch.setenv("WORD", "")
    write({"word.txt": "yes"})
    table("items.csv", ({"input": f"Question {n}", "target": "yes"} for n in range(10)))
    yield
    sys.path_importer_cache.pop("lib", None)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def spoil(name):
    Path(name).write_text(Path(name).read_text().replace("yes", "nope"))


def in_this_process(*arguments):
    return harness_json("run", "items.csv", *arguments)


def in_a_new_process(*arguments):
    return json.loads(ended(start("run", "items.csv", *arguments, "--json"))[0])


def outcome(result):
    """Each system's mean, and the replies that were reused."""
    reused = result["activity"]["resumed"] + result["activity"]["cached"]
    return [run["metrics"]["mean"]["value"] for run in result["runs"]], reused


@pytest.mark.parametrize("run", [in_this_process, pytest.param(in_a_new_process, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("model", "edited", "files"), APPS.values(), ids=APPS)
def test_an_edit_to_what_an_application_rests_on_is_seen(run, model, edited, files):
    write(files)
    assert outcome(run("-m", model)) == ([1], 0)
    assert outcome(in_this_process("-m", model)) == ([1], 10)
    spoil(edited)
    assert outcome(run("-m", model)) == ([0], 0)


@pytest.mark.slow
def test_a_broken_prompt_file_fails_the_gate_and_mending_it_finds_the_old_replies():
    write(
        {
            "old.txt": "yes",
            "app.py": READ
            + (
                "def old(p):\n    return Path('old.txt').read_text()\n"
                "def new(p):\n    return Path('word.txt').read_text()\n"
            ),
        }
    )
    gate = (
        "run",
        "items.csv",
        "-m",
        "py:app:old",
        "-m",
        "py:app:new",
        "--gate",
        "not-worse",
        "--margin",
        0.4,
        "--concurrency",
        2,
    )
    assert harness_json(*gate)["comparison"]["verdict"] == "equivalent"
    spoil("word.txt")
    broken = harness_json(*gate, status=1)
    assert (outcome(broken), broken["comparison"]["attempt"]["number"]) == (([1, 0], 10), 2)
    write({"word.txt": "yes"})
    assert outcome(harness_json(*gate)) == ([1, 1], 20)


@pytest.mark.slow
def test_a_file_that_one_function_read_and_another_found_in_memory_counts_for_both():
    shared = "import functools\n@functools.cache\ndef word():\n    return open('word.txt').read()\n"
    uses = "import shared\nasync def {}(p):\n    return shared.word()\n"
    write({"shared.py": shared, "one.py": uses.format("first"), "two.py": uses.format("second")})
    models = "-m", "py:one.py:first", "-m", "py:two.py:second"
    in_a_new_process(*models)
    spoil("word.txt")
    assert outcome(in_a_new_process(*models)) == ([0, 0], 0)


@pytest.mark.parametrize("together", [True, False])
def test_the_same_source_beside_other_data_is_another_system(together):
    source = READ + "def answer(p):\n    return Path(__file__).with_name('word.txt').read_text()\n"
    write({"old/app.py": source, "old/word.txt": "yes", "new/app.py": source, "new/word.txt": "nope"})
    old, new = ("-m", "py:old/app.py:answer"), ("-m", "py:new/app.py:answer")
    if together:
        assert outcome(in_this_process(*old, *new)) == ([1, 0], 0)
    else:
        assert [outcome(in_this_process(*model)) for model in (old, new)] == [([1], 0), ([0], 0)]


@pytest.mark.parametrize(
    "body",
    [
        "max(path.stem for path in Path('docs').iterdir())",
        "Path('docs').mkdir(exist_ok=True) or max(path.stem for path in Path('docs').glob('*'))",
        "Path('docs/zero').read_text() if readable('docs/zero') else 'yes'",
    ],
)
def test_a_file_that_appears_where_an_application_looks_is_seen(body):
    readable = "def readable(name):\n    try:\n        return open(name)\n    except OSError:\n        return False\n"
    write({"docs/yes": "", "app.py": f"{READ}{readable}def answer(p):\n    return {body}\n"})
    assert outcome(in_this_process("-m", "py:app:answer")) == ([1], 0)
    write({"docs/zero": "nope"})
    assert outcome(in_this_process("-m", "py:app:answer")) == ([0], 0)


@pytest.mark.slow
def test_an_applications_own_log_its_keys_and_unread_files_are_not_its_inputs():
    body = "    open('.env').read()\n    open('calls.log', 'a').write('x')\n    open('calls.log').read()\n"
    write({".env": "A=1", "app.py": f"def answer(p):\n{body}    return open('word.txt').read()\n"})
    in_this_process("-m", "py:app:answer")
    write({".env": "A=2", "notes.txt": "new", "calls.log": ""})
    assert outcome(in_a_new_process("-m", "py:app:answer")) == ([1], 10)
    assert outcome(in_this_process("-m", "py:app:answer", "--scorer", "contains")) == ([1], 10)


@pytest.mark.slow
@pytest.mark.parametrize(
    "loaded", ["open('word.txt').read()", "len(open('word.txt').read())", "{'word': open('word.txt').read()}"]
)
def test_a_file_that_a_script_read_before_it_called_us_is_seen(loaded):
    script = (
        "from app import answer\nimport harness\n"
        "r = harness.run('items.csv', answer)\nprint(r.runs[0].metrics['mean'].value, r.activity.resumed)"
    )
    write(
        {
            "app.py": (
                f"HELD = {loaded}\n"
                "def answer(p):\n"
                "    return 'yes' if HELD in ('yes', 3, {'word': 'yes'}) else 'no'\n"
            ),
            "script.py": script,
        }
    )

    def printed():
        return subprocess.run(
            [sys.executable, "script.py"], capture_output=True, text=True, check=True
        ).stdout.split()

    assert [printed(), printed()] == [["1.0", "0"], ["1.0", "10"]]
    spoil("word.txt")
    assert printed() == ["0.0", "0"]


@dataclasses.dataclass
class Config:
    word: str


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (Config, lambda held: held.word),
        (lambda word: types.SimpleNamespace(word=word), lambda held: held.word),
        (lambda word: {"yes": "nope", "nope": "yes", "use": word}, lambda held: held["use"]),
        (lambda word: [word == "yes"], lambda held: "yes" if held[0] else "nope"),
        (jinja2.Template, lambda held: held.render()),
    ],
)
def test_two_closures_over_other_settings_are_two_systems(make, read):
    def system(word):
        held = make(word)
        return lambda prompt: read(held)

    assert [api.run("items.csv", system(word)).runs[0].metrics["mean"].value for word in ("yes", "nope")] == [
        1,
        0,
    ]


@pytest.mark.slow
def test_a_file_behind_a_slow_cached_loader_counts_for_later_runs_in_the_process():
    loader = "import functools, time\n@functools.cache\ndef word():\n    text = open('word.txt').read()\n"
    write({"app.py": loader + "    time.sleep(0.2)\n    return text\ndef answer(p):\n    return word()\n"})
    table("other.csv", [{"input": "Another", "target": "yes"}])

    def means():
        return [
            api.run(task, "py:app:answer").runs[0].metrics["mean"].value
            for task in ("items.csv", "other.csv")
        ]

    assert means() == [1, 1]
    spoil("word.txt")
    assert means() == [0, 0]


def test_a_file_that_other_code_read_and_that_has_changed_unloads_no_module():
    api.run("items.csv", lambda prompt: Path("word.txt").read_text(), limit=1)
    spoil("word.txt")
    write(
        {
            "app.py": "def answer(p):\n    return 'yes'\n",
            "scorers/any.py": "import harness\nsame = harness.scorer(lambda i, o: 1)\n",
        }
    )
    in_this_process("-m", "py:app:answer", "--scorer", "any")
    assert "app" in sys.modules


def test_a_function_that_names_a_dead_proxy_still_runs():
    gone = weakref.proxy(Config("yes"))
    holder = [gone]
    assert api.run("items.csv", lambda prompt: "yes" * len(holder)).runs[0].metrics["mean"].value == 1


def test_a_users_edit_in_memory_is_seen_and_a_functions_own_count_is_not():
    state, calls = {"word": "yes", "count": 0}, []

    def answer(prompt):
        state["count"] += 1
        calls.append(prompt)
        return state["word"]

    means = [api.run("items.csv", answer).runs[0].metrics["mean"].value for _ in range(2)]
    assert (means, len(calls)) == ([1, 1], 10)
    state["word"] = "nope"
    assert api.run("items.csv", answer).runs[0].metrics["mean"].value == 0


def test_replies_of_code_that_was_edited_but_not_reloaded_never_pass_for_the_new_codes(caplog):
    write({"app.py": "def answer(p):\n    return 'yes'\n"})
    sys.path.append(str(Path.cwd()))
    app = importlib.import_module("app")
    api.run("items.csv", app.answer)
    spoil("app.py")
    assert api.run("items.csv", app.answer).runs[0].metrics["mean"].value == 1
    assert "edited after it was imported" in caplog.text
    assert api.run("items.csv", importlib.reload(app).answer).runs[0].metrics["mean"].value == 0


@pytest.mark.parametrize("kind", ["scorer", "judge"])
def test_an_edit_to_a_file_that_a_grader_reads_regrades_the_same_replies(kind):
    grader = (
        f"import harness\n@harness.{kind}\n"
        f"def listed(item, output):\n    return output == open('word.txt').read()\n"
    )
    write({f"{kind}s/listed.py": grader, "app.py": "def answer(p):\n    return 'yes'\n"})
    flags = "-m", "py:app:answer", f"--{kind}", "listed"
    assert outcome(in_this_process(*flags)) == ([1], 0)
    Path("logs/cache.sqlite").unlink()
    spoil("word.txt")
    assert outcome(in_this_process(*flags)) == ([0], 10)


@pytest.mark.slow
def test_an_edit_to_a_file_that_a_pairwise_judge_reads_has_it_asked_again():
    write(
        {
            "judges/likes.py": (
                "import harness\n@harness.judge\n"
                "def likes(item, a, b):\n    return 'A' if open('word.txt').read() in a else 'B'\n"
            )
        }
    )
    models = [lambda prompt: "nope", lambda prompt: "yes"]
    assert api.run("items.csv", models, judge="likes").comparison.win_rate.raw.value == 1
    spoil("word.txt")
    assert api.run("items.csv", models, judge="likes").comparison.win_rate.raw.value == 0


@pytest.mark.slow
def test_a_new_version_of_the_built_in_scorers_regrades_stored_replies_and_is_no_new_attempt(monkeypatch):
    write({"app.py": "def old(p):\n    return 'No.'\ndef new(p):\n    return 'yes'\n"})
    models = "-m", "py:app:old", "-m", "py:app:new"
    assert outcome(in_this_process(*models)) == ([0, 1], 0)
    Path("logs/cache.sqlite").unlink()
    monkeypatch.setattr("harness.scorers.defaults.grade_answer", lambda reply, reader: api.Grade(1))
    monkeypatch.setattr(base, "VERSION", base.VERSION + 1)
    upgraded = in_this_process(*models)
    assert (outcome(upgraded), upgraded["comparison"]["attempt"]["number"]) == (([1, 1], 20), 1)
    assert in_this_process(*models, "--scorer", "contains")["comparison"]["attempt"]["number"] == 2


@pytest.mark.slow
def test_a_comment_in_a_built_in_scorer_changes_nothing(project):
    copy = project / "copy"
    shutil.copytree(Path(api.__file__).parent, copy / "harness")
    command = "run", "items.csv", "-m", "mock:seed=1", "-m", "mock:seed=2", "--scorer", "exact"
    first = harness_json(*command)["comparison"]
    with (copy / "harness/scorers/text.py").open("a") as file:
        file.write("# A remark.\n")
    again = json.loads(ended(start(*command, "--json", env={"PYTHONPATH": str(copy)}))[0])["comparison"]
    assert (again["baseline"]["run"], again["attempt"]["number"]) == (first["baseline"]["run"], 1)


def code_hash(*patterns):
    """Of the names, values and kinds of node in some source files, so not of their comments, imports or layout."""
    found = []
    for path in sorted(path for pattern in patterns for path in Path(api.__file__).parent.glob(pattern)):
        pending = [ast.parse(path.read_bytes())]
        while pending:
            node = pending.pop()
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if isinstance(node, ast.JoinedStr):  # Its parts differ between versions of Python.
                found.append("".join(part.value for part in node.values if isinstance(part, ast.Constant)))
            elif not is_docstring and not isinstance(node, ast.Import | ast.ImportFrom):
                plain = [value for _, value in ast.iter_fields(node) if isinstance(value, str | int | float)]
                found.append([type(node).__name__, *plain])
                pending += ast.iter_child_nodes(node)
    return hashlib.sha256(ascii(found).encode()).hexdigest()[:12]


@pytest.mark.parametrize(
    ("version", "files", "pinned"),
    [
        (base.VERSION, ["scorers/**/*.py"], (4, "3e24b807c7cd")),
        (
            prompted.VERSION,
            ["judges/logprobs.py", "judges/markers.py", "judges/parsing.py", "judges/prompted.py"],
            (1, "49375a917219"),
        ),
    ],
    ids=["scorers", "judges"],
)
def test_a_built_in_graders_code_does_not_change_unnoticed(version, files, pinned):
    advice = "If stored grades must be made again, raise VERSION. Then pin the new pair here."
    assert (version, code_hash(*files)) == pinned, advice
