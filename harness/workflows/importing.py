"""Recorded results become logs like any other, so that every verdict has its evidence in one place."""

import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.analysis.pairs import RunPair
from harness.bridges.measures import choose_measures
from harness.bridges.peer import IMPORTERS, Annotations, PeerRun, choose, listing, only
from harness.bridges.reading import read_peer, read_traces, split_choice
from harness.bridges.traces import as_run
from harness.errors import InputError, unknown
from harness.records import (
    SHARES,
    Item,
    Judgment,
    Label,
    MemberJudgment,
    Order,
    Prompt,
    Record,
    RunHeader,
    Sample,
    Score,
    Source,
    winner_of,
)
from harness.store.jsonl import is_log
from harness.store.runs import Run
from harness.store.tables import PairRow, ScoreRow, is_table, read_pairs, read_scores, table_name
from harness.store.tables.columns import TableOptions, canonical
from harness.store.tables.rows import column_names
from harness.tasks.items import distinct_ids
from harness.workflows.context import Context
from harness.workflows.given_labels import keep_labels
from harness.workflows.opening import content_hash, open_import, open_judging

PAIRS_TASK = "imported pairs"

_SYSTEM_COLUMNS = ("system", "model", "model_id", "model_name")


def resolve_run(context: Context, name: str | Path) -> Run:
    """A run by its id or log, or else imported: scores, traces, or another tool's results, as `FILE#name`."""
    path, wanted = split_choice(name)
    found = _read_peer(context, path, wanted)
    if isinstance(found, Annotations):
        if wanted not in (found.baseline, found.candidate):
            raise InputError(
                f"{path} holds a judge's picks between two systems. Use `harness compare --pairs "
                f"{shlex.quote(str(path))}`, with --pairs before each such file, "
                f"or choose one by adding to its path: {listing([found.baseline, found.candidate])}"
            )
        match = _import_annotations(context, found)
        return match.baseline if wanted == found.baseline else match.candidate
    if found:
        runs = choose_measures(path, found, wanted, context.rule.conditioned)
        return import_peer(context, only(path, runs))
    return _own_runs(context, path if wanted else name, wanted, only_one=True)[0]


def resolve_all(context: Context, name: str | Path) -> list[Run] | RunPair:
    """Every run that a source holds, or the match if it is a file of judged pairs."""
    path, wanted = split_choice(name)
    found = _read_peer(context, path, wanted)
    if isinstance(found, Annotations):
        return [resolve_run(context, name)] if wanted else _import_annotations(context, found)
    if not found:
        return _own_runs(context, path if wanted else name, wanted, only_one=False)
    runs = choose_measures(path, found, wanted)
    if len(runs) == 1 and not wanted:
        # A run for each grader is promised, so those after the primary are also runs of their own.
        alone = [run for run in choose(path, found, "").values() if run.joins_unasked and not run.is_ours]
        return [import_peer(context, run) for run in (*runs.values(), *alone[1:])]
    if len(runs) > 1:
        suffixes = listing(runs)
        logging.getLogger("harness").warning(
            "%s holds %d runs. To name one, add: %s", path, len(runs), suffixes
        )
    return [import_peer(context, run) for run in runs.values()]


def _read_peer(context: Context, path: Path, wanted: str) -> list[PeerRun] | Annotations | None:
    is_foreign = bool(path.name) and not is_log(path)
    found = read_peer(path) if is_foreign else None
    if is_foreign and not (found or wanted) and (traces := read_traces(path, context.table)):
        return [as_run(path, traces)]
    if wanted and not found and (is_log(path) or not is_table(path)):
        raise InputError(f'{path} holds nothing to choose from. Leave out "#{wanted}".')
    return found


def _own_runs(context: Context, name: str | Path, wanted: str, *, only_one: bool) -> list[Run]:
    if is_table(name) and not is_log(Path(name)):
        rows = read_scores(name, context.table)
        systems = _by_system(context, rows)
        if wanted and not systems:
            raise InputError(f'{name} holds nothing to choose from. Leave out "#{wanted}".')
        if wanted and wanted not in systems:
            raise InputError(f"{name}: {unknown('system', wanted, systems)}")
        if systems and only_one and not wanted:
            raise InputError(
                f"{name} holds the scores of {len(systems)} systems. Choose one by adding to its path: "
                f"{listing(systems)}  Or read them as samples of one with --column system="
            )
        chosen = {wanted: systems[wanted]} if wanted else systems or {table_name(name): rows}
        return [_import_scores(context, system, own) for system, own in chosen.items()]
    if Path(name).is_dir() and not context.logs.run_path(str(name)).is_file():
        raise InputError(f"{name} is a folder with no lm-evaluation-harness samples. Give a file in it.")
    if Path(name).is_file() and not is_log(Path(name)):
        raise InputError(
            f"{name} is not a run's log, a table of scores, production traces, or the JSON results of "
            f"{', '.join(IMPORTERS)}. Give one of those."
        )
    return [context.logs.find_run(name)]


def _by_system(context: Context, rows: Sequence[ScoreRow]) -> dict[str, list[ScoreRow]]:
    """Each system's rows, if a column tells several apart that answered the same items. Otherwise nothing."""
    mapped = context.table.columns.get("system")
    spellings = _SYSTEM_COLUMNS if mapped is None else [canonical(mapped)]
    for column in (name for name in rows[0].metadata if canonical(name) in spellings):
        systems: dict[str, list[ScoreRow]] = {}
        for row in rows:
            systems.setdefault(str(row.metadata.get(column)), []).append(row)
        if sum(len({row.id for row in own}) for own in systems.values()) > len({row.id for row in rows}):
            return systems
    return {}


def import_peer(context: Context, run: PeerRun) -> Run:
    return import_records(context, run.task, run.system, run.records, run.notes, **run.header)


def import_records(
    context: Context,
    task: str,
    system: Source,
    records: Iterable[Record],
    notes: Sequence[str] = (),
    **fields: Any,
) -> Run:
    """A run from finished records. Scores that all lie from 0 to 1 are taken to be bounded so.

    `records` are gone through twice. `fields` are further fields of its header.
    """
    is_recorded = (judge := fields.get("judge")) and Source.model_validate(judge).is_recorded
    is_bounded = True

    def watched(record: Record) -> Record:
        nonlocal is_bounded
        grades: list[Score | Judgment | MemberJudgment] = [record] if isinstance(record, Score) else []
        if is_recorded and isinstance(record, Judgment):
            grades += [record, *(record.members or {}).values()]
        is_bounded &= all(0 <= grade.value <= 1 for grade in grades if grade.value is not None)
        return record

    content = content_hash(map(watched, records))
    header = RunHeader(
        id="",
        task=Source(name=task),
        system=system.model_copy(update={"definition": system.definition | {"content": content}}),
        samples=None,
        bounds=(0, 1) if is_bounded else None,
        notes=list(notes),
    )
    return open_import(context.logs, RunHeader.model_validate(dict(header) | fields), records)


def _import_scores(context: Context, system: str, rows: Sequence[ScoreRow]) -> Run:
    judge = recorded_judge(list(rows[0].judges)) if rows[0].judges else None
    run = import_records(context, "imported scores", Source(name=system), _ScoreRecords(rows), judge=judge)
    context.human_grades[run.id] = [row for row in rows if row.human]
    return run


def recorded_judge(columns: Sequence[str]) -> Source:
    """The judge whose grades a column holds, or the jury of several."""
    if len(columns) == 1:
        return Source(name=columns[0], definition={"recorded": True})
    members = [recorded_judge([column]).model_dump() for column in columns]
    return Source(name="jury:" + "+".join(columns), definition={"recorded": True, "members": members})


@dataclass(frozen=True)
class _ScoreRecords:
    """Made anew for each pass, since they take several times the memory of their rows."""

    rows: Sequence[ScoreRow]

    def __iter__(self) -> Iterator[Record]:
        return _score_records(self.rows)


def _score_records(rows: Sequence[ScoreRow]) -> Iterator[Record]:
    first: dict[str, ScoreRow] = {}
    seen: Counter[str] = Counter()
    for row in rows:
        if first.setdefault(row.id, row) is row:
            yield Prompt(
                item=Item(id=row.id, input=row.input or "", cluster=row.cluster, metadata=row.metadata),
                kind="rubric" if row.judges else "rule",
            )
        elif row.cluster != first[row.id].cluster:
            raise InputError(
                f'{row.place}: id "{row.id}" is in another cluster on {first[row.id].place}. Give it one.'
            )
        index = seen[row.id]
        seen[row.id] += 1
        if row.judges:
            yield Sample(item=row.id, sample=index, output=row.output)
            yield _recorded_grade(row, index)
        elif row.score is None:
            yield Sample(
                item=row.id, sample=index, status="error", error="No score was recorded.", output=row.output
            )
        else:
            yield Sample(item=row.id, sample=index, output=row.output)
            yield Score(item=row.id, sample=index, value=row.score)


def _recorded_grade(row: ScoreRow, index: int) -> Judgment:
    members = {
        name: MemberJudgment(status="unreadable" if grade is None else "ok", value=grade)
        for name, grade in row.judges.items()
    }
    judgment = Judgment(
        item=row.id, sample=index, value=row.score, members=members if len(members) > 1 else None
    )
    if row.score is not None:
        return judgment
    lacking = ", ".join(name for name, grade in row.judges.items() if grade is None)
    return judgment.model_copy(
        update={"status": "unreadable", "error": f"No grade was recorded in {lacking}."}
    )


def import_pairs(context: Context, path: str | Path, *, among_others: bool = False) -> RunPair:
    """A table of pairs, or AlpacaEval's annotations, as two runs with any recorded judgments and labels."""
    found = read_peer(Path(path))
    if isinstance(found, Annotations):
        return _import_annotations(context, found)
    if found:
        raise InputError(f"{path} holds scores, not pairs. Use `harness compare BASELINE CANDIDATE`.")
    rows = read_pairs(path, context.table)
    # One mapping serves all the tables of a command, so it cannot tell their candidates apart.
    names = None if among_others else _names_in_paths(path, context.table)
    return _import_rows(
        context, rows, PAIRS_TASK, names or ("baseline", table_name(path)), Source(name="recorded")
    )


def _names_in_paths(path: str | Path, options: TableOptions) -> tuple[str, str] | None:
    """Answers that are nested at `old.text` and `new.text` are those of the systems old and new."""
    mapped = {canonical(ours): theirs for ours, theirs in options.columns.items()}
    (first, _, last), (second, _, other) = (
        mapped.get(ours, "").rpartition(".") for ours in ("output_a", "output_b")
    )
    if not (first and second and last == other and first != second):
        return None
    columns = map(canonical, column_names(path, replace(options, columns={})))
    return None if canonical(mapped["output_a"]) in columns else (first, second)


def _import_annotations(context: Context, found: Annotations) -> RunPair:
    names = found.baseline, found.candidate
    return _import_rows(context, found.rows, found.task, names, Source(name=found.judge))


def _import_rows(
    context: Context, rows: Sequence[PairRow], task: str, names: tuple[str, str], judge: Source
) -> RunPair:
    items = [Item(id=r.id, input=r.input, target=r.target, cluster=r.cluster) for r in rows]
    ids = distinct_ids(items, lambda index: rows[index].place)
    rows = [replace(row, id=id) for row, id in zip(rows, ids, strict=True)]
    # The baseline holds nothing that is particular to one file, so that several files can share it.
    baseline = import_records(context, task, Source(name=names[0]), list(_side(rows, "a")))
    candidate = import_records(context, task, Source(name=names[1]), list(_side(rows, "b")))
    judging = None
    if judgments := [judgment for row in rows for judgment in _recorded(row)]:
        # A recorded judge is known by its picks, whether or not its text was kept.
        picks = (judgment.model_copy(update={"text": ""}) for judgment in judgments)
        judge = judge.model_copy(update={"definition": {"content": content_hash(picks)}})
        judging = open_judging(context, (baseline, candidate), judge, judgments)
    labels = [Label(item=row.id, rater="human", value=SHARES[row.human]) for row in rows if row.human]
    return RunPair(baseline, candidate, judging, [keep_labels(context, labels)] if labels else [])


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
        picks = {None: None if row.preference is None else winner_of(row.preference)}
    for (order, pick), text in zip(picks.items(), (*row.said, "", ""), strict=False):
        asked: dict[str, Any] = {"item": row.id, "order": order, "text": text}
        if pick is None:
            yield Judgment(**asked, status="unreadable", error="No verdict was recorded.")
        else:
            yield Judgment(**asked, winner=winner_of(SHARES[pick]), value=None if order else row.preference)
