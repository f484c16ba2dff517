"""`harness label`: a blind sheet of random items to fill in, and reading it back."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from harness.analysis.compare.result import Comparison
from harness.analysis.result import Remedy
from harness.errors import InputError
from harness.records import Label
from harness.store.draws import draw_key
from harness.store.evidence import examine
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.tables import Row, read_rows, write_table
from harness.workflows.context import Context, Options
from harness.workflows.corrections import settle
from harness.workflows.entries import find_entry
from harness.workflows.given_labels import is_same_text
from harness.workflows.labelling import Choice, Queue, default_rater
from harness.workflows.results import Written

_CHOICES: dict[str, Choice] = {
    "left": "left",
    "l": "left",
    "right": "right",
    "r": "right",
    "tie": "tie",
    "t": "tie",
}


def write_sheet(
    out: str | Path, entry: str | None = None, items: int | None = None, **options: Unpack[Options]
) -> Written:
    """Write the items that a verdict still needs labels for, or `items` of them."""
    if Path(out).exists():
        raise InputError(
            f"{out} exists, and may hold labels. Read it back with --read, or choose another name."
        )
    logs = Context(options).logs
    verdict = _named_verdict(logs, entry) if entry else _latest_verdict(logs)
    queue = Queue(logs, verdict)
    lacking = queue.needed - len(queue.labelled())
    cards = [queue.card(id) for id in queue.waiting()[: items or (lacking if lacking > 0 else queue.needed)]]
    if not cards:
        raise InputError("Every item of this verdict has a label already. To learn more, add items.")
    rows = (
        {
            "id": card.item.id,
            "input": card.item.question,
            "reference": "\n".join(card.item.targets),
            "left": card.left,
            "right": card.right,
            "label": "",
            "sheet": f"{queue.draw.key}-{queue.draw.mark(card.item.id)}-{verdict.id}",
        }
        for card in cards
    )
    reference = ["reference"] * any(card.item.targets for card in cards)
    write_table(out, ["id", "input", *reference, "left", "right", "label", "sheet"], rows)
    step = (
        f"For each of the {len(cards)} rows, put left, right or tie under label, for the better answer. Then"
    )
    command = f"harness label --read {shlex.quote(str(out))}"
    return Written(files=[str(out)], remedy=Remedy(action="label", message=step, command=command))


def read_sheet(path: str | Path, rater: str | None = None, **options: Unpack[Options]) -> Comparison:
    """Store a sheet's labels, and decide its verdict again. One bad row refuses them all."""
    context = Context(options)
    rows = list(read_rows(path, context.table, required=("id", "label", "sheet"), optional=("left", "right")))
    key, *marks = rows[0].text("sheet").split("-")
    own = (entry for entry in context.logs.ledger.entries() if entry.id in marks)
    entry = next(own, None) or _latest_verdict(context.logs, key, rows[0].place)
    queue = Queue(context.logs, entry)
    labels: dict[str, Label] = {}
    for row in rows:
        if choice := _choice(row, queue):
            try:
                label = queue.label(row.text("id"), choice, rater or default_rater())
            except InputError as error:
                raise InputError(f"{row.place}: {error}") from None
            if labels.setdefault(label.item, label).value != label.value:
                raise InputError(f'{row.place}: "{label.item}" has another label above. Keep one of them.')
    if not labels:
        raise InputError(
            f"{path} has no labels yet. Put left, right or tie in its label column, and save it."
        )
    _require_same_replies([row for row in rows if row.optional("label")], queue)
    queue.keep(list(labels.values()))
    return settle(entry.id, **options)


def _choice(row: Row, queue: Queue) -> Choice | None:
    if not (text := row.optional("label")):
        return None
    if row.text("sheet").partition("-")[0] != queue.draw.key:
        raise InputError(
            f"{row.place} is from the sheet of another verdict. Keep each sheet in its own file."
        )
    if text.lower() not in _CHOICES:
        raise InputError(f'{row.place}: "{text}" is not on offer. Put left, right or tie, or leave it empty.')
    return _CHOICES[text.lower()]


def _require_same_replies(rows: Sequence[Row], queue: Queue) -> None:
    """The same command gives runs of the same ids on every machine, whatever their replies are."""
    marks = [(row, row.text("sheet").partition("-")[2].partition("-")[0]) for row in rows]
    other = [row for row, mark in marks if mark and mark != queue.draw.mark(row.text("id"))]
    # A sheet of format 1 has no marks, only the replies themselves, some of which a spreadsheet will have altered.
    texts = [(row, row.optional("left")) for row, mark in marks if not mark and "left" in row.columns]
    altered = [row for row, text in texts if text and not is_same_text(text, queue.card(row.text("id")).left)]
    if other := other or (altered if 2 * len(altered) > len(texts) else []):
        raise InputError(
            f"{other[0].place} was written for other replies than those in {queue.logs.root}. Read the sheet with "
            "the --logs that it was written from, or write a new one with `harness label`."
        )


def _named_verdict(logs: Logs, name: str) -> Entry:
    if entry := find_entry(logs, name):
        return entry
    raise InputError(
        f"{name} is no verdict, and labels are for one: `harness compare` it with another run first. To grade one "
        "run, use `harness export RUN --full`, add a human column, and `harness audit` that."
    )


def _latest_verdict(logs: Logs, key: str | None = None, place: str = "") -> Entry:
    """A teammate's verdict on runs that were made again here gives way to one's own."""
    verdicts = [entry for entry in reversed(logs.ledger.entries()) if entry.kind == "verdict"]
    keys = [draw_key(entry.result["baseline"]["run"], entry.result["candidate"]["run"]) for entry in verdicts]
    wanted = key or next(iter(keys), None)
    if found := [entry for entry, own in zip(verdicts, keys, strict=True) if own == wanted]:
        here = (e for e in found if all(examine(logs.root / x.path, x) == "intact" for x in e.evidence[:2]))
        return next(here, found[0])
    if key is None:
        raise InputError(
            f"{logs.ledger.path} has no verdict to label. Run `harness run` or `harness compare` first."
        )
    raise InputError(
        f"{place}: this sheet is for no verdict in {logs.root}. Give the --logs that it was written from."
    )
