"""Reaching a verdict on two finished runs, and recording it."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.compare.attempts import Attempts
from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.compare.runs import compare
from harness.analysis.pairs import RunPair
from harness.analysis.result import Reason
from harness.records import RunHeader
from harness.store.evidence import CitedFile, is_another_log
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.log import read_header
from harness.store.rejudging import Rejudging
from harness.store.runs import Run
from harness.workflows.conditions import require_measured
from harness.workflows.context import Context
from harness.workflows.entries import cited_path, record, recorded_comparison


def recorded_runs(logs: Logs, entry: Entry, *, as_recorded: bool = True) -> RunPair:
    """The data behind a verdict in the ledger, as it stood then or as it stands now."""
    # A log may have been given by any path, so it is known by its place in the evidence, not by its name.
    count = 3 if recorded_comparison(entry).judging else 2
    files = []
    for evidence in entry.evidence[:count]:
        path = logs.root / evidence.path
        if as_recorded or not _is_remade(path, evidence):
            cited_path(logs, entry, evidence)
        files.append((path, evidence.bytes if as_recorded else None))
    runs = Run.open(*files[0]), Run.open(*files[1])
    judging = logs.judging(files[2][0], runs, files[2][1]) if count == 3 else None
    names = [(logs.root / evidence.path).stem for evidence in entry.evidence[count:]]
    return RunPair(
        *runs, judging, [logs.labels(*name.split("-")) for name in names if name.startswith("given-")]
    )


def _is_remade(path: Path, evidence: CitedFile) -> bool:
    """Whether the same command made this log at another time, with replies that cannot be other ones."""
    if not (path.is_file() and is_another_log(path, evidence)):
        return False
    header = read_header(path)[0]
    return not (isinstance(header, RunHeader) and header.is_live)


def conclude(
    context: Context, runs: RunPair, activity: Activity | None = None, caveats: Sequence[Reason] = ()
) -> Comparison:
    context.logs.prepare()
    # Under a plan the level depends on the attempts so far, so none may be added meanwhile.
    with context.logs.ledger.lock:
        runs = runs.with_labels(context.logs)
        result = verdict(context, runs, activity, caveats)
        summary = f"{result.candidate.name} against {result.baseline.name} on {result.task}"
        return record(context, "verdict", summary, result, runs.evidence)


def verdict(
    context: Context,
    runs: RunPair,
    activity: Activity | None = None,
    caveats: Sequence[Reason] = (),
    wanted: list[Rejudging] | None = None,
    follows: Comparison | None = None,
) -> Comparison:
    """As the ledger stands, but not yet recorded. `runs` have their labels."""
    require_measured(context, runs.both)
    attempts = Attempts(context.logs, runs, context.rule, follows)
    result = compare(
        runs,
        attempts.rule,
        prices=context.limits.prices,
        attempts=attempts,
        gate_on=context.gate,
        activity=activity,
        known=caveats,
        ledger=context.logs.ledger,
        wanted=wanted,
    )
    return result.model_copy(update={"follows": follows.entry}) if follows else result
