"""lm-evaluation-harness: `samples_TASK_TIME.jsonl`, described by `results_TIME.json` beside it.

With `--output_path NAME.json`, that file is `NAME_TIME.json`.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.bridges.peer import Imported, PeerRun, as_question, as_text, disagreement, importer, number
from harness.errors import InputError
from harness.records import Item, Message, Prompt, Record, Sample, Score, Source
from harness.store.tables import table_name
from harness.store.text import read_bytes

Row = dict[str, Any]

_TIME = r"\d{4}-\d\d-\d\dT[\d.-]+"
_NAME = re.compile(rf"samples_(.+)_({_TIME})")
_ANSWER = re.compile(r"answers?(_?key)?|targets?|labels?|gold|solution", re.IGNORECASE)
_FIELDS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_NO_SAMPLES = "Run lm_eval again with --log_samples: a verdict needs each item's score."


def is_sample(row: Row) -> bool:
    return {"doc_id", "doc", "filtered_resps"} <= row.keys()


def is_results(document: Row) -> bool:
    return isinstance(document.get("results"), dict) and bool({"configs", "versions"} & document.keys())


def read_folder(folder: Path) -> list[PeerRun] | None:
    files = sorted(folder.rglob("samples_*.jsonl*"))
    if not files and (results := next(folder.rglob("results_*.json"), None)):
        return read_results(results)
    return [run for file in files for run in read_samples(file)] or None


def read_results(path: Path) -> list[PeerRun]:
    stamp = re.search(rf"{_TIME}$", table_name(path))
    time = stamp[0] if stamp else table_name(path).removeprefix("results_")
    files = sorted(file for file in path.parent.glob("samples_*.jsonl*") if _task_and_time(file)[1] == time)
    if not files:
        raise InputError(
            f"{path} holds only totals, and no samples_*_{time}.jsonl is beside it. {_NO_SAMPLES}"
        )
    return [run for file in files for run in read_samples(file)]


def _read_named(path: Path) -> list[PeerRun] | None:
    """Every run that was given this `--output_path`."""
    files = sorted(path.parent.glob("*.json"))
    named = [file for file in files if re.fullmatch(rf"{re.escape(path.stem)}_{_TIME}", file.stem)]
    return [
        run for file in named if is_results(json.loads(read_bytes(file))) for run in read_results(file)
    ] or None


def read_samples(path: Path) -> list[PeerRun]:
    """One run for each metric under each filter."""
    task, time = _task_and_time(path)
    beside = [
        path.with_name(f"results_{time}.json"),
        *sorted(path.parent.glob(f"*_{time}.json") if time else ()),
    ]
    documents = (json.loads(read_bytes(file)) for file in beside if file.is_file())
    header = next((each for each in documents if isinstance(each, dict) and "results" in each), {})
    stated = header.get("results", {}).get(task, {})
    named = list(dict.fromkeys(key.partition(",")[2] for key in stated if "," in key))
    filters = _by_filter(path, named)
    notes = [
        f"The header also has the filter {name}, but no row does." for name in named if name not in filters
    ]
    if not header:
        notes.append("No results file is beside the samples, so a higher score is taken to be better.")
    system = Source(name=header.get("model_name") or table_name(path), definition={"time": time})
    runs = []
    for name, rows in filters.items():
        for metric in _metrics(list(rows.values()), header.get("configs", {}).get(task, {})):
            records = [record for id, row in rows.items() for record in _records(id, row, metric)]
            found = _shortfall(header, task, len(rows))
            found += disagreement(metric, stated.get(f"{metric},{name}"), records)
            if header.get("higher_is_better", {}).get(task, {}).get(metric) is False:
                records = list(map(_negated, records))
                found.append(f"A lower {metric} is better, so its scores are negated.")
            keys = (system.name, time, task, metric, name)
            scorers = [Source(name=f"{metric},{name}")]
            measure = metric, f"{metric}.{name}"
            runs.append(
                PeerRun(task, system, records, found + notes, keys, {"scorers": scorers}, measure=measure)
            )
    if not runs:
        raise InputError(
            f"{path}: none of its metrics is a mean of one score for each item (BLEU, F1 and perplexity are not). "
            "Add such a metric to the task."
        )
    return runs


def _task_and_time(path: Path) -> tuple[str, str]:
    match = _NAME.fullmatch(table_name(path))
    return (match[1], match[2]) if match else ("lm-eval samples", "")


def _by_filter(path: Path, named: list[str]) -> dict[str, dict[str, Row]]:
    filters: dict[str, dict[str, Row]] = defaultdict(dict)
    seen: Counter[str] = Counter()
    for line, text in enumerate(read_bytes(path).split(b"\n"), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
            id = str(row["doc_id"])
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path}, line {line}: not a whole sample. Restore the file.") from None
        # Older rows name no filter: each item comes once for each, in the header's order.
        turn = seen[id]
        seen[id] += 1
        name = row.get("filter") or (named[turn] if turn < len(named) else f"filter-{turn + 1}")
        if filters[name].setdefault(id, row) is not row:
            raise InputError(f"{path}, line {line}: doc_id {id} appears twice under {name}. Keep one.")
    return filters


def _metrics(rows: list[Row], config: Row) -> list[str]:
    """Those that are a mean over items. Others hold the parts of a figure for the whole corpus."""
    pooled = {m["metric"] for m in config.get("metric_list") or [] if m.get("aggregation", "mean") != "mean"}
    names = dict.fromkeys(name for row in rows for name in row.get("metrics") or row if name not in _FIELDS)
    return [
        name
        for name in names
        if name not in {*pooled, "perplexity"} and any(number(row.get(name)) is not None for row in rows)
    ]


def _shortfall(header: Row, task: str, rows: int) -> list[str]:
    counted = header.get("n-samples", {}).get(task, {}).get("effective", rows)
    return [] if counted == rows else [f"The header counts {counted} items, but the file holds {rows}."]


def _records(id: str, row: Row, metric: str) -> Iterator[Record]:
    doc, target = row["doc"], row.get("target")
    question = as_question({key: value for key, value in doc.items() if not _ANSWER.fullmatch(key)} or doc)
    item = Item(id=id, input=question, target=None if target is None else as_text(target))
    prompt = _first(row.get("arguments"))
    yield Prompt(item=item, messages=[Message(role="user", content=as_text(prompt))] if prompt else None)
    replies = row.get("resps") or row["filtered_resps"]
    if _first(replies) is None:
        yield Sample(item=id, status="error", error="No reply was recorded.")
        return
    # Where the model only weighed given answers, a reply is a list of log-likelihoods and has no text.
    wrote = isinstance(replies[0][0] if row.get("resps") else replies[0], str)
    yield Sample(item=id, output=_first(replies) if wrote else None)
    if (value := number(row.get(metric))) is None:
        yield Score(item=id, status="error", error=f"No {metric} was recorded.")
    else:
        yield Score(item=id, value=value, extracted=as_text(_first(row["filtered_resps"])) if wrote else None)


def _first(nested: Any) -> Any:
    while isinstance(nested, list | dict):
        nested = next(iter(nested.values() if isinstance(nested, dict) else nested), None)
    return nested


def _negated(record: Record) -> Record:
    if isinstance(record, Score) and record.value:
        return record.model_copy(update={"value": -record.value})
    return record


@importer("lm-evaluation-harness")
def _import(path: Path, document: Any) -> Imported | None:
    if path.suffix == ".json" and not path.exists():
        return _read_named(path)
    if not isinstance(document, dict):
        return read_folder(path) if path.is_dir() else None
    if is_sample(document):
        return read_samples(path)
    return read_results(path) if is_results(document) else None
