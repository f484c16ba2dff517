"""Telling other tools' results and production traces from plain tables by their content, and reading them."""

import json
from pathlib import Path
from typing import Any

from harness.bridges import (  # noqa: F401 (each registers its importer)
    alpaca_eval,
    cruxeval,
    inspect_log,
    judgebench,
    lm_eval,
    openai_chats,
    otel,
    promptfoo,
)
from harness.bridges.peer import IMPORTERS, Imported, reading
from harness.bridges.traces import TRACE_IMPORTERS, Traces, documents
from harness.errors import InputError
from harness.store.tables import TableOptions
from harness.store.tables.columns import canonical
from harness.store.tables.results import JUDGE
from harness.store.text import read_bytes, read_text

_TRACE_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log", ".txt", ".out")


def split_choice(name: str | Path) -> tuple[Path, str]:
    """`FILE#name` as its two parts. A file whose own name holds a `#` stays whole."""
    text = str(name)
    cuts = [len(text), *(index for index in reversed(range(1, len(text))) if text[index] == "#")]
    cut = next((cut for cut in cuts if Path(text[:cut]).exists()), len(text))
    return Path(text[:cut]), text[cut + 1 :]


def read_peer(path: Path) -> Imported | None:
    """What another tool wrote; None if this is no file or folder of theirs."""
    document = _peek(path)
    for tool, read in IMPORTERS.items():
        with reading(str(path), f"as {tool} writes it"):
            if (found := read(path, document)) is not None:
                return found
    return None


def _peek(path: Path) -> Any:
    """A JSON file's document or a JSONL file's first row. What is wrong with one is the table reader's to say."""
    suffix = _suffix(path)
    if suffix not in (".json", ".jsonl") or not path.is_file():
        return None
    data = read_bytes(path)
    try:
        return json.loads(data if suffix == ".json" else data.lstrip().partition(b"\n")[0])
    except (ValueError, RecursionError):
        return None


def read_traces(path: Path, options: TableOptions) -> Traces | None:
    """Production traces; None if the file holds none, or if `--column` makes it a table of scores."""
    if (
        _suffix(path) not in _TRACE_SUFFIXES
        or not path.is_file()
        or options.columns.keys() & {"score", "judge"}
    ):
        return None
    try:
        text = read_text(path, options.encoding)
        _, head = next(documents(path, text), ("", None))
    except InputError:  # What is wrong with it is the table reader's to say.
        return None
    if not isinstance(head, dict) or _is_scores({*map(canonical, head), *options.columns}):
        return None
    return next(filter(None, (read(head, documents(path, text)) for read in TRACE_IMPORTERS.values())), None)


def _is_scores(columns: set[str]) -> bool:
    return bool(columns & {"id", "task_id", "custom_id"}) and (
        "score" in columns or any(map(JUDGE.fullmatch, columns))
    )


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
