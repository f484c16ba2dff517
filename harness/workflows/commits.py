"""What git knows of the project. Without git, or outside a repository, it knows nothing."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from harness.store.uses import DIRTY


def current_commit(logs: Path) -> str | None:
    """With "-dirty" after it if a tracked file has changed. The ledger and the labels do not count."""
    described = _git("describe", "--always", "--dirty", "--abbrev=40", "--exclude=*").strip()
    if described.endswith(DIRTY):
        top, own = Path(_git("rev-parse", "--show-toplevel").rstrip("\n")), logs.resolve()
        changed = [top / name for name in _git("diff", "HEAD", "--name-only", "-z").split("\0") if name]
        if changed and all(path.suffix == ".jsonl" and path.is_relative_to(own) for path in changed):
            return described.removesuffix(DIRTY)
    return described or None


def subjects(commits: Iterable[str]) -> dict[str, str]:
    """The first line of the message of each commit that git has, parents before their children."""
    wanted = {commit for commit in commits if re.fullmatch("[0-9a-f]{40,64}", commit)}
    if not wanted:
        return {}
    arguments = "--date-order", "--reverse", "--ignore-missing", "--format=%H %s", "--stdin"
    lines = _git("rev-list", *arguments, given="\n".join(wanted) + "\n").split("\n")
    return {
        commit: subject for commit, _, subject in (line.partition(" ") for line in lines) if commit in wanted
    }


def _git(*arguments: str, given: str = "") -> str:
    try:
        return subprocess.run(
            ["git", *arguments],
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        ).stdout
    except OSError:
        return ""
