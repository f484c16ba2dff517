"""The manual is short, its examples print what it shows, and its commands, flags and links exist."""

import re
import runpy
from pathlib import Path

import pytest

from tests.support.cli import table
from tests.support.endpoint import Endpoint
from tests.support.manual import BLOCK, Reader, ids_if_shown, save
from tests.support.reference import commands, reference

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in MANUAL if page.stem != "commands"]
WALKTHROUGHS = (ROOT / "docs/walkthroughs.md").read_text()
MOST_WORDS = 23_000


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text()), re.M)
    return [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))


def test_the_manual_is_within_its_limit_of_words():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= MOST_WORDS


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run: make docs"


def test_the_readme_links_to_every_page():
    assert set(MANUAL[1:]) <= {ROOT / target for target, _ in links(MANUAL[0])}


@each([*MANUAL, ROOT / "benchmarks/README.md"])
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_pages_that_the_code_names_exist():
    patterns = "harness/**/*.*", "benchmarks/*.py", "tasks/*.*", "judges/*.*", "scorers/*.*"
    files = (p for each in patterns for p in ROOT.glob(each) if p.suffix in (".py", ".yaml", ".html"))
    named = {found for p in files for found in re.findall(r"(docs/[\w-]+\.md)#?([\w-]*)", p.read_text())}
    assert named
    for page, anchor in named:
        assert anchor in ("", *anchors(ROOT / page)), page


@each(PAGES)
def test_commands_and_flags_exist(page):
    flags = {c.command_path: {name for p in c.command.get_params(c) for name in p.opts} for c in commands()}
    for text in re.findall(r"(?:^[ $]*|`|run: )(harness [a-z][^`\n#]*)", page.read_text(), re.M):
        path = max((path for path in flags if f"{text} ".startswith(f"{path} ")), key=len)
        assert path != "harness", text
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", text)) <= flags[path], text
    assert set(re.findall(r"`(--[a-z][\w-]*)", page.read_text())) - {"--log_samples"} <= set().union(
        *flags.values()
    )


@pytest.mark.parametrize(
    ("shown", "ids"),
    [
        ("BETTER +1.0\n  as 0123abcd. Done", {"0123abcd": "ffff0000"}),
        ("BETTER ... Done", {}),
        ("...\n+1.0\n...", {}),
        ("BETTER +1.1 ...", None),
        ("BETTER +1.0", None),
        ("... Done ... BETTER ...", None),
        ("", None),
    ],
)
def test_shown_output_may_differ_only_in_ids_spacing_and_marked_gaps(shown, ids):
    assert ids_if_shown(shown, "BETTER  +1.0 as ffff0000.\n\nDone\n") == ids


@pytest.fixture
def reader(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    with Endpoint(lambda request: "[[A]]") as server:
        yield Reader(server.url)


@pytest.mark.parametrize("title", ["Your own task", "Comparing judges", "Reviewing a verdict"])
def test_a_walkthrough_prints_what_it_shows_in_an_empty_folder(reader, title):
    [section] = (part for part in WALKTHROUGHS.split("\n## ") if part.startswith(title))
    assert "```console" in section
    reader.follow(section)


def readers_files():
    """Those of the walk-throughs, and others that the pages take a reader to have."""
    for _, file, body in BLOCK.findall(WALKTHROUGHS):
        if file and save(file, body).stem.startswith("make_"):
            runpy.run_path(file)
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["question", "answer"], *([f"What is {n} + 1?", n + 1] for n in range(6)), ["Why?"]]:
        book.active.append(row)
    book.save("questions.xlsx")
    pairs = [
        {"id": n, "input": f"q{n}", "output_a": "one", "output_b": "two", "human": "ab"[n % 2]}
        for n in range(6)
    ]
    for name in ("gpt", "claude"):
        table(f"{name}.csv", (pair | {"a_first": "a", "b_first": "ab"[len(name) % 2]} for pair in pairs))
    table(
        "graded.csv", ({"input": n, "output": "x", "human": 1 + n % 5, "judge": 1 + n % 4} for n in range(8))
    )


@pytest.mark.slow
@each([page for page in PAGES if page.stem != "walkthroughs" and BLOCK.search(page.read_text())])
def test_examples_run_and_print_what_they_show(reader, page):
    readers_files()
    reader.follow(page.read_text())
