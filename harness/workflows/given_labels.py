"""A user's own table of labels, read for one comparison."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.errors import InputError, unknown
from harness.records import Label
from harness.store.labels import Labels
from harness.store.runs import Run
from harness.store.tables import LabelRow, column_names, parse_score, parse_winner, read_labels
from harness.workflows.context import Context

_SHARES = {"a": 0.0, "tie": 0.5, "b": 1.0}


def read_given_labels(context: Context, path: str | Path, baseline: Run, candidate: Run) -> Labels:
    """A row with a `system` grades that system's reply. One without says which of the two is better."""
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
    return keep_labels(context, [_label(row, sides, {"a": baseline, "b": candidate}) for row in known])


def _label(row: LabelRow, sides: dict[str, str], runs: dict[str, Run]) -> Label:
    if row.system is None:
        text = row.label.lower()
        winner = parse_winner(text if text in _SHARES else sides.get(text, row.label), row.place)
        return Label(item=row.id, rater=row.rater, value=_SHARES[winner])
    if (side := sides.get(row.system.lower())) is None:
        raise InputError(f"{row.place}: {unknown('system', row.system, [run.name for run in runs.values()])}")
    low, high = runs[side].header.bounds or (0, 1)
    if not low <= (grade := parse_score(row.label, row.place)) <= high:
        raise InputError(
            f'{row.place}: "{row.label}" is not on offer. Give pass, fail, or a grade from {low:g} to {high:g}.'
        )
    return Label(item=row.id, rater=row.rater, run=runs[side].id, value=(grade - low) / (high - low))


def keep_labels(context: Context, labels: Sequence[Label]) -> Labels:
    """Copy them into the logs folder, where the ledger can vouch for them."""
    context.logs.prepare()
    file = context.logs.given_labels([label.model_dump(exclude={"created"}) for label in labels])
    file.add(labels)
    return file
