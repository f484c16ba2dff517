"""What finished runs come to: a summary of each, and a gate, a verdict or a leaderboard."""

from collections.abc import Sequence

from harness.analysis.checks.provenance import is_simulated, reuse, self_grading
from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.gate.decision import gate_of_one, remedy_for
from harness.analysis.gate.floors import Floors, caveats_on_floors, floors_of, judge_of
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.pairs import RunPair
from harness.errors import InputError
from harness.store.runs import Run
from harness.workflows.conditions import require_measured
from harness.workflows.context import Context
from harness.workflows.entries import record
from harness.workflows.leaderboard import rank
from harness.workflows.results import Runs
from harness.workflows.summaries import summaries
from harness.workflows.verdicts import conclude


def check_size(context: Context, systems: int) -> None:
    rule = context.rule
    if systems > 2 and rule.conditioned:
        flag = "--guard" if rule.guards else "--at-least"
        raise InputError(
            f"{flag} is part of a gate, which a leaderboard has not. Leave it out, or give two systems."
        )
    if systems == 1 and rule.guards:
        raise InputError("A guard needs a baseline. Give two systems, or set a floor with --at-least NAME=X.")
    if context.gate and systems != 2 and not rule.at_least:
        floor = ", or set a floor with --at-least NAME=X" * (systems == 1)
        raise InputError(f"--gate decides between two systems, and there are {systems}. Give two{floor}.")


def gate_one(context: Context, run: Run, activity: Activity | None) -> Floors | None:
    """Hold one system to its floors, and record the result."""
    if activity and activity.stopped == "budget":
        return None
    require_measured(context, [run])
    if not context.rule.at_least:
        return None
    floors = floors_of(RunPair(run, run), context.rule, run.name, context.limits.prices)
    judges = [judge for name in floors if name in run.measures and (judge := judge_of(run, name))]
    result = Floors(
        name=run.name,
        run=run.id,
        task=run.header.task.name,
        rule=context.rule,
        floors=floors,
        gate=gate_of_one(run.name, list(floors.values())),
        reasons=[
            *caveats_on_floors(run, context.rule),
            *self_grading([run.header.system], judges),
            *reuse(activity),
        ],
        remedy=remedy_for(list(floors.values())),
        simulated=is_simulated([run], judges),
    )
    return record(context, "gate", f"{run.name} on {result.task}", result, [run])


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
        task=runs[0].header.task.name,
        floors=gate_one(context, runs[0], activity) if len(runs) == 1 else None,
    ).kept_in(context.logs.root)
