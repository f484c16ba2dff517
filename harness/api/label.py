"""`harness label`: blind sheets of random items to fill in, and reading them back."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack, overload

from harness.analysis.agree.stored import stored_agreement
from harness.analysis.compare.result import Comparison
from harness.analysis.result import Remedy
from harness.api.arguments import READING, Named, entry_or_run, uses
from harness.errors import InputError
from harness.store.ledger import Entry
from harness.store.runs import Run
from harness.workflows.context import Context, Options
from harness.workflows.corrections import settle
from harness.workflows.labelling import Queue, labels_on
from harness.workflows.named import verdict_or_run
from harness.workflows.results import Written
from harness.workflows.sheets.matching import latest_verdict, subject_of
from harness.workflows.sheets.reading import Sheet, keep_sheets
from harness.workflows.sheets.result import Labelled
from harness.workflows.sheets.writing import write_sheets

Name = str | Path

if TYPE_CHECKING:
    # The caller knows what the sheet was for, so a type checker should not make every use prove it.
    Read: TypeAlias = Comparison | Any
else:
    Read = Comparison | Labelled


@overload
def label(
    entry: Named | None = None,
    *,
    read: Name | Sequence[Name],
    rater: str | Sequence[str] | None = None,
    was: str | None = None,
    **options: Unpack[Options],
) -> Read: ...
@overload
def label(entry: Named | None = None, *, record: Literal[True], **options: Unpack[Options]) -> Comparison: ...
@overload
def label(
    entry: Named | None = None,
    *,
    out: Name | None = None,
    items: int | None = None,
    rater: str | Sequence[str] | None = None,
    overlap: float | None = None,
    **options: Unpack[Options],
) -> Written: ...
@uses("note", *READING)
def label(
    entry: Named | None = None,
    *,
    out: Name | None = None,
    items: int | None = None,
    read: Name | Sequence[Name] | None = None,
    rater: str | Sequence[str] | None = None,
    overlap: float | None = None,
    was: str | None = None,
    record: bool = False,
    **options: Unpack[Options],
) -> Written | Comparison | Labelled:
    """Write a blind sheet for a verdict, by default the latest, or for one run. Or `read` filled sheets back.

    Several raters get a sheet each: `items` in all, of which all get the share `overlap`. Reading records the
    corrected verdict and returns it, or for a run returns a count of its labels. `was` is the name that the
    rater's sheet was read under before. `record` corrects a verdict by the labels that are already stored.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(20)])
    >>> harness.label(harness.run(task, "mock"), out="sums.xlsx", rater=["rater-1", "rater-2"]).files
    ['sums-rater-1.xlsx', 'sums-rater-2.xlsx']
    """
    context = Context(options)
    raters = [name.strip() for name in ([rater] if isinstance(rater, str) else rater or ())]
    if not all(raters):
        raise InputError("A rater's name is empty. Give a name, or leave --rater out.")
    subject = None if entry is None else verdict_or_run(context, entry_or_run(entry))
    if was is not None and (read is None or len(raters) != 1 or was == raters[0]):
        raise InputError("--was gives a sheet's labels another name. Add --read FILE --rater NEW_NAME.")
    if record:
        if (
            raters
            or isinstance(subject, Run)
            or any(each is not None for each in (out, items, read, overlap))
        ):
            raise InputError("--record takes only a verdict, as in: harness label ENTRY --record")
        return settle((subject or latest_verdict(context.logs)).hash, **options)
    if read is not None:
        if any(each is not None for each in (out, items, overlap)):
            raise InputError("--read takes none of --out, --items and --overlap.")
        paths = [read] if isinstance(read, str | Path) else read
        return _read(context, subject, paths, raters, was, options)
    if items is not None and items < 1:
        raise InputError(f"A sheet cannot have {items} items. Give 1 or more.")
    if overlap is not None and not raters:
        raise InputError("--overlap is between raters. Name each with --rater.")
    subject = subject or latest_verdict(context.logs)
    return write_sheets(
        Queue(context.logs, subject), subject.id, Path(out or "labels.csv"), items, raters, overlap
    )


def _read(
    context: Context,
    subject: Entry | Run | None,
    paths: Sequence[Name],
    raters: list[str],
    was: str | None,
    options: Options,
) -> Comparison | Labelled:
    if not paths or len(raters) not in (0, 1, len(paths)):
        raise InputError("Give the sheets to --read, and one --rater for all of them, one for each, or none.")
    names: Sequence[str | None] = raters if len(raters) > 1 else [next(iter(raters), None)] * len(paths)
    sheets = [Sheet.open(path, name, context.table) for path, name in zip(paths, names, strict=True)]
    subject = subject or subject_of(context.logs, [row for sheet in sheets for row in sheet.rows])
    keep_sheets(Queue(context.logs, subject), sheets, context.table, was)
    return settle(subject.hash, **options) if isinstance(subject, Entry) else _labelled(context, subject)


def _labelled(context: Context, run: Run) -> Labelled:
    labels = [each for each in labels_on(context.logs, [run]) if each.random]
    agreement = stored_agreement(labels, run.name, {run.id: run.name})
    remedy = None
    if agreement.items:
        remedy = Remedy(
            action="agree", message="See where the raters differ", command=f"harness agree {run.id}"
        )
    return Labelled(
        run=run.id,
        name=run.name,
        items=len({each.item for each in labels}),
        raters=Counter(rater for rater, _ in dict.fromkeys((each.rater, each.item) for each in labels)),
        agreement=agreement if agreement.items else None,
        remedy=remedy,
    )
