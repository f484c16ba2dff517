"""Following a page of the manual as a reader would.

A block with `file=NAME` is saved, and a `python` block without one is run. The `harness` lines of an `sh` block must
succeed. A `console` block holds commands after `$`, each with its output, in which `...` stands for any text. A command
there must exit with 0, unless `$ echo $?` and another status follow it.
"""

import re
import runpy
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from harness.plugins import load_file
from tests.support.cli import harness

BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", re.M)
ID = re.compile(r"\b[0-9a-f]{8}(?:[0-9a-f]{4})?\b")

# These wait for a person, or need what only their own tests set up: a cluster, or another tool's logs.
ELSEWHERE = re.compile(r"harness view|--scheduler|\.eval|output\.json|annotations\.json")
# A synopsis names its arguments in capitals.
SYNOPSIS = re.compile(r"\b(RUN|ENTRY)\b")


def ids_if_shown(shown, printed):
    """The real id for each one on the page, or None if the page shows other text. Spacing does not count."""
    parts = (ID.split(" ".join(part.split())) for part in shown.split("..."))
    pattern = " ?.*? ?".join(f"({ID.pattern})".join(map(re.escape, texts)) for texts in parts)
    match = re.fullmatch(pattern, " ".join(printed.split()))
    return match and dict(zip(ID.findall(shown), match.groups(), strict=True))


@dataclass
class Reader:
    endpoint: str
    """A loopback server, which stands in for the hosted models."""
    ids: dict[str, str] = field(default_factory=dict)

    def follow(self, text):
        for language, file, body in BLOCK.findall(text):
            if file:
                save(file, body)
            elif language == "python":
                self.run_python(body)
            elif language == "sh":
                self.run_lines(body)
            elif language == "console":
                self.run_session(body)

    def run_python(self, source):
        defined = vars(load_file(save("example.py", source)))
        for name in [name for name in defined if name.startswith("test_")]:
            defined[name]()

    def run_lines(self, lines):
        for line in re.findall(r"^harness [^\n]*", lines, re.M):
            if not (ELSEWHERE.search(line) or SYNOPSIS.search(line)):
                assert self.type(line), line

    def run_session(self, session):
        for line, shown, status in COMMAND.findall(session):
            printed = self.type(line, int(status or 0))
            ids = ids_if_shown(shown, printed)
            assert ids is not None, f"The page shows other output than this:\n$ {line}\n{printed}"
            self.ids |= ids

    def type(self, line, status=0):
        """What a command prints: its result, or why it refused."""
        line = re.sub(r"openai/(\S+)", rf"\1@{self.endpoint}", line).replace("MODEL", "mock")
        program, *words = (self.ids.get(word, word) for word in shlex.split(line, comments=True))
        if program == "python":
            runpy.run_path(*words)
            return ""
        result = harness(*words, status=status)
        return result.stdout or result.stderr


def save(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path
