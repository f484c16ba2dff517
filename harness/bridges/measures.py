"""Several grades of the same replies, which a reader gives as a run each, joined as the measures of one run."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from harness.bridges.peer import PeerRun, choose
from harness.records import PRIMARY, Judgment, Measure, Record, Score, Source
from harness.store.measures import BUILT_IN


def choose_measures(
    path: str | Path, runs: Sequence[PeerRun], wanted: str, conditioned: Collection[str] = ()
) -> dict[str, PeerRun]:
    """As `choose`, but the grades of one system that are named together are one run, the first its primary.

    Those that are `conditioned`, by a guard or a floor, are further measures without being named.
    """
    needed = set(conditioned) - {PRIMARY}
    if together := _named_together(runs, wanted):
        return {wanted: joined(_with_needed(together, runs, needed))}
    chosen = choose(path, runs, wanted)
    chosen = {suffix: run for suffix, run in chosen.items() if needed.isdisjoint(run.measure)} or chosen
    for suffix, run in chosen.items():
        found = _with_needed([run], runs, needed)
        if any(needed.intersection(each.measure) for each in found):
            chosen[suffix] = joined(found)
    return chosen


def _named_together(runs: Sequence[PeerRun], wanted: str) -> list[PeerRun]:
    names = [name.strip() for name in wanted.split(",") if name.strip()]
    offered = [run for run in runs if not run.on_request or run.keys[-1] in names]
    matched = [[name for name in names if name in run.keys] for run in offered]
    most = max(map(len, matched), default=0)
    best = [(own, run) for own, run in zip(matched, offered, strict=True) if len(own) == most]
    is_one_system = all(run.has_replies_of(best[0][1]) for _, run in best)
    is_asked = most < len(names) or all(run.joins_unasked for _, run in best)
    if len(best) > 1 and is_one_system and is_asked and {n for own, _ in best for n in own} == set(names):
        return [run for _, run in sorted(best, key=lambda each: [names.index(name) for name in each[0]])]
    return []


def _with_needed(chosen: list[PeerRun], runs: Sequence[PeerRun], needed: set[str]) -> list[PeerRun]:
    lacking = needed.difference(*(run.measure for run in chosen))
    return chosen + [r for r in runs if r.has_replies_of(chosen[0]) and lacking.intersection(r.measure)]


def joined(runs: Sequence[PeerRun]) -> PeerRun:
    """The first is the primary. A key of a mapping that never holds a number, such as a remark, is left out."""
    scored = [run for run in runs if _values(run) or len(set(run.measure)) == 1] or runs[:1]
    notes = list(dict.fromkeys(note for run in scored for note in run.notes))
    notes += [f"{run.measure[-1]} is no measure: it holds no number." for run in runs if run not in scored]
    names, primary = _names(scored), scored[0]
    records: list[Record] = [r for r in primary.records if not isinstance(r, Score | Judgment)]
    for name, run in zip(names, scored, strict=True):
        stored = {"measure": None if name == PRIMARY else name}
        records += [r.model_copy(update=stored) for r in run.records if isinstance(r, Score | Judgment)]
    measures = {name: _measure(run) for name, run in zip(names[1:], scored[1:], strict=True)}
    header = primary.header | {"primary": names[0], "measures": measures, "bounds": _measure(primary).bounds}
    return replace(primary, records=records, notes=notes, header=header)


def _names(runs: Sequence[PeerRun]) -> list[str]:
    """Each one's shortest name that no other has, nor a built-in measure."""
    uses = Counter([*BUILT_IN, *(name for run in runs for name in set(run.measure))])
    return [next((n for n in run.measure if uses[n] == 1), f"{run.measure[-1]}_score") for run in runs]


def _values(run: PeerRun) -> list[float]:
    return [r.value for r in run.records if isinstance(r, Score | Judgment) and r.value is not None]


def _measure(run: PeerRun) -> Measure:
    bounds = run.header.get("bounds", (0, 1) if all(0 <= value <= 1 for value in _values(run)) else None)
    is_judged = any(isinstance(record, Judgment) for record in run.records) and not any(
        isinstance(record, Score) for record in run.records
    )
    grader = run.header["judge"] if is_judged else next(iter(run.header["scorers"]), Source(name=PRIMARY))
    return Measure(grader=grader, kind="rubric" if is_judged else "rule", bounds=bounds)
