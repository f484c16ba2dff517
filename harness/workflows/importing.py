"""Recorded results become logs like any other, so that every verdict has its evidence in one place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.records import (
    Item,
    Judgment,
    Label,
    Order,
    Prompt,
    Record,
    RunHeader,
    Sample,
    Score,
    Source,
    Winner,
)
from harness.store.runs import Run
from harness.store.tables import PairRow, ScoreRow, is_table, read_pairs, read_scores, table_name
from harness.tasks.items import distinct_ids
from harness.workflows.context import Context
from harness.workflows.given_labels import keep_labels
from harness.workflows.opening import content_hash, open_judging, open_run
from harness.workflows.verdicts import Match

_WINNERS: dict[str, Winner] = {"a": "baseline", "b": "candidate", "tie": "tie"}
_SHARES = {"a": 0.0, "tie": 0.5, "b": 1.0}


def resolve_run(context: Context, name: str | Path) -> Run:
    """A run by its id or log, or a table of scores, imported."""
    if is_table(name) and not _is_log(Path(name)):
        return import_scores(context, name)
    return context.logs.find_run(name)


def _is_log(path: Path) -> bool:
    if path.suffix != ".jsonl" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(10) == b'{"format":'


def import_records(
    context: Context,
    task: str,
    system: Source,
    records: Sequence[Record],
    notes: Sequence[str] = (),
) -> Run:
    """A run from finished records. Scores that all lie from 0 to 1 are taken to be bounded so."""
    scores = [record.value for record in records if isinstance(record, Score) and record.value is not None]
    header = RunHeader(
        id="",
        task=Source(name=task),
        system=system.model_copy(
            update={"definition": system.definition | {"content": content_hash(records)}}
        ),
        samples=None,
        bounds=(0, 1) if all(0 <= score <= 1 for score in scores) else None,
        notes=list(notes),
    )
    return open_run(context.logs, header, records)


def import_scores(context: Context, path: str | Path) -> Run:
    records = list(_score_records(read_scores(path, context.table)))
    return import_records(context, "imported scores", Source(name=table_name(path)), records)


def _score_records(rows: Sequence[ScoreRow]) -> Iterator[Record]:
    first: dict[str, ScoreRow] = {}
    seen: Counter[str] = Counter()
    for row in rows:
        if first.setdefault(row.id, row) is row:
            yield Prompt(
                item=Item(id=row.id, input=row.input or "", cluster=row.cluster, metadata=row.metadata)
            )
        elif row.cluster != first[row.id].cluster:
            raise InputError(
                f'{row.place}: id "{row.id}" is in another cluster on {first[row.id].place}. Give it one.'
            )
        index = seen[row.id]
        seen[row.id] += 1
        if row.score is None:
            yield Sample(
                item=row.id, sample=index, status="error", error="No score was recorded.", output=row.output
            )
        else:
            yield Sample(item=row.id, sample=index, output=row.output)
            yield Score(item=row.id, sample=index, value=row.score)


def import_pairs(context: Context, path: str | Path) -> Match:
    """A table of pairs as two runs, with its recorded judgments and labels if it has any."""
    rows = read_pairs(path, context.table)
    items = [Item(id=r.id, input=r.input, target=r.target, cluster=r.cluster) for r in rows]
    ids = distinct_ids(items, lambda index: rows[index].place)
    rows = [replace(row, id=id) for row, id in zip(rows, ids, strict=True)]
    # The baseline holds nothing that is particular to one file, so that several files can share it.
    baseline = import_records(context, "imported pairs", Source(name="baseline"), list(_side(rows, "a")))
    candidate = import_records(
        context, "imported pairs", Source(name=table_name(path)), list(_side(rows, "b"))
    )
    judging = None
    if judgments := [judgment for row in rows for judgment in _recorded(row)]:
        judge = Source(name="recorded", definition={"content": content_hash(judgments)})
        judging = open_judging(context.logs, baseline, candidate, judge, judgments)
    labels = [Label(item=row.id, rater="human", value=_SHARES[row.human]) for row in rows if row.human]
    return Match(baseline, candidate, judging, [keep_labels(context, labels)] if labels else [])


def _side(rows: Sequence[PairRow], side: str) -> Iterator[Record]:
    for row in rows:
        metadata = row.metadata if side == "b" else {}
        item = Item(id=row.id, input=row.input, target=row.target, cluster=row.cluster, metadata=metadata)
        yield Prompt(item=item, kind="pairwise")
        yield Sample(item=row.id, output=row.output_b if side == "b" else row.output_a)


def _recorded(row: PairRow) -> Iterator[Judgment]:
    picks: dict[Order | None, str | None] = {}
    if row.recorded == "orders":
        picks = {"baseline_first": row.a_first, "candidate_first": row.b_first}
    elif row.recorded:
        chance = row.preference
        picks = {None: None if chance is None else "tie" if chance == 0.5 else "b" if chance > 0.5 else "a"}
    for order, pick in picks.items():
        if pick is None:
            yield Judgment(item=row.id, order=order, status="unreadable", error="No verdict was recorded.")
        else:
            yield Judgment(
                item=row.id, order=order, winner=_WINNERS[pick], value=None if order else row.preference
            )
