"""A user's own table of labels, read for one comparison."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from harness.analysis.metrics import Bounds, declared_bounds
from harness.errors import InputError, unknown
from harness.models.reasoning import split_reasoning
from harness.records import SHARES, Label, Source
from harness.store.draws import UNKNOWN_DRAW
from harness.store.judgings import TwoRuns
from harness.store.labels import Labels
from harness.store.runs import Run
from harness.store.tables import LabelRow, column_names, parse_score, parse_winner, read_labels
from harness.store.tables.cells import NUMBER, has_decimal_commas
from harness.workflows.context import Context

_MOSTLY = 0.9
_SHORTEST_CUT = 20_000
"""A cell this long may be the start of a reply: Excel keeps 32,767 characters, spaces among them."""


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
    return _parse(path, read_labels(path, context.table), baseline, candidate, unbounded, grader)


def human_labels(context: Context, imported: TwoRuns, graded: TwoRuns) -> list[Labels]:
    """From the `human` columns of the tables behind two runs. `graded` are those runs, or their regrades."""
    rows = []
    for run, system in zip(imported, (run.id for run in graded), strict=True):
        by_item = defaultdict(list)
        for row in context.human_grades.get(run.id, ()):
            by_item[row.id].append(LabelRow(f"{row.place}, human", row.id, "human", row.human or "", system))
        rows += list(by_item.values())
    try:
        samples = [row for own in rows for row in own]
        has_decimal_commas((row.label, row.place) for row in samples)
        grades = iter(_parse("", samples, *graded, unbounded=True, grader=None))
    except InputError as error:
        if any(run.header.judge for run in imported):
            raise
        logging.getLogger("harness").warning("%s Until then the human column is only metadata.", error)
        return []
    # An item's samples count as one, so their labels do too.
    groups = [[next(grades) for _ in own] for own in rows]
    labels = [own[0].model_copy(update={"value": fmean(x.value or 0 for x in own)}) for own in groups]
    return [keep_labels(context, labels)] if labels else []


def _parse(
    path: str | Path,
    rows: Sequence[LabelRow],
    baseline: Run,
    candidate: Run,
    unbounded: bool,
    grader: Source | None,
) -> list[Label]:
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
    held = ((row.id, run.items[row.id]) for row in known for run in runs.values() if row.id in run.items)
    graded = {id for id, item in held if grader or item.kind == "rubric"}
    checked = [
        (row, _label(row, sides, runs, scale if scale and row.id in graded else bounds)) for row in known
    ]
    return _for_these_replies(path, checked, (baseline, candidate))


def _for_these_replies(
    path: str | Path, checked: Sequence[tuple[LabelRow, Label]], runs: TwoRuns
) -> list[Label]:
    """Where a table shows what its raters saw, only the labels of these runs' questions and replies are kept."""
    faults = [(row, label, _mismatch(row, label, runs)) for row, label in checked]
    kept = [label for _, label, column in faults if column is None]
    if len(kept) == len(checked):
        return kept
    row, column = next((row, column) for row, _, column in faults if column)
    if not kept:
        raise InputError(
            f'{row.place}: the {column} is not what these runs hold for "{row.id}", and no other row matches either. '
            "Labels count only for the replies that they were made for. Give the runs that were labelled, or "
            "mend the columns if they are in the wrong order."
        )
    logging.getLogger("harness").warning(
        "%s: %d labels are not applied, as they were made for other questions or replies, such as the %s of %s.",
        path,
        len(checked) - len(kept),
        column,
        row.place,
    )
    # A few may be a spreadsheet's doing. If many differ, those that match are no random draw.
    is_few = len(kept) >= _MOSTLY * len(checked)
    return kept if is_few else [label.model_copy(update={"draw": UNKNOWN_DRAW}) for label in kept]


def _mismatch(row: LabelRow, label: Label, runs: TwoRuns) -> str | None:
    """The column that shows something else than the runs hold."""
    graded = [run for run in runs if label.run in (None, run.id)]
    for column, holders in {
        "output_a": runs[:1],
        "output_b": runs[1:],
        "output": graded,
        "input": runs,
    }.items():
        if column in row.shown:
            texts = [text for run in holders if row.id in run.items for text in _texts(run, row.id, column)]
            if texts and not any(is_same_text(row.shown[column], text, column == "input") for text in texts):
                return column
    return None


def _texts(run: Run, id: str, column: str) -> list[str]:
    if column != "input":
        outputs = (run.output(id, index) for index in range(run.items[id].count))
        return [output for output in outputs if output is not None]
    asked = run.prompt(id).item.input
    return [text for text in ([asked] if isinstance(asked, str) else [turn.text for turn in asked]) if text]


def is_same_text(cell: str, text: str, may_hold_more: bool = False) -> bool:
    """Whether a cell holds a text, as far as a spreadsheet keeps one. A question may come with its prompt."""
    if NUMBER.fullmatch(cell.strip()) and NUMBER.fullmatch(text.strip()):
        with suppress(ValueError):
            return float(cell) == float(text)
    found, wanted = (plain_text(split_reasoning(each)[0]) for each in (cell, text))
    if may_hold_more:
        return wanted in found or found in wanted
    return found == wanted or (len(found) >= _SHORTEST_CUT and wanted.startswith(found.rstrip(".")))


def plain_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removeprefix("'")


def _judge_scale(judge: Source | None, rows: Sequence[LabelRow]) -> Bounds | None:
    """A rubric judge's grades are kept from 0 to 1, but people may have used the scale that it was given."""
    scale = judge.definition.get("scale") if judge else None
    if scale and any(not 0 <= parse_score(row.label, row.place) <= 1 for row in rows if row.system):
        return scale[0], scale[1]
    return None


def _label(row: LabelRow, sides: dict[str, str], runs: dict[str, Run], bounds: Bounds | None) -> Label:
    if row.system is None:
        text = row.label.lower()
        winner = parse_winner(text if text in ("a", "b") else sides.get(text, row.label), row.place)
        return Label(item=row.id, rater=row.rater, value=SHARES[winner])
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
    file = context.logs.given_labels(
        [label.model_dump(exclude={"created"}, exclude_none=True) for label in labels]
    )
    file.add(labels)
    return file
