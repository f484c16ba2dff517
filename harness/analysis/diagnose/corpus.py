"""A corpus as a stream of text, a fixed amount at a time however long its lines are.

Hidden files in a folder are passed over, and binary files are listed as not searched. The ledger keeps no hash of
the corpus.
"""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from harness.analysis.diagnose.overlap import NgramSearch
from harness.errors import InputError

CHUNK = 1 << 18
_JSON = (".json", ".jsonl", ".ndjson")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_LONGEST_ESCAPE = len(r"\u0000")


def corpus_files(paths: Sequence[str | Path]) -> list[Path]:
    """The files named, and those under the folders named, hidden ones aside."""
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path given to --corpus.")
        inside = (p for p in sorted(path.rglob("*")) if not _hidden(p.relative_to(path)) and p.is_file())
        files += inside if path.is_dir() else [path]
    return list(dict.fromkeys(files))


def _hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def scan(search: NgramSearch, files: Sequence[Path], encoding: str | None) -> list[str]:
    """Search each file. Returns those that are not text."""
    try:
        encoding = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise InputError(f'unknown encoding "{encoding}". Try utf-8, utf-16 or cp1252.') from None
    unread = []
    for path in files:
        chunks = _chunks(path, encoding)
        first = next(chunks, "")
        # Searching a Parquet or zstd file as text would find nothing, and pass for a search.
        if "\0" in first[:1024]:
            unread.append(str(path))
            continue
        text = chain([first], chunks)
        search.scan(
            str(path), _unescaped(text) if path.name.lower().removesuffix(".gz").endswith(_JSON) else text
        )
    if not search.words:
        raise InputError("The corpus holds no text. Give text or JSONL files, in UTF-8 or with --encoding.")
    return unread


def _chunks(path: Path, encoding: str) -> Iterator[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, errors="replace") as file:
            while chunk := file.read(CHUNK):
                yield chunk
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). Mend it, or leave it out of the corpus."
        ) from None


def _unescaped(chunks: Iterator[str]) -> Iterator[str]:
    """JSON with its escapes decoded. It is not parsed, since one record may be larger than memory."""
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        slash = text.rfind("\\", -_LONGEST_ESCAPE)
        # Backslashes pair off, so only the last of an odd number opens an escape, which may be unfinished.
        opens = (slash + 1 - len(text[: slash + 1].rstrip("\\"))) % 2
        cut = slash if opens else len(text)
        yield _decode(text[:cut])
        rest = text[cut:]
    yield _decode(rest)


def _decode(text: str) -> str:
    return _ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), text)
