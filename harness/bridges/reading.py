"""Telling other tools' results from plain tables by their content, and reading them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.bridges import alpaca_eval, inspect_log, judgebench, lm_eval, promptfoo  # noqa: F401 (each registers its importer)
from harness.bridges.peer import IMPORTERS, Imported
from harness.errors import InputError
from harness.plugins import explain
from harness.store.text import read_bytes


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
        with _reading(path, tool):
            if (found := read(path, document)) is not None:
                return found
    return None


def _peek(path: Path) -> Any:
    """A JSON file's document or a JSONL file's first row. What is wrong with one is the table reader's to say."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in (".json", ".jsonl") or not path.is_file():
        return None
    data = read_bytes(path)
    try:
        return json.loads(data if suffix == ".json" else data.lstrip().partition(b"\n")[0])
    except (ValueError, RecursionError):
        return None


@contextmanager
def _reading(path: Path, tool: str) -> Iterator[None]:
    """None of these formats has a fixed schema, so a surprise anywhere in one is reported alike."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else str(error)
        problem = f"{problem} is missing" if isinstance(error, KeyError) else problem
        raise InputError(
            f"{path}: not as {tool} writes it ({problem[:120]}). Give the file as that tool saved it."
        ) from None
