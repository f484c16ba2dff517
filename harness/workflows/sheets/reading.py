"""Storing the labels of filled sheets, each under its own rater."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from harness.analysis.units import count, listed
from harness.errors import InputError, unknown
from harness.records import Label
from harness.store.tables import Row, TableOptions, read_rows
from harness.store.tables.cells import NUMBER, is_gap
from harness.store.tables.columns import normalise
from harness.workflows.labelling import Queue, labels_on
from harness.workflows.sheets.form import CRITERION, Code, is_filled, on_offer, to_grade, to_side
from harness.workflows.sheets.matching import items_of
from harness.workflows.sheets.raters import Cells, is_unnamed, origin_of, repeats, unnamed_rater

_LOG = logging.getLogger("harness")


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


def keep_sheets(queue: Queue, sheets: Sequence[Sheet], options: TableOptions, was: str | None = None) -> None:
    """As one batch, so that one bad row refuses them all. A sheet that is read again replaces its own labels.

    `was` is another name of the sheets' rater, whose labels for these rows are taken back.
    """
    stored = [label for label in labels_on(queue.logs, queue.runs) if label.random]
    given: dict[tuple[str, str, str | None], Label] = {}
    withdrawn: list[Label] = []
    notices: list[str] = []
    for sheet in sheets:
        size = len(given) + len(withdrawn)
        for (origin, named), rows in _parts(queue, sheet).items():
            cells = _cells(queue, rows, options)
            rater = named or unnamed_rater(sheet.path, origin, cells, [*stored, *given.values()])
            for label in filter(None, cells.values()):
                key = rater, label.item, label.measure
                label = label.model_copy(update={"rater": rater, "sheet": origin})
                if given.setdefault(key, label).value != label.value:
                    raise InputError(
                        f'{sheet.path}: another of these sheets has a different label by {rater} for "{label.item}". '
                        "Give each sheet its own --rater."
                    )
            withdrawn += (gone := _withdrawn(stored, origin, cells, rater, was))
            notices += _changes(sheet, [label for label in stored if label.rater == rater], cells, gone)
        if size == len(given) + len(withdrawn) and len(sheets) > 1:
            _LOG.warning("%s adds no labels.", sheet.path)
    if not (given or withdrawn):
        offered = listed(on_offer(queue)["label"], "or")
        raise InputError(
            f"{sheets[0].path} has no labels yet. Put {offered} in its label column, and save it."
        )
    if was is not None and all(label.rater != was for label in withdrawn):
        raters = ", ".join(dict.fromkeys(label.rater for label in stored)) or "none"
        raise InputError(f'--was: "{was}" has no label for these rows. The raters so far are: {raters}.')
    queue.keep(list(given.values()), instead_of=withdrawn)
    for notice in notices:
        _LOG.warning("%s", notice)


def _parts(queue: Queue, sheet: Sheet) -> Mapping[tuple[str, str | None], list[tuple[Row, str]]]:
    """Rows with their items, by origin and rater's name. A file may hold several sheets, end to end."""
    if sheet.rater and len({row.optional("rater") for row in sheet.rows} - {None}) > 1:
        raise InputError(f"{sheet.path} names several raters in its rater column. Leave out --rater.")
    origin = cache(partial(origin_of, path=sheet.path))
    parts = defaultdict(list)
    for row, id in zip(sheet.rows, items_of(queue, sheet.rows), strict=True):
        if id is not None:
            parts[origin(Code.of(row).sheet), sheet.rater or row.optional("rater")].append((row, id))
    return parts


def _withdrawn(
    stored: Sequence[Label], origin: str, cells: Cells, rater: str, was: str | None
) -> list[Label]:
    """The labels that this file gave and has since emptied, and those that now get their rater's name."""
    own = [x for x in stored if x.sheet == origin and x.rater != was]
    emptied = [x for x in own if x.rater == rater and cells.get((x.item, x.measure), x) is None]
    unnamed = [x for x in own if x.rater != rater and is_unnamed(x.rater)]
    renamed = [x for x in stored if x.rater == was != rater and (x.item, x.measure) in cells]
    return emptied + renamed + (unnamed if repeats(cells, unnamed) == len(unnamed) else [])


def _changes(sheet: Sheet, earlier: Sequence[Label], cells: Cells, gone: Sequence[Label]) -> Iterator[str]:
    if changed := [x for x in earlier if (now := cells.get((x.item, x.measure))) and now.value != x.value]:
        yield (
            f'{sheet.path} replaces {count(len(changed), "earlier label")} by "{changed[0].rater}". '
            "Read another person's sheet with their own --rater."
        )
    for rater, size in Counter(label.rater for label in gone).items():
        yield f'{sheet.path} takes back {count(size, "label")} by "{rater}".'


def _cells(queue: Queue, rows: Sequence[tuple[Row, str]], options: TableOptions) -> Cells:
    """The labels have no rater yet, as it may take them to tell who that is."""
    cells: dict[tuple[str, str | None], Label | None] = {}
    for row, id in rows:
        note = row.optional("note")
        for measure, label in _labels(queue, row, id, options):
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
    queue: Queue, row: Row, id: str, options: TableOptions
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
            yield measure, queue.label(id, to_side(text, row.place), rater="")
        else:
            yield measure, queue.grade(id, to_grade(text, row.place, criterion), rater="", measure=measure)
