"""Reaching a verdict on two finished runs, and recording it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from harness import stats
from harness.analysis.compare import compare
from harness.analysis.comparison import Activity, Attempt, Comparison
from harness.analysis.gate import gate
from harness.errors import InputError
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.labels import Labels
from harness.store.ledger import Entry
from harness.store.log import Log
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.record import record


@dataclass(frozen=True)
class Match:
    """The data behind one comparison."""

    baseline: Run
    candidate: Run
    judging: Judging | None = None
    given_labels: Sequence[Labels] = ()
    """Labels that came with the command. Those collected for these two runs always count as well."""

    @classmethod
    def of(cls, logs: Logs, entry: Entry, *, as_recorded: bool = True) -> Self:
        """The data behind a verdict in the ledger, as it stood then or as it stands now."""
        comparison = recorded_comparison(entry)
        files = {
            (path := logs.root / e.path).stem: (path, e.bytes if as_recorded else None)
            for e in entry.evidence
        }
        ids = [comparison.baseline.run, comparison.candidate.run, comparison.judging]
        for path in (files[id][0] for id in ids if id and not files[id][0].is_file()):
            raise InputError(f"{path} is gone. Restore it, or repeat the command that made entry {entry.id}.")
        return cls(
            Run.open(*files[comparison.baseline.run]),
            Run.open(*files[comparison.candidate.run]),
            Judging.open(*files[comparison.judging]) if comparison.judging else None,
            [logs.labels(*name.split("-")) for name in files if name.startswith("given-")],
        )

    def label_files(self, logs: Logs) -> list[Labels]:
        return [logs.labels(self.baseline.id, self.candidate.id), *self.given_labels]


def recorded_comparison(entry: Entry) -> Comparison:
    if entry.kind != "verdict":
        raise InputError(
            f"Entry {entry.id} is a {entry.kind}, not a verdict. `harness ledger` lists them all."
        )
    return Comparison.model_validate(entry.result | {"entry": entry.id})


def conclude(context: Context, match: Match, activity: Activity | None = None) -> Comparison:
    files = match.label_files(context.logs)
    labels = [label for file in files for label in file.current()]
    result = compare(
        match.baseline, match.candidate, context.rule, match.judging, labels, context.limits.prices
    )
    evidence: list[Log | Labels] = [match.baseline, match.candidate, *filter(None, [match.judging]), *files]
    context.logs.prepare()
    with context.logs.ledger.lock:
        attempt = _attempt(result, context.logs.ledger.entries())
        decision = gate(result, context.gate) if context.gate else None
        result = result.model_copy(update={"attempt": attempt, "gate": decision, "activity": activity})
        summary = f"{result.candidate.name} against {result.baseline.name} on {result.task}"
        return record(context, "verdict", summary, result, evidence)


def _attempt(result: Comparison, entries: Sequence[Entry]) -> Attempt:
    earlier = [recorded_comparison(entry) for entry in entries if entry.kind == "verdict"]
    rivals = [c for c in earlier if (c.baseline.run, c.items) == (result.baseline.run, result.items)]
    p_values = {c.candidate.run: 1.0 if c.p_value is None else c.p_value for c in (*rivals, result)}
    adjusted = dict(zip(p_values, stats.holm(list(p_values.values())), strict=True))
    return Attempt(
        number=len(p_values), p_adjusted=None if result.p_value is None else adjusted[result.candidate.run]
    )
