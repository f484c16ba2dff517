"""`harness label`: a blind sheet of random items to fill in, and reading it back."""

import shlex
from pathlib import Path
from typing import Unpack

from harness.analysis.compare.result import Comparison
from harness.errors import InputError
from harness.records import Label
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.tables import Row, read_rows, write_table
from harness.workflows.context import Context, Options
from harness.workflows.entries import recorded_comparison
from harness.workflows.labelling import Choice, Queue, default_rater, queue_key, settle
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
    queue = Queue(logs, logs.ledger.find(entry) if entry else _latest_verdict(logs))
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
            "sheet": queue.key,
        }
        for card in cards
    )
    reference = ["reference"] * any(card.item.targets for card in cards)
    write_table(out, ["id", "input", *reference, "left", "right", "label", "sheet"], rows)
    step = (
        f"For each of the {len(cards)} rows, put left, right or tie under label, for the better answer. Then"
    )
    return Written(files=[str(out)], next=f"{step}:  harness label --read {shlex.quote(str(out))}")


def read_sheet(path: str | Path, rater: str | None = None, **options: Unpack[Options]) -> Comparison:
    """Store a sheet's labels, and decide its verdict again. One bad row refuses them all."""
    context = Context(options)
    rows = list(read_rows(path, context.table, required=("id", "label", "sheet")))
    entry = _latest_verdict(context.logs, rows[0].text("sheet"), rows[0].place)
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
    queue.keep(list(labels.values()))
    return settle(entry.id, **options)


def _choice(row: Row, queue: Queue) -> Choice | None:
    if not (text := row.optional("label")):
        return None
    if row.text("sheet") != queue.key:
        raise InputError(
            f"{row.place} is from the sheet of another verdict. Keep each sheet in its own file."
        )
    if text.lower() not in _CHOICES:
        raise InputError(f'{row.place}: "{text}" is not on offer. Put left, right or tie, or leave it empty.')
    return _CHOICES[text.lower()]


def _latest_verdict(logs: Logs, key: str | None = None, place: str = "") -> Entry:
    for entry in reversed(logs.ledger.entries()):
        if entry.kind == "verdict":
            comparison = recorded_comparison(entry)
            if key in (None, queue_key(comparison.baseline.run, comparison.candidate.run)):
                return entry
    if key is None:
        raise InputError(
            f"{logs.ledger.path} has no verdict to label. Run `harness run` or `harness compare` first."
        )
    raise InputError(
        f"{place}: this sheet is for no verdict in {logs.root}. Give the --logs that it was written from."
    )
