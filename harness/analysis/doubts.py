"""What is said of the scores that a rule could not be sure of."""

from collections.abc import Iterator, Sequence

from harness.analysis.result import Remedy
from harness.analysis.units import count
from harness.store.runs import Run

RECHECK = Remedy(action="regrade", message="Add --recheck JUDGE to have a judge grade those replies alone.")


def doubt_in(runs: Sequence[tuple[Run, Sequence[str]]]) -> str | None:
    """How many scores are doubtful, and where to see one. Each run comes with the item of each such score."""
    if not (found := [(run, ids) for run, ids in runs if ids]):
        return None
    counts = " and ".join(f"{count(len(ids), 'answer')} of {run.name}" for run, ids in found)
    return f'{counts} got a score that the scorer was not sure of, as on item "{min(found[0][1])}".'


def notes_on_doubt(run: Run, doubted: Sequence[str]) -> Iterator[str]:
    if doubt := doubt_in([(run, doubted)]):
        yield f"{doubt} {RECHECK}"
