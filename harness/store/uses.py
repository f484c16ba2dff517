"""Which commands asked for which runs, and on which commit.

A run that nothing has changed is reused, so its header alone would hide that a later commit went back to it.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from harness.records import Stored, now
from harness.store import jsonl

DIRTY = "-dirty"
"""Follows a commit if there were uncommitted changes."""


class Use(Stored):
    run: str
    commit: str | None = None
    created: str = Field(default_factory=now)
    command: str | None = None
    """The same for the runs of one command."""
    reused: bool = False
    own_code: dict[str, str] = {}
    """For each hash of a grader's whole source file: one of only the code that the grader uses."""


class Uses:
    def __init__(self, logs: Path) -> None:
        self.path = logs / "uses" / "runs.log"

    def add(self, use: Use) -> None:
        with jsonl.writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Like the runs that it speaks of, it stays out of git.
            self.path.with_name(".gitignore").write_text("*\n")
            with self.path.open("ab") as file:
                # The blank line keeps this record whole after one that a crash cut short.
                file.write(b"\n" + jsonl.encode(use))

    def read(self) -> list[Use]:
        """A damaged line is left out: its run still has the commit in its header."""
        found = []
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValidationError):
                found.append(Use.model_validate_json(line))
        return found
