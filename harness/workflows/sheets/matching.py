"""Which verdict or run a sheet is for, and which item each row is, whatever a spreadsheet did to the ids.

A sheet of the first release has no code for each row. Where an id is in doubt its row is found by its texts, and if
those cannot tell, the sheet is refused.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property

from harness.analysis.compare.succession import superseding
from harness.errors import InputError
from harness.store.draws import draw_key
from harness.store.evidence import examine
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.runs import Run
from harness.store.tables import Row
from harness.store.tables.cells import quote
from harness.workflows.given_labels import is_same_text, plain_text
from harness.workflows.labelling import Queue
from harness.workflows.sheets.form import Code, is_filled, item_hash, shown

_GENERAL_DIGITS = 11
"""Excel saves a longer number rounded, as in 1.23457E+11."""


def latest_verdict(logs: Logs) -> Entry:
    if not (verdicts := [entry for entry in reversed(logs.ledger.entries()) if entry.kind == "verdict"]):
        raise InputError(
            f"{logs.ledger.path} has no verdict to label. Run `harness run` or `harness compare` first, "
            "or label one system: harness label RUN"
        )
    return next((e for e in verdicts if _key(e) == _key(verdicts[0]) and _is_here(logs, e)), verdicts[0])


def subject_of(logs: Logs, rows: Sequence[Row]) -> Entry | Run:
    """What the rows were written for."""
    first = {(code.draw, code.subject): row for row in reversed(rows) for code in [Code.of(row)]}
    later = superseding(entries := logs.ledger.entries())
    found = [(row, _subject(logs, entries, row)) for row in reversed(first.values())]
    for row, subject in found:
        if later.get(subject.id, subject).id != later.get(found[0][1].id, found[0][1]).id:
            raise InputError(
                f"{row.place} is from the sheet of another verdict or run. Read each on its own."
            )
    return found[0][1]


def _subject(logs: Logs, entries: Sequence[Entry], row: Row) -> Entry | Run:
    code = Code.of(row)
    if code.draw == draw_key(code.subject) and logs.run_path(code.subject).is_file():
        return logs.find_run(code.subject)
    verdicts = [entry for entry in entries if entry.kind == "verdict" and _key(entry) == code.draw]
    if not verdicts:
        raise InputError(
            f"{row.place}: this sheet is for no verdict or run in {logs.root}. "
            "Give the --logs that it was written from."
        )
    verdicts = [entry for entry in verdicts if _is_here(logs, entry)] or verdicts
    later = superseding(verdicts)
    found = [e for e in verdicts if e.id == code.subject] or [e for e in verdicts if e.id not in later]
    if len(found) > 1:
        raise InputError(
            f"{row.place}: this sheet could be for any of the verdicts {', '.join(e.id for e in found)}. "
            "Name the one to correct, as in: harness label ENTRY --read FILE"
        )
    return found[0]


def _key(verdict: Entry) -> str:
    return draw_key(verdict.result["baseline"]["run"], verdict.result["candidate"]["run"])


def _is_here(logs: Logs, verdict: Entry) -> bool:
    """A teammate's verdict has runs of the same ids, whatever their replies are, and gives way to one's own."""
    return all(examine(logs.root / each.path, each) == "intact" for each in verdict.evidence[:2])


def items_of(queue: Queue, rows: Sequence[Row]) -> list[str | None]:
    """The id of each row's item. Only a row without labels may be left unknown."""
    finder = _Finder(queue)
    ids: list[str | None] = []
    for row in rows:
        try:
            ids.append(finder.item(row))
        except InputError:
            if is_filled(row):
                raise
            ids.append(None)
    known = [(row, id) for row, id in zip(rows, ids, strict=True) if id is not None and id in queue]
    _require_whole_rows(queue, known)
    # A sheet of format 1 has no marks, only the replies themselves, some of which a spreadsheet will have altered.
    unmarked = [(row, id) for row, id in known if not Code.of(row).mark]
    altered = [row for row, id in unmarked if not finder.shows(row, id, ["left"])]
    if 2 * len(altered) > len(unmarked):
        raise _other_replies(queue, altered[0])
    return ids


class _Finder:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._by_hash = {item_hash(id): id for id in queue.draw.items}
        self._texts = cache(self._read_texts)

    def item(self, row: Row) -> str:
        code, draw = Code.of(row), self._queue.draw
        if code.draw != draw.key:
            raise InputError(
                f"{row.place} is from the sheet of another verdict or run. Read each on its own."
            )
        id = self._by_hash.get(code.item) if code.item else self._by_cells(row, code.mark)
        if id is None or code.mark not in ("", draw.mark(id)):
            raise _other_replies(self._queue, row)
        return id

    def _by_cells(self, row: Row, mark: str) -> str | None:
        """For a sheet of an earlier release: by an id that no other could have become, or else by its texts."""
        cell = row.text("id")
        alike = self._by_number.get(_as_saved(cell), [])
        if len(alike) == 1:
            return alike[0]
        for ids in (alike, self._by_hash.values()):
            found = [id for id in ids if mark in ("", self._queue.draw.mark(id))]
            if len(found) > 1 or not mark:
                found = [id for id in found if self.shows(row, id, ["input", "left", "right"])]
            if len(found) == 1:
                return found[0]
        if mark and not found:
            return None
        raise InputError(
            f"{row.place}: neither the id {quote(cell)} nor the row's texts tell which item it is. A spreadsheet "
            "may have changed the id. Copy the labels to a new sheet, whose rows are safe from that."
        )

    @cached_property
    def _by_number(self) -> dict[object, list[str]]:
        found = defaultdict(list)
        for id in self._by_hash.values():
            found[_as_saved(id)].append(id)
        return found

    def shows(self, row: Row, id: str, columns: Sequence[str]) -> bool:
        """Whether these of a row's cells, where it has them, are what an earlier release wrote for an item."""
        return id in self._queue and all(
            any(is_same_text(row.text(name), text) for text in self._texts(id)[name])
            for name in columns
            if name in row.columns
        )

    def _read_texts(self, id: str) -> dict[str, set[str]]:
        card = self._queue.card(id)
        left, right = (sample.output or "" for sample in (card.samples[0], card.samples[-1]))
        return {
            "input": {card.item.question, card.question},
            "left": {card.left, left},
            "right": {card.right, right},
        }


def _as_saved(id: str) -> object:
    """Equal for ids that a spreadsheet may make into the same number."""
    with suppress(ValueError):
        number = float(id.replace(",", "."))
        return f"{number:.5e}" if abs(number) >= 10**_GENERAL_DIGITS else f"{number:.9e}"
    return id.casefold()


def _require_whole_rows(queue: Queue, rows: Sequence[tuple[Row, str]]) -> None:
    """Sorting only some columns puts a row's code beside another item's texts."""
    columns = ("input", "left", "right") if queue.pair else ("input", "output")
    names = [name for name in columns if all(name in row.columns for row, _ in rows)]
    written = {id: list(map(shown(queue.card(id)).__getitem__, names)) for _, id in rows}
    known = {tuple(map(plain_text, texts)) for texts in written.values()}
    for row, id in rows:
        cells = list(map(row.text, names))
        if tuple(map(plain_text, cells)) in known and not all(map(is_same_text, cells, written[id])):
            raise InputError(
                f"{row.place}: its sheet cell belongs to another row, as when only some columns are sorted. "
                "Undo that, and sort whole rows."
            )


def _other_replies(queue: Queue, row: Row) -> InputError:
    return InputError(
        f"{row.place} was written for other replies than those in {queue.logs.root}. Read the sheet with "
        "the --logs that it was written from, or write a new one with `harness label`."
    )
