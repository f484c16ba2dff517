"""Runs: one in full, those of a command, or a list of all."""

from collections.abc import Iterator

from harness.analysis.dry_run import DryRun
from harness.analysis.filters import ItemFilter
from harness.analysis.metrics import Metric
from harness.analysis.summary import RunSummary
from harness.analysis.units import Units, count, units_of
from harness.records import PRIMARY
from harness.render.blocks import (
    Block,
    Facts,
    Heading,
    Headline,
    Linked,
    Paragraph,
    Quote,
    Spans,
    Table,
    joined,
    next_step,
)
from harness.render.present import suite  # noqa: F401
from harness.render.present.base import SIMULATED, present
from harness.render.present.spending import activity_blocks, spent
from harness.store.uses import DIRTY
from harness.workflows.results import Runs, Written

_STOPS = {"length": "cut off by the token limit", "refusal": "refused", "empty": "empty"}


@present.register
def _(run: RunSummary) -> list[Block]:
    return [Heading(heading(run)), Facts([*scores(run), *details(run), ("log", run.log)])]


def heading(run: RunSummary) -> str:
    """A table of replies gives its name to both the system and the task."""
    return run.name if run.name == run.task else f"{run.name} on {run.task}"


def scores(run: RunSummary) -> Iterator[tuple[str, str]]:
    many = len(run.measures) > 1
    for name, estimate in run.metrics.items():
        # Beside BLEU, a mean of sentences' scores or of exact matches would only mislead.
        if name == "mean" and (many or Metric.parse(run.metric).reads_replies):
            continue
        if many and Metric.parse(name).reads_replies and estimate in run.measures.values():
            continue
        units = Units.of(run.bounds_of(name))
        each = f", {run.total / run.items:.3g} samples each" if run.total > run.items else ""
        yield name, f"{units.score(estimate)} on {count(estimate.n, 'item')}{each}"
    if run.on_scale:
        yield "grade", run.on_scale
    for name, mean in run.measures.items() if len(run.measures) > 1 else ():
        is_unnamed = (
            name == PRIMARY and Metric.parse(run.metric).reads_replies and mean == run.metrics.get(run.metric)
        )
        yield (
            Linked(run.metric if is_unnamed else name, ItemFilter(measure=name)),
            units_of(name, run.measure_bounds[name]).score(mean),
        )
    yield from (("signature", f"{name}: {text}") for name, text in run.signatures.items())
    done = f"{run.scored:,}/{run.total:,}"
    if run.is_ungraded:
        yield "replies", f"{done}, with no grade of their own"
    else:
        yield "scored", done + (f" by {', '.join(run.graded_by)}" if run.graded_by else "")
    if judged := run.judged:
        pairs = f"{judged.judged:,} of {count(judged.total, 'pair')}"
        yield "judged", f"{pairs}, against {judged.against}, by {judged.judge}"
        for status, calls in judged.failures.items():
            failed = Linked(f"{count(calls, 'call')}: {status}", ItemFilter(cause=f"judge-{status}"))
            yield "judge failed", Spans(failed, f". The first: {judged.errors[status]}")
    if run.skipped is not None:
        yield (
            "early stop",
            f"{count(run.skipped, 'item')} never asked; the intervals hold wherever a run stops",
        )
    if run.simulated:
        yield "simulation", SIMULATED


def details(run: RunSummary) -> Iterator[tuple[str, str]]:
    yield (
        "run",
        run.id
        + (f": {spent(run.spending)}" if run.spending.input_tokens or run.spending.mean_seconds else ""),
    )
    if run.settings:
        yield "settings", ", ".join(f"{name}={value}" for name, value in run.settings.items())
    if run.commit:
        yield "commit", run.commit[:10] + " with uncommitted changes" * run.commit.endswith(DIRTY)
    if run.shots:
        yield "examples", f"{run.shots:,} before each question"
    if run.judge_spending and run.judge_spending.input_tokens:
        yield "judge", spent(run.judge_spending)
    if run.failures:
        causes = (Linked(f"{n:,} {status}", ItemFilter(cause=status)) for status, n in run.failures.items())
        yield "failures", Spans(joined(causes), f". The first: {run.first_error}" * bool(run.first_error))
    if run.stops:
        stops = (Linked(f"{n:,} {_STOPS[stop]}", ItemFilter(cause=stop)) for stop, n in run.stops.items())
        yield "replies", Spans(joined(stops), "; graded as they are")
    if run.doubtful:
        yield "doubtful", Linked(count(run.doubtful, "score"), ItemFilter(only="doubtful"))
    if run.failure_rate_below is not None:
        yield (
            "none wrong",
            f"up to {run.failure_rate_below:.1%} could still fail, and that speaks for these items only",
        )
    if run.isolation:
        yield "isolation", run.isolation
    yield from (("note", note) for note in run.notes)


@present.register
def _(result: Runs) -> list[Block]:
    if result.activity and result.activity.stopped == "budget":
        text = "The budget ran out, so nothing is decided. The figures below are of the items done so far."
        return [Headline("stopped", text, "caution"), *_runs(result)]
    return _runs(result)


def _runs(result: Runs) -> list[Block]:
    if result.suite:
        return [*present(result.suite), *activity_blocks(result.activity)]
    if result.tasks:
        return [block for each in result.tasks for block in (Heading(each.task or ""), *_runs(each))]
    shares = ", ".join(f"{count(size, 'item')} by {name}" for name, size in result.graders.items())
    graders = [Paragraph(f"Grading: {shares}.")] * bool(shares)
    if result.dry_run:
        headline, *rest = _dry_run(result.dry_run)
        return [headline, *graders, *rest]
    blocks: list[Block] = present(result.floors) if result.floors else []
    if result.comparison:
        blocks += present(result.comparison)
        if result.judged_comparison:
            blocks += [Heading("By the judge"), *present(result.judged_comparison)]
        same = ["commit"] * (len({run.commit for run in result.runs}) == 1)
        blocks.append(Facts([row for run in result.runs for row in _under_name(run, same)]))
    else:
        blocks += [block for run in result.runs for block in present(run)]
        if len(result.runs) == 1 and result.runs[0].is_ungraded:
            graders = [
                Paragraph(
                    "To grade them, name a judge:", command=f"harness score {result.runs[0].id} --judge MODEL"
                )
            ]
    blocks += graders
    if result.activity and result.activity.saved:
        blocks.append(Paragraph(f"Stopping early saved {count(result.activity.saved, 'call')}."))
    return blocks + activity_blocks(result.activity)


def _dry_run(plan: DryRun) -> list[Block]:
    paid = sum(planned.calls for planned in (*plan.systems, *plan.judges) if planned.billed)
    named = [(p.name, p) for p in plan.systems] + [(f"judge {p.name}", p) for p in plan.judges]
    rows = [
        [name + " (free)" * (not p.billed), *(f"{n:,}" for n in (p.calls, p.cached, p.logged))]
        for name, p in named
    ]
    return [
        Headline(
            "dry run",
            f"{'Up to ' * bool(paid and plan.judges)}{count(paid, 'billed call')} for {count(plan.items, 'item')}. "
            "None was made.",
        ),
        Table(["", "to call", "in the cache", "in the logs"], rows, numeric=[1, 2, 3]),
        *(Quote(f"{p.name}, first item: {m.role}", m.text) for p in plan.systems for m in p.first_prompt),
    ]


def _under_name(run: RunSummary, left_out: list[str]) -> list[tuple[str, str]]:
    (_, identity), *rest = details(run)
    return [
        (run.name, f"run {identity}"),
        *(("", f"{name}: {text}") for name, text in rest if name not in left_out),
    ]


@present.register
def _(result: Written) -> list[Block]:
    wrote = (
        Facts([("wrote", file) for file in result.files])
        if result.files
        else Paragraph("Nothing new to write.")
    )
    return [wrote, *next_step(result.remedy)]


def when(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
