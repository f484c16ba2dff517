"""What finished runs come to: a summary of each, and a gate, a verdict or a leaderboard."""

from collections.abc import Sequence

from harness.analysis.checks.provenance import reuse
from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.pairs import RunPair
from harness.errors import InputError
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.leaderboard import check_options, rank
from harness.workflows.results import Runs, summaries
from harness.workflows.verdicts import conclude


def check_size(context: Context, systems: int) -> None:
    if context.gate and systems != 2:
        raise InputError(f"A gate decides between two systems, and there are {systems}. Give two.")
    if systems > 2:
        check_options(context)


def finished(
    context: Context,
    runs: Sequence[Run],
    activity: Activity,
    matches: Sequence[RunPair],
    second: Sequence[RunPair] = (),
) -> Runs:
    """The runs' summaries, and what their matches come to. `second` holds a judge's second opinion."""

    def outcome(matches: Sequence[RunPair]) -> Comparison | Leaderboard | None:
        if not matches or activity.stopped == "budget":
            return None
        caveats = reuse(activity)
        return (
            conclude(context, matches[0], None, caveats)
            if len(matches) == 1
            else rank(context, matches, None, caveats)
        )

    return Runs(
        runs=summaries(context, runs),
        comparison=outcome(matches),
        judged_comparison=outcome(second),
        activity=activity,
    ).kept_in(context.logs.root)
