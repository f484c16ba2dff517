"""Reaching a verdict on two finished runs, and recording it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from harness.analysis.compare.result import Activity, Comparison, Rule
from harness.analysis.compare.runs import compare
from harness.analysis.gate import gate
from harness.errors import InputError
from harness.store.evidence import is_another_log
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.labels import Labels
from harness.store.ledger import Entry
from harness.store.log import Log
from harness.store.mirror import MirroredLabels, facing
from harness.store.runs import Run
from harness.workflows.attempts import Attempts
from harness.workflows.context import Context
from harness.workflows.entries import record, recorded_comparison


@dataclass(frozen=True)
class RunPair:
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
        # A log may have been given by any path, so it is known by its place in the evidence, not by its name.
        count = 3 if comparison.judging else 2
        files = [(logs.root / e.path, e.bytes if as_recorded else None) for e in entry.evidence[:count]]
        for (path, _), evidence in zip(files, entry.evidence, strict=False):
            if not path.is_file() or (as_recorded and is_another_log(path, evidence)):
                raise InputError(
                    f"{path} is gone, as entry {entry.id} knew it. Restore it, or repeat the command."
                )
        names = [(logs.root / evidence.path).stem for evidence in entry.evidence[count:]]
        return cls(
            Run.open(*files[0]),
            Run.open(*files[1]),
            facing(Judging.open(*files[2]), comparison.baseline.run) if comparison.judging else None,
            [logs.labels(*name.split("-")) for name in names if name.startswith("given-")],
        )

    def label_files(self, logs: Logs) -> list[Labels]:
        ids = self.baseline.id, self.candidate.id
        reverse = [MirroredLabels(logs.labels(*ids[::-1]))] * (ids[0] != ids[1])
        return [logs.labels(*ids), *reverse, *self.given_labels]

    def standing(self, context: Context) -> Attempts:
        judging = self.judging.id if self.judging else None
        return Attempts(context.logs.ledger, self.baseline, self.candidate, judging, context.rule)

    def compare(
        self, context: Context, rule: Rule, first: int | None = None
    ) -> tuple[Comparison, list[Log | Labels]]:
        """The verdict, not yet recorded, and the files that it rests on."""
        files = self.label_files(context.logs)
        labels = [label for file in files for label in file.current()]
        result = compare(
            self.baseline, self.candidate, rule, self.judging, labels, context.limits.prices, first=first
        )
        return result, [self.baseline, self.candidate, *filter(None, [self.judging]), *files]


def conclude(context: Context, match: RunPair, activity: Activity | None = None) -> Comparison:
    context.logs.prepare()
    # Under a plan the level depends on the attempts so far, so none may be added meanwhile.
    with context.logs.ledger.lock:
        standing = match.standing(context)
        result, evidence = match.compare(context, standing.rule)
        result = result.model_copy(
            update={
                "attempt": standing.attempt(result.p_value),
                "registration": standing.adherence,
                "gate": gate(result, context.gate) if context.gate else None,
                "activity": activity,
                "first_error": match.judging.first_error() if match.judging else None,
            }
        )
        summary = f"{result.candidate.name} against {result.baseline.name} on {result.task}"
        return record(context, "verdict", summary, result, evidence)
