"""The commands that a result prints, which must work as they are pasted."""

import shlex
from pathlib import Path

from harness.analysis.filters import ItemFilter
from harness.store.folder import Logs


def with_logs(command: str, logs: Path | None) -> str:
    """Name the logs folder in a command of ours, unless it would be found anyway."""
    if logs is None or not command.startswith("harness ") or logs.resolve() == Logs.default().resolve():
        return command
    try:
        words = shlex.split(command)
    except ValueError:  # It is a sentence with an apostrophe.
        return command
    if any(word.partition("=")[0] == "--logs" for word in words):
        return command
    folder, here = logs.resolve(), Path.cwd()
    end = words.index("--") if "--" in words else len(words)
    words[end:end] = ["--logs", str(folder.relative_to(here) if folder.is_relative_to(here) else folder)]
    return shlex.join(words)


def listing(command: str, source: str, wanted: ItemFilter) -> str:
    """The `show` or `view` that lists some items of an entry or a run."""
    return shlex.join(["harness", command, source, *wanted.flags()])


def run_again(typed: str | None, *without: str) -> str | None:
    """A `harness run` that goes on from the one typed, or None if that was another command."""
    if not (typed and typed.startswith("harness run ")):
        return None
    return shlex.join(word for word in shlex.split(typed) if word not in ("--fresh", *without))


def run_more(typed: str | None, items: int, needed: int) -> str | None:
    """The same with a higher --limit, or None unless its --limit is what kept it to these items."""
    words = shlex.split(run_again(typed) or "")
    for place in range(len(words)):
        for given in (["--limit", str(items)], [f"--limit={items}"]):
            if words[place : place + len(given)] == given and needed > items:
                return shlex.join([*words[:place], "--limit", str(needed), *words[place + len(given) :]])
    return None
