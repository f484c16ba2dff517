"""Opens a table by its name, whatever its format."""

import io
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from harness.errors import InputError, missing_extra
from harness.store.tables.columns import TableOptions
from harness.store.tables.delimited import read_delimited
from harness.store.tables.grid import RawTable, check_names
from harness.store.tables.objects import from_objects, numbered, read_json
from harness.store.tables.workbook import read_workbook
from harness.store.text import check_size, read_bytes, read_text

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet")
HUB = "hf:"

_OWN_LOG = re.compile(r'\{"format":\d+,"(id":"\w+","created|hash":"\w+","parents)":')


def _unzipped(path: str | Path) -> Path:
    file = Path(path)
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def is_table(path: str | Path) -> bool:
    """Whether the name is a table's. The file is not opened."""
    return str(path).startswith(HUB) or _unzipped(path).suffix.lower() in SUFFIXES


def is_grid(path: str | Path) -> bool:
    """Whether it is a spreadsheet's kind of table, whose cells are all read as text."""
    return _unzipped(path).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")


def table_name(path: str | Path) -> str:
    """The file's stem, or a dataset's name without its owner."""
    if str(path).startswith(HUB):
        return Path(str(path).removeprefix(HUB)).name.replace(":", "-")
    return _unzipped(path).stem


def open_source(path: str, options: TableOptions, known: Collection[str]) -> RawTable:
    if path.startswith(HUB):
        return _read_dataset(path)
    if not is_table(path):
        raise InputError(f"{path}: not a kind of table that can be read. Save it as {', '.join(SUFFIXES)}.")
    suffix = _unzipped(path).suffix.lower()
    if suffix == ".xlsx":
        return read_workbook(path, options, known)
    if suffix == ".parquet":
        return _read_parquet(path)
    text = _unfenced(read_text(path, options.encoding))
    if _OWN_LOG.match(text):
        raise InputError(f"{path} is a log, not a table. `harness export` writes a run as a table.")
    if is_grid(path):
        return read_delimited(path, text, known, "," if suffix == ".csv" else "\t", options.header)
    return read_json(path, text, known, lines=suffix != ".json")


def _unfenced(text: str) -> str:
    """Blank the Markdown fence around a table that was pasted from a chat. Lines keep their numbers."""
    opening = re.match(r"```\w*(?=[\r\n])", text)
    if opening and text.rstrip().endswith("\n```"):
        return text[opening.end() :].rstrip().removesuffix("```")
    return text


def _read_parquet(path: str) -> RawTable:
    try:
        import pyarrow.parquet  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ImportError:
        raise missing_extra(f"{path}: Parquet", "parquet") from None
    data = read_bytes(path)
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(path, sum(group.total_byte_size for group in groups))
        check_names(path, file.schema_arrow.names)
        batches, size = [], 0
        for batch in file.iter_batches(batch_size=256):
            size += batch.nbytes
            check_size(path, size)
            batches.append(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Write it again.") from None
    return from_objects(path, lambda: numbered(path, (row for batch in batches for row in batch.to_pylist())))


def _read_dataset(path: str) -> RawTable:
    from inspect_ai.dataset import Sample, hf_dataset

    name, _, rest = path.removeprefix(HUB).partition(":")
    # A split may be a slice, such as test[:100], whose colon separates nothing.
    configuration, split = rest.split(":", 1) if re.match(r"[^:\[]*:", rest) else ("", rest)
    rows: list[dict[str, Any]] = []

    def keep(row: dict[str, Any]) -> Sample:
        rows.append(row)
        return Sample(input="")

    try:
        # Inspect's own copy is keyed on the name alone, so it would hide a change to a local folder.
        hf_dataset(name, split=split or "test", name=configuration or None, sample_fields=keep, cached=False)
    except Exception as error:  # The loader's errors, from several libraries, share no narrower base.
        cause = " ".join(re.sub(r"\[/?bold\]", "", str(error)).split()).removeprefix("ERROR: ")
        remedy = "" if configuration else f" To name a configuration, write {HUB}{name}:CONFIGURATION:SPLIT"
        raise InputError(f"{path}: the dataset cannot be loaded. {cause}{remedy}") from None
    return from_objects(path, lambda: numbered(path, rows))
