"""A run as the columns and rows of a table, with one row for each sample."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.models.prices import Price, cost_of
from harness.records import PRIMARY, Item, Sample
from harness.store.runs import Run
from harness.store.summaries import status
from harness.store.tables.columns import NAMES, canonical

Table = tuple[list[str], Iterator[dict[str, Any]]]

_TAKEN = ("doubtful", "input_tokens", "output_tokens", "tokens", "seconds", "cost", "error")
_OF_ITEMS = ("choices", "turns")
_OF_SAMPLES = ("tool_calls", "context", "data")


def short_table(run: Run) -> Table:
    clustered = any(item.cluster for item in run.items.values())
    return ["id", "sample", "status", "output", "score"] + ["cluster"] * clustered, _rows(run)


def _rows(run: Run) -> Iterator[dict[str, Any]]:
    for id, item in run.items.items():
        for index in range(run.expected(item)):
            sample = item.sample(index)
            yield {
                "id": id,
                "sample": index,
                "status": status(item, index),
                "output": run.output(id, index),
                "score": sample.on(None).score if sample else None,
                "cluster": item.cluster,
            }


def full_table(run: Run, prices: Mapping[str, Price]) -> Table:
    """A measure or a key of the metadata is a column of that name, with a prefix if another column has it."""
    short, rows = short_table(run)
    keys: dict[str, None] = {}
    filled: set[str] = set()
    for item in (run.prompt(id).item for id in run.items):
        keys |= dict.fromkeys(item.metadata)
        filled.update(name for name in _OF_ITEMS if getattr(item, name))
    for sample in run.records(Sample):
        filled.update(name for name in _OF_SAMPLES if getattr(sample, name) is not None)
    extra = [name for name in (*_OF_ITEMS, *_OF_SAMPLES) if name in filled]
    used = {*NAMES, *_TAKEN, *extra, "question", "prompt", "completion"}
    measures = {
        free_name(name, "measure", used): key for name, key in run.measures.items() if name != PRIMARY
    }
    metadata = {free_name(key, "metadata", used): key for key in keys}

    def full(row: dict[str, Any]) -> dict[str, Any]:
        id, index = row["id"], row["sample"]
        item, sample, summary = run.prompt(id).item, run.sample(id, index), run.items[id].sample(index)
        row |= asked(item) | {column: item.metadata.get(key) for column, key in metadata.items()}
        if not (sample and summary):
            return row
        row |= {column: summary.on(key).score for column, key in measures.items()}
        failed = None if row["status"] == "ok" else run.grade(id, index) or sample
        row |= {"doubtful": bool(run.doubted(id, index)), "error": failed and failed.error}
        return row | _returned(sample) | {"cost": cost_of(sample, run.header.system, prices)}

    return [*short, "input", "target", *measures, *_TAKEN, *extra, *metadata], map(full, rows)


def free_name(name: str, prefix: str, used: set[str]) -> str:
    while canonical(name) in used or not name.strip():
        name = f"{prefix}_{name}"
    used.add(canonical(name))
    return name


def asked(item: Item) -> dict[str, Any]:
    """A chat is a list of messages, as a table of items takes it."""
    input = item.input if isinstance(item.input, str) else [message.to_chat() for message in item.input]
    return {"input": input} | item.model_dump(include={"target", *_OF_ITEMS})


def _returned(sample: Sample) -> dict[str, Any]:
    fields = sample.model_dump(include={"seconds", *_OF_SAMPLES})
    if usage := sample.usage:
        fields |= {
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "tokens": usage.input + usage.output,
        }
    return fields
