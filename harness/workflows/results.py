"""The results that gather others: runs with their verdict, listings, and files written."""

from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import computed_field

from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.dry_run import DryRun
from harness.analysis.gate.floors import Floors
from harness.analysis.gate.result import Gate
from harness.analysis.gate.suite import Suite
from harness.analysis.leaderboard.result import Leaderboard, Standing
from harness.analysis.result import Frozen, Remedy, Result
from harness.analysis.summary import RunSummary
from harness.store.evidence import CitedFile

if TYPE_CHECKING:
    # The caller knows how many systems there were, so a type checker should not make every use prove it.
    Outcome: TypeAlias = Comparison | Any
else:
    Outcome = Comparison | Leaderboard | None


class Runs(Result):
    runs: list[RunSummary]
    comparison: Outcome = None
    """What `compare` gives for these runs: a verdict for two, a leaderboard for more, and None for one."""
    judged_comparison: Outcome = None
    """A pairwise judge's second opinion on items that a scorer graded."""
    activity: Activity | None = None
    dry_run: DryRun | None = None
    graders: dict[str, int] = {}
    """How many items go to each scorer, and to each kind of judge."""
    task: str | None = None
    floors: Floors | None = None
    """The gate of one system."""
    suite: Suite | None = None
    """For several tasks: a row for each, and their macro average. `runs` then holds those of all."""
    tasks: list["Runs"] = []
    """For several tasks: the result of each."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def gate(self) -> Gate | None:
        """The one decision, however many systems and tasks there were."""
        found: Gate | None = getattr(self.suite or self.floors or self.comparison, "gate", None)
        return found

    @computed_field  # type: ignore[prop-decorator]
    @property
    def leaderboard(self) -> list[Standing] | None:
        return self.comparison.leaderboard if isinstance(self.comparison, Leaderboard) else None

    def rows(self) -> list[Frozen]:
        return list(self.runs)


class Written(Result):
    """Files that a command wrote."""

    files: list[str]
    remedy: Remedy | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next(self) -> str | None:
        return self._in_words(self.remedy)


class RunList(Result):
    """Every run in the logs folder."""

    runs: list[RunSummary]

    def rows(self) -> list[Frozen]:
        return list(self.runs)


class Recorded(Frozen):
    id: str
    created: str
    kind: str
    summary: str
    verdict: str | None
    note: str | None
    command: str | None
    evidence: list[CitedFile]
    result: dict[str, Any]
    superseded_by: str | None = None
    """The newest verdict on the same question, if that is another."""
    outdated: bool = False
    """Random labels have been collected for its runs since it was recorded."""


class LedgerList(Result):
    entries: list[Recorded]

    def rows(self) -> list[Frozen]:
        return list(self.entries)


class Remark(Frozen):
    code: str
    message: str
    entries: list[str] = []
    """The entries that rest on the file, if it is about one."""


class Verification(Result):
    sound: bool
    entries: int
    """Those that are intact."""
    files: int
    """The logs and label files that are as every entry recorded them."""
    problems: list[Remark]
    unchecked: list[Remark]
    heads: list[str]
    """The entries that no other follows. Only a copy of their hashes kept elsewhere shows their removal."""


class Scene(Frozen):
    title: str
    truth: str
    """What was planted in the simulation."""
    comparison: Comparison


class Demo(Result):
    scenes: list[Scene]
    logs: str

    def rows(self) -> list[Frozen]:
        return list(self.scenes)
