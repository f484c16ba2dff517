"""`harness agree`: how far raters agree."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, get_args

from harness.analysis.agree.raters import MOST_LABELS, TIE, Key, Ratings, agreement
from harness.analysis.agree.result import Agreement
from harness.analysis.agree.stored import stored_agreement
from harness.analysis.pairs import distinct_names
from harness.api.arguments import READING, Named, entry_or_run, uses
from harness.errors import InputError, unknown
from harness.stats.agreement import Scale
from harness.store.binding import LabelFinder
from harness.store.jsonl import is_log
from harness.store.ledger import Entry
from harness.store.runs import Run
from harness.store.tables import LabelRow, read_labels, table_name
from harness.store.tables.cells import NUMBER, quote, to_number, winner_of
from harness.workflows.context import Context, Options
from harness.workflows.entries import record
from harness.workflows.labelling import Queue
from harness.workflows.named import verdict_or_run
from harness.workflows.verdicts import recorded_runs


@uses("level", "note", *READING)
def agree(
    file: Named,
    *,
    raters: Sequence[str] = (),
    judge: str | Sequence[str] = (),
    scale: Scale | None = None,
    order: Sequence[str] = (),
    **options: Unpack[Options],
) -> Agreement:
    """Measure the agreement in a table of labels, or on those stored for a verdict or a run, and record it.

    `raters` keeps only those named. Each `judge` is held against each vote of the rest. `order` lists
    labels that are words, from lowest to highest.

    >>> import harness
    >>> _ = Path("votes.csv").write_text("id,first,second\\n1,pass,pass\\n2,fail,fail\\n3,pass,pass\\n")
    >>> harness.agree("votes.csv").raw.rate.value
    1.0
    """
    context = Context(options)
    named = [[names] if isinstance(names, str) else list(names) for names in (raters, judge)]
    path = Path(file := entry_or_run(file))
    if is_log(path) if path.is_file() else str(file).isalnum() and not path.exists():
        if scale or order:
            raise InputError("Stored labels have their own scale. Leave out --scale and --order.")
        return _on_stored(context, verdict_or_run(context, file), named[0], named[1])
    rows = read_labels(file, context.table, [*named[0], *named[1]] if raters else ())
    known = list(dict.fromkeys(row.rater for row in rows))
    chosen, judged = _named(named[0], known) or known, _named(named[1], known)
    kept = {*chosen, *judged}
    rows = [_plain_tie(row) for row in rows if row.rater in kept]
    labels: dict[Key, dict[str, str]] = defaultdict(dict)
    for row in rows:
        labels[row.id, row.system][row.rater] = row.label
    if not any(len(given) > 1 for given in labels.values()) or kept <= set(judged):
        raise InputError(
            f"{file}: no item has labels from two raters. Give a rater column, or one column for each rater."
        )
    ratings = Ratings(labels, *_scale(rows, scale, order))
    result = agreement(table_name(file), ratings, judged, context.rule.level)
    return record(context, "agreement", f"agreement of {len(kept)} raters in {result.source}", result)


def _on_stored(
    context: Context, subject: Entry | Run, raters: Sequence[str], judges: Sequence[str]
) -> Agreement:
    if isinstance(subject, Entry):
        pair = recorded_runs(context.logs, subject, as_recorded=False)
        runs, given, source = list(pair.both), pair.given_labels, subject.summary
    else:
        runs, given, source = [subject], (), f"{subject.name} on {subject.header.task.name}"
    found = LabelFinder(context.logs, runs, given).find()
    labels = [*found.labels, *found.criteria]
    known = list(dict.fromkeys(label.rater for label in labels))
    judged = _named(judges, known)
    kept = {*(_named(raters, known) or known), *judged}
    result = stored_agreement(
        [label for label in labels if label.rater in kept],
        source,
        dict(zip((run.id for run in runs), distinct_names(runs), strict=True)),
        judged,
        context.rule.level,
    )
    if not (result.items or any(each.raw.total for each in result.judges)):
        browsed = f" Left out: {why}." if (why := result.notes.get("browsed")) else ""
        raise InputError(
            f"{source}: no item has labels from two raters.{browsed} Have another rater label in the queue, or on "
            f"a sheet: harness label {subject.id} --rater NAME"
        )
    command = None
    if result.conclusion == "unproven" and any(label.draw for label in labels):
        command = _second_opinion(Queue(context.logs, subject), subject.id, sorted(kept - set(judged)))
    place = "on_entry" if isinstance(subject, Entry) else "on_run"
    result = result.model_copy(update={place: subject.id, "command": command})
    return record(
        context, "agreement", f"agreement of {len(kept)} raters on {source}", result, [*runs, *found.files]
    )


def _second_opinion(queue: Queue, id: str, raters: Sequence[str]) -> str | None:
    """A sheet for the rater with the fewest labels, unless every rater has labelled every item."""
    rater = min(raters, key=lambda name: len(queue.labelled(name)))
    if len(queue.labelled(rater)) == queue.size:
        return None
    return shlex.join(["harness", "label", id, "--rater", rater, "--overlap", "100%"])


def _named(names: Sequence[str], known: Sequence[str]) -> list[str]:
    # The raters of a wide table are its column names, which ignore case.
    found = [name if name in known else name.lower() for name in names]
    for name in found:
        if name not in known:
            raise InputError(unknown("rater", name, known))
    return list(dict.fromkeys(found))


def _plain_tie(row: LabelRow) -> LabelRow:
    return replace(row, label=TIE) if row.label[:3].lower() == TIE and winner_of(row.label) else row


def _scale(
    rows: Sequence[LabelRow], scale: Scale | None, order: Sequence[str]
) -> tuple[Scale, dict[str, float] | None]:
    """The scale, and each label's place on it."""
    if scale not in (None, *get_args(Scale)):
        raise InputError(unknown("scale", str(scale), get_args(Scale)))
    first = {row.label: row for row in reversed(rows)}
    words = [row for row in rows if first[row.label] is row and not NUMBER.fullmatch(row.label)]
    if order:
        ranks = _ranks(list(first.values())[::-1], order)
        return scale or "ordinal", None if scale == "nominal" else ranks
    # One stray word must not turn a column of grades into categories unnoticed.
    if words and (scale in ("ordinal", "interval") or (scale is None and len(first) - len(words) > 2)):
        raise InputError(
            f"{words[0].place}: {quote(words[0].label)} is not a number. Leave a missing label empty, "
            "rank words with --order, or give --scale nominal."
        )
    if scale == "nominal" or words or (scale is None and len(first) <= 2):
        if len(first) > MOST_LABELS:
            raise InputError(
                f"There are {len(first)} distinct labels, and at most {MOST_LABELS} can be categories. "
                "If a column holds remarks, name the real raters with --rater."
            )
        return "nominal", None
    points = {label: to_number(label, row.place, "a number") for label, row in first.items()}
    return scale or ("ordinal" if len(points) <= MOST_LABELS else "interval"), points


def _ranks(rows: Sequence[LabelRow], order: Sequence[str]) -> dict[str, float]:
    ranks = {label.strip().casefold(): float(rank) for rank, label in enumerate(order)}
    if len(ranks) < len(order):
        raise InputError("--order names a label twice. List each once, from lowest to highest.")
    for row in rows:
        if row.label.casefold() not in ranks:
            raise InputError(
                f"{row.place}: {quote(row.label)} is not on offer. Use one of: {', '.join(order)}."
            )
    return {row.label: ranks[row.label.casefold()] for row in rows}
