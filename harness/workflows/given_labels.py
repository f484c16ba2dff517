"""A user's own table of labels, read for one comparison."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.analysis.metrics import Bounds, declared_bounds
from harness.errors import InputError, unknown
from harness.records import Label, Source
from harness.store.labels import Labels
from harness.store.runs import Run
from harness.store.tables import LabelRow, column_names, parse_score, parse_winner, read_labels
from harness.workflows.context import Context

_SHARES = {"a": 0.0, "tie": 0.5, "b": 1.0}


def read_given_labels(context: Context, path: str | Path, baseline: Run, candidate: Run) -> Labels:
    return keep_labels(context, parse_labels(context, path, baseline, candidate))


def parse_labels(
    context: Context,
    path: str | Path,
    baseline: Run,
    candidate: Run,
    *,
    unbounded: bool = False,
    grader: Source | None = None,
) -> list[Label]:
    """A row with a `system` grades that system's reply. One without says which of the two is better.

    With `unbounded`, grades for scores that have no range are kept as they are. `grader` is a rubric judge
    that is about to grade the runs.
    """
    if {"sheet", "left", "right"} <= set(column_names(path, context.table)):
        raise InputError(
            f"{path} is a blind sheet, whose sides are shuffled. Read it with: harness label --read {path}"
        )
    rows = read_labels(path, context.table)
    known = [row for row in rows if row.id in baseline.items or row.id in candidate.items]
    if rows and not known:
        raise InputError(
            f'{rows[0].place}: no labelled id, such as "{rows[0].id}", is an item of these runs. Use their ids.'
        )
    if len(known) < len(rows):
        logging.getLogger("harness").warning(
            "%s: %d labels are for other items.", path, len(rows) - len(known)
        )
    sides = (
        {baseline.name.lower(): "a", candidate.name.lower(): "b"} if baseline.name != candidate.name else {}
    )
    sides = {
        "baseline": "a",
        "candidate": "b",
        "a": "a",
        "b": "b",
        baseline.id: "a",
        candidate.id: "b",
    } | sides
    runs = {"a": baseline, "b": candidate}
    bounds = (0.0, 1.0) if grader else declared_bounds(runs.values()) or (None if unbounded else (0.0, 1.0))
    scale = _judge_scale(grader or baseline.header.judge or candidate.header.judge, known)
    graded = {
        id for run in runs.values() for id, item in run.items.items() if grader or item.kind == "rubric"
    }
    return [_label(row, sides, runs, scale if scale and row.id in graded else bounds) for row in known]


def _judge_scale(judge: Source | None, rows: Sequence[LabelRow]) -> Bounds | None:
    """A rubric judge's grades are kept from 0 to 1, but people may have used the scale that it was given."""
    scale = judge.definition.get("scale") if judge else None
    if scale and any(not 0 <= parse_score(row.label, row.place) <= 1 for row in rows if row.system):
        return scale[0], scale[1]
    return None


def _label(row: LabelRow, sides: dict[str, str], runs: dict[str, Run], bounds: Bounds | None) -> Label:
    if row.system is None:
        text = row.label.lower()
        winner = parse_winner(text if text in _SHARES else sides.get(text, row.label), row.place)
        return Label(item=row.id, rater=row.rater, value=_SHARES[winner])
    if (side := sides.get(row.system.lower())) is None:
        raise InputError(f"{row.place}: {unknown('system', row.system, [run.name for run in runs.values()])}")
    return Label(item=row.id, rater=row.rater, run=runs[side].id, value=_grade(row, bounds))


def _grade(row: LabelRow, bounds: Bounds | None) -> float:
    """From 0 to 1 over the bounds, if there are any. Pass and fail are their two ends."""
    grade, is_word = parse_score(row.label, row.place), not any(map(str.isdigit, row.label))
    if bounds is None:
        if is_word:
            raise InputError(
                f'{row.place}: "{row.label}" is not on offer. Give a grade on the scores\' scale.'
            )
        return grade
    if is_word:
        return grade
    low, high = bounds
    if not low <= grade <= high:
        raise InputError(
            f'{row.place}: "{row.label}" is not on offer. Give pass, fail, or a grade from {low:g} to {high:g}.'
        )
    return (grade - low) / (high - low)


def keep_labels(context: Context, labels: Sequence[Label]) -> Labels:
    """Copy them into the logs folder, where the ledger can vouch for them."""
    context.logs.prepare()
    file = context.logs.given_labels([label.model_dump(exclude={"created"}) for label in labels])
    file.add(labels)
    return file
