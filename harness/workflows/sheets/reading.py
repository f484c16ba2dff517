"""Storing the labels of filled sheets, each under its own rater."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count as numbers
from pathlib import Path

from harness.analysis.units import count
from harness.errors import InputError, unknown
from harness.records import Label, digest
from harness.store.tables import Row, TableOptions, read_rows
from harness.store.tables.cells import NUMBER, is_gap
from harness.store.tables.columns import normalise
from harness.workflows.labelling import Queue, labels_on
from harness.workflows.sheets.form import CRITERION, Code, either, is_filled, on_offer, to_grade, to_side
from harness.workflows.sheets.matching import items_of

_LOG = logging.getLogger("harness")

Cells = dict[tuple[str, str | None], Label | None]
"""By item and criterion. None is a cell that was left empty."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    rater: str | None
    """The name that the command gave."""
    rows: list[Row]

    @classmethod
    def open(cls, path: str | Path, rater: str | None, options: TableOptions) -> "Sheet":
        rows = read_rows(
            path, options, required=("label", "sheet"), optional=("left", "right", "note", "rater")
        )
        return cls(Path(path), rater, list(filter(_is_for_an_item, rows)))


def _is_for_an_item(row: Row) -> bool:
    """A rater may add rows of their own, such as a count of the labels so far."""
    is_count = NUMBER.fullmatch(row.text("label")) and not any(map(row.optional, ("input", "output")))
    return bool(row.optional("sheet")) or (is_filled(row) and not is_count)


def keep_sheets(queue: Queue, sheets: Sequence[Sheet], options: TableOptions) -> None:
    """As one batch, so that one bad row refuses them all. A sheet that is read again replaces its own labels."""
    stored = [label for label in labels_on(queue.logs, queue.runs) if label.random]
    given: dict[tuple[str, str, str | None], Label] = {}
    withdrawn: list[Label] = []
    for sheet in sheets:
        size = len(given) + len(withdrawn)
        for (origin, named), rows in _parts(queue, sheet).items():
            own = [label for label in stored if label.sheet == origin]
            rater = named or _unnamed(sheet, origin, own, [*stored, *given.values()])
            cells = _cells(queue, rows, rater, options)
            for label in filter(None, cells.values()):
                key, label = (rater, label.item, label.measure), label.model_copy(update={"sheet": origin})
                if given.setdefault(key, label).value != label.value:
                    raise InputError(
                        f'{sheet.path}: another of these sheets has a different label by {rater} for "{label.item}". '
                        "Give each sheet its own --rater."
                    )
            withdrawn += _withdrawn(sheet, own, cells, rater)
            _say_what_changes(sheet, [label for label in stored if label.rater == rater], cells)
        if size == len(given) + len(withdrawn) and len(sheets) > 1:
            _LOG.warning("%s adds no labels.", sheet.path)
    if not (given or withdrawn):
        offered = either(on_offer(queue)["label"])
        raise InputError(
            f"{sheets[0].path} has no labels yet. Put {offered} in its label column, and save it."
        )
    queue.take_back(withdrawn)
    queue.keep(list(given.values()))


def _parts(queue: Queue, sheet: Sheet) -> Mapping[tuple[str, str | None], list[tuple[Row, str]]]:
    """Rows with their items, by origin and rater's name. A file may hold several sheets, end to end.

    An origin is a sheet and the file that it is in, since one sheet may be copied for several raters.
    """
    if sheet.rater and len({row.optional("rater") for row in sheet.rows} - {None}) > 1:
        raise InputError(f"{sheet.path} names several raters in its rater column. Leave out --rater.")
    file = digest(Path(os.path.relpath(sheet.path.resolve(), queue.logs.root.resolve())).as_posix(), 6)
    parts = defaultdict(list)
    for row, id in zip(sheet.rows, items_of(queue, sheet.rows), strict=True):
        if id is not None:
            parts[f"{Code.of(row).sheet}-{file}", sheet.rater or row.optional("rater")].append((row, id))
    return parts


def _unnamed(sheet: Sheet, origin: str, own: Sequence[Label], others: Collection[Label]) -> str:
    """The rater that this file was last read as, or else a new one, named after the file."""
    if own:
        return own[-1].rater
    taken = {label.rater for label in others}
    names = (sheet.path.name + f" ({number})" * (number > 1) for number in numbers(1))
    name = next(name for name in names if name not in taken)
    written = origin.partition("-")[0]
    if copies := [x.rater for x in others if written and x.sheet and x.sheet.startswith(written)]:
        _LOG.warning(
            '%s is read as another rater\'s than the copy of this sheet that was read as "%s". '
            "If one person filled in both, read it again with that name as --rater.",
            *(sheet.path, copies[-1]),
        )
    return name


def _withdrawn(sheet: Sheet, own: Sequence[Label], cells: Cells, rater: str) -> list[Label]:
    """Of the labels that this file gave before: those since emptied, and those that now get their rater's name."""

    emptied = [x for x in own if x.rater == rater and cells.get((x.item, x.measure), x) is None]
    unnamed = [x for x in own if x.rater != rater and x.rater.startswith(sheet.path.name)]
    are_unchanged = all((now := cells.get((x.item, x.measure))) and now.value == x.value for x in unnamed)
    return emptied + (unnamed if are_unchanged else [])


def _say_what_changes(sheet: Sheet, earlier: Sequence[Label], cells: Cells) -> None:
    if changed := [x for x in earlier if (now := cells.get((x.item, x.measure))) and now.value != x.value]:
        _LOG.warning(
            '%s replaces %s by "%s". Read another person\'s sheet with their own --rater.',
            *(sheet.path, count(len(changed), "earlier label"), changed[0].rater),
        )


def _cells(queue: Queue, rows: Sequence[tuple[Row, str]], rater: str, options: TableOptions) -> Cells:
    cells: Cells = {}
    for row, id in rows:
        note = row.optional("note")
        for measure, label in _labels(queue, row, id, rater, options):
            if label:
                label, note = label.model_copy(update={"note": note}), None
            earlier = cells.get((id, measure))
            if earlier and label and earlier.value != label.value:
                raise InputError(f'{row.place}: "{id}" has another label above. Keep one of them.')
            cells[id, measure] = earlier or label
        if note:
            _LOG.warning("%s has a note but no label, so the note is not stored.", row.place)
    return cells


def _labels(
    queue: Queue, row: Row, id: str, rater: str, options: TableOptions
) -> Iterator[tuple[str | None, Label | None]]:
    """For each column of labels that the row has."""
    criteria = {normalise(CRITERION + each.name): each for each in queue.criteria}
    for column in ("label", *(name for name in row.cells if name.startswith(CRITERION))):
        if column != "label" and column not in criteria:
            raise InputError(f"{row.place}: {unknown('column', column, ['label', *criteria])}")
        criterion, text = criteria.get(column), row.optional(column) or ""
        measure = criterion.name if criterion else None
        text = text if (meant := options.value_for(text)) is None else meant
        if not text or is_gap(text):
            yield measure, None
        elif id not in queue:
            raise InputError(f'{row.place}: "{id}" is no longer among the items to label. Remove the row.')
        elif queue.pair:
            yield measure, queue.label(id, to_side(text, row.place), rater)
        else:
            yield measure, queue.grade(id, to_grade(text, row.place, criterion), rater, measure)
