"""The finished runs that `harness compare` is given, each candidate against the baseline."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.pairs import RunPair, check_comparable
from harness.bridges.peer import Annotations, choose, listing
from harness.bridges.reading import read_peer
from harness.errors import InputError
from harness.store.jsonl import is_log
from harness.store.tables import column_names, is_table
from harness.workflows.context import Context
from harness.workflows.importing import import_pairs, resolve_run

Name = str | Path


def refuse_lone_results(path: Path) -> None:
    """Another tool's file does not say which of its runs is the baseline."""
    found = None if is_log(path) else read_peer(path)
    if isinstance(found, Annotations):
        raise InputError(f"{path} holds judged pairs. Use `harness compare --pairs {path}`.")
    if found:
        runs = choose(path, found, "")
        step = f"Give its path once for each, adding: {listing(runs)}" if len(runs) > 1 else "Give another."
        raise InputError(f"Give a BASELINE and a CANDIDATE. Runs in {path}: {len(runs)}. {step}")


def holds_votes(context: Context, name: Name) -> bool:
    if not is_table(name) or is_log(Path(name)):
        return False
    return {"model_a", "model_b"} <= set(column_names(name, context.table))


def named_matches(context: Context, names: Sequence[Name], pairs: Sequence[Name]) -> list[RunPair]:
    """Each candidate against the baseline."""
    if bool(names) == bool(pairs) or len(names) == 1:
        raise InputError("Give a BASELINE and a CANDIDATE, or else --pairs FILE or --votes FILE.")
    if pairs:
        return [import_pairs(context, path, among_others=len(pairs) > 1) for path in pairs]
    baseline, *candidates = (resolve_run(context, name) for name in names)
    for candidate in candidates:
        check_comparable(baseline, candidate)
    return [RunPair(baseline, candidate) for candidate in candidates]
