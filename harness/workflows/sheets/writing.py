"""Writing one sheet, or one for each rater of a team."""

import logging
import re
import secrets
import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.analysis.result import Remedy
from harness.analysis.units import count, listed
from harness.errors import InputError
from harness.store.tables import write_table
from harness.workflows.labelling import Queue
from harness.workflows.labelling.raters import shared_items
from harness.workflows.results import Written
from harness.workflows.sheets.form import CRITERION, Code, item_hash, on_offer, shown


def write_sheets(
    queue: Queue, subject: str, out: Path, items: int | None, raters: Sequence[str], overlap: float | None
) -> Written:
    """The items that the queue still needs labels for, or `items` of them. `subject` is its verdict's or run's id."""
    paths = _paths(out, raters)
    if overlap is not None:
        queue.set_overlap(overlap)
    lacking = queue.needed - len(queue.labelled())
    ids = queue.waiting(raters[0] if len(raters) == 1 else None)
    if not (ids := ids[: items or (lacking if lacking > 0 else queue.needed)]):
        raise InputError(
            "Every item has a label already. To learn more, add items, or write a sheet for another rater: "
            "--rater NAME --overlap 100%"
        )
    shared = shared_items(ids, queue.overlap) if len(raters) > 1 else ()
    own = ids[len(shared) :]
    if not shared and len(own) < len(raters):
        raise InputError(f"{count(len(own), 'item')} cannot be split among {len(raters)} raters. Name fewer.")
    for number, path in enumerate(paths):
        share = [*shared, *own[number :: len(paths)]]
        if shared:
            share.sort(key=lambda id: queue.draw.number("row", id))
        _write(queue, subject, path, share, raters[number] if raters else None)
    size = f"For each of the {count(len(ids), 'row')}"
    if len(paths) > 1:
        size = f"All have the same {len(shared):,} of {count(len(ids), 'item')}, and a part of the rest. In each row"
    task = f"put {listed(on_offer(queue)['label'], 'or')} under label"
    task += (
        ", for the better answer" if queue.pair else ", and a grade for each criterion" * bool(queue.criteria)
    )
    command = ["harness", "label", *(word for path in paths for word in ("--read", str(path)))]
    remedy = Remedy(action="label", message=f"{size}, {task}. Then", command=shlex.join(command))
    return Written(files=list(map(str, paths)), remedy=remedy)


def _paths(out: Path, raters: Sequence[str]) -> list[Path]:
    words = [re.sub(r"\W+", "-", rater) for rater in raters]
    paths = [out.with_name(f"{out.stem}-{word}{out.suffix}") for word in words] if len(raters) > 1 else [out]
    if len({path.name.casefold() for path in paths}) < len(paths):
        raise InputError("Two of these raters would get the same file. Give each a different name.")
    if path := next(filter(Path.exists, paths), None):
        raise InputError(
            f"{path} exists, and may hold labels. Read it back with --read, or choose another name."
        )
    return paths


def _write(queue: Queue, subject: str, path: Path, ids: Sequence[str], rater: str | None) -> None:
    cards, offered, sheet = list(map(queue.card, ids)), on_offer(queue), secrets.token_hex(3)
    criteria = "\n".join(
        f"{each.name} ({listed(offered[CRITERION + each.name], 'or')}): {each.description}".removesuffix(": ")
        for each in queue.criteria
    )
    rows = [
        {
            "id": id,
            **shown(card),
            "criteria": criteria,
            **dict.fromkeys([*offered, "note"], ""),
            "rater": rater,
        }
        | {"sheet": str(Code(queue.draw.key, queue.draw.mark(id) or "", subject, sheet, item_hash(id)))}
        for id, card in zip(ids, cards, strict=True)
    ]
    unused = [name for name in ("reference", "criteria", "rater") if not any(row[name] for row in rows)]
    write_table(path, [name for name in rows[0] if name not in unused], rows, offered)
    if pictured := sum(any(turn.images for turn in card.asked) for card in cards):
        logging.getLogger("harness").warning(
            "%s cannot show the images of %s. To see them: harness view --label %s",
            *(path, count(pictured, "item"), subject),
        )
