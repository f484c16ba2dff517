"""What is said of the scores that a rule could not be sure of."""

from collections.abc import Iterator, Sequence

from harness.analysis.result import Remedy
from harness.analysis.units import count
from harness.store.arrays import Samples
from harness.store.measures import MeasureKey
from harness.store.runs import Run

RECHECK = Remedy(action="regrade", message="Add --recheck JUDGE to have a judge grade those replies alone.")


def doubt_in(runs: Sequence[tuple[Run, Sequence[str]]]) -> str | None:
    """How many scores are doubtful, and where to see one. Each run comes with the item of each such score."""
    if not (found := [(run, ids) for run, ids in runs if ids]):
        return None
    counts = " and ".join(
        count(len(ids), "answer") + f" from {run.name}" * (len(runs) > 1) for run, ids in found
    )
    return f'{counts} got a score that the scorer was not sure of, as on item "{min(found[0][1])}".'


def remedy_for_doubt(runs: Sequence[Run], measures: Sequence[MeasureKey | None]) -> Remedy:
    if error := next((run.recheck_error for run in runs if run.recheck_error), None):
        return Remedy(
            action="retry", message=f"Repeat the command to recheck them again. The judge failed: {error}"
        )
    for run, measure in zip(runs, measures, strict=True):
        samples = Samples.of(run.items)
        for place in samples.grade("doubtful", measure).nonzero()[0][:1]:
            id, index = run.items.ids.names[samples.item[place]], int(samples.index[place])
            if measure not in run.recheckable(id, index):
                why = getattr(run.grade(id, index, measure), "explanation", None) or ""
                message = (
                    f'No judge can settle these. Mend the cause, as on item "{id}", and run again. {why}'
                )
                return Remedy(action="regrade", message=message.strip())
    return RECHECK


def rechecks_in(runs: Sequence[Run], measures: Sequence[MeasureKey | None]) -> str | None:
    """How many scores are a judge's in place of the rule's."""
    said = []
    for run, measure in zip(runs, measures, strict=True):
        if (judge := run.header.recheck) and (
            number := int(Samples.of(run.items).grade("rechecked", measure).sum())
        ):
            said.append(f"{judge.name} graded {count(number, 'doubtful answer')} from {run.name}")
    return f"{', and '.join(said)}." if said else None


def notes_on_doubt(run: Run, doubted: Sequence[str]) -> Iterator[str]:
    if doubt := doubt_in([(run, doubted)]):
        yield f"{doubt} {remedy_for_doubt([run], [None])}"
    yield from filter(None, [rechecks_in([run], [None])])
