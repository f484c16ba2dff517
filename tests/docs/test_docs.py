"""The docs' examples run, and their commands, flags and links exist."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.plugins import load_file
from tests.support.cli import harness, harness_json, scores, table
from tests.support.endpoint import Endpoint
from tests.support.reference import commands, reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/commands.md"})]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.M | re.S)

# These wait for a person, or need what only their own tests set up: a cluster, Inspect, another tool's logs.
ELSEWHERE = re.compile(
    r"harness view|--scheduler|agent\.py|inspect:|\.eval|lm-eval|output\.json|annotations\.json"
)
# A synopsis has [optional] parts, or names its arguments in capitals.
SYNOPSIS = re.compile(r"\[|\b(RUN|ENTRY|BASELINE|TASK|FILE|\w+_RUN)\b")

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def test_the_command_reference_is_current():
    # Older releases of click show a group's optional command without brackets.
    written, current = (
        text.replace("[COMMAND]", "COMMAND")
        for text in ((ROOT / "docs/commands.md").read_text(), reference())
    )
    assert written == current, "run: make docs"


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pages
def test_commands_and_flags_exist(page):
    flags = {c.command_path: {name for p in c.command.get_params(c) for name in p.opts} for c in commands()}
    for text in re.findall(r"(?:^ *|`)(harness [a-z][^`\n#]*)", page.read_text().replace("\\\n", ""), re.M):
        path = max((path for path in flags if f"{text} ".startswith(f"{path} ")), key=len)
        assert path != "harness", text
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", text)) <= flags[path], text


def readers_files():
    """The files that the docs take a reader to have."""
    questions = [{"question": f"What is {n} + 1?", "answer": n + 1} for n in range(6)]
    table("questions.csv", questions)
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [list(questions[0]), *(list(question.values()) for question in questions), ["Why?"]]:
        book.active.append(row)
    book.save("questions.xlsx")
    for name in ("old", "new"):
        Path(f"{name}.txt").write_text(f"{name}: {{{{ input }}}}")
    pairs = [
        {"id": n, "input": f"q{n}", "output_a": "one", "output_b": "two", "human": "ab"[n % 2]}
        for n in range(6)
    ]
    table("pairs.csv", pairs)
    for name in ("gpt", "claude", "llama"):
        table(f"{name}.csv", (pair | {"a_first": "a", "b_first": "ab"[len(name) % 2]} for pair in pairs))
    table(
        "graded.csv", ({"input": n, "output": "x", "human": 1 + n % 5, "judge": 1 + n % 4} for n in range(8))
    )
    table("grades.csv", ({"id": n, "one": "poor", "two": ("fair", "good")[n % 2]} for n in range(6)))
    table("votes.csv", ({"id": n, "one": "ab"[n % 2], "two": "a", "gpt4": "b"} for n in range(6)))
    shutil.copytree(ROOT / "tests/data", "tests/data", ignore=shutil.ignore_patterns("*.jsonl", "format-*"))
    Path("judges").mkdir()
    scores("old.csv", [0, 1, 1])
    scores("new.csv", [1, 1, 1])


def steps(page):
    """A page's files to write, Python to run and commands to type, in order."""
    text = page.read_text().replace("\\\n", "")
    for match in re.finditer(rf"{BLOCK.pattern}|^    (harness [^\n]*)", text, BLOCK.flags):
        language, file, body, line = match.groups()
        if file or language == "python":
            yield file or "example.py", body
        elif line or language == "sh":
            lines = [
                line.partition("  #")[0]
                for line in (line or body).splitlines()
                if line.startswith("harness ")
            ]
            yield from (
                (None, line) for line in lines if not (ELSEWHERE.search(line) or SYNOPSIS.search(line))
            )


@pytest.mark.parametrize("page", [page for page in PAGES if list(steps(page))], ids=lambda page: page.stem)
def test_examples_run(page):
    readers_files()
    if page.stem == "audit":
        table("labels.csv", ({"id": n, "one": "ab"[n % 2], "two": "a"} for n in range(6)))
    with Endpoint(lambda request: "[[A]]") as server:
        Path("judges/support.yaml").write_text(f"model: judge@{server.url}\n")
        for file, text in steps(page):
            if file:
                Path(file).parent.mkdir(exist_ok=True)
                Path(file).write_text(text)
                if file == "example.py":
                    defined = vars(load_file(Path(file)))
                    for name in [name for name in defined if name.startswith("test_")]:
                        defined[name]()
                continue
            if "7f3a" in text:
                text = text.replace(
                    "7f3a", harness_json("compare", "--pairs", "pairs.csv", "--judge", "mock")["entry"]
                )
            # A loopback server stands in for the hosted models.
            text = re.sub(r"openai/(\S+)", rf"\1@{server.url}", text).replace("MODEL", "mock")
            assert harness(*shlex.split(text)[1:]).stdout, text
