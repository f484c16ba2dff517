"""The flags that would probably make a refused table readable."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import NUMBER, quote
from harness.store.tables.columns import ALIASES, as_flags, canonical
from harness.store.tables.paths import leaves, steps_of, structured

_LISTED = 20
_SIDE = r"(\w*(output|response|answer|reply|completion|conversation|text)_?{0}|{1})"
_LIKELY = {
    "id": r"\w*_id|uid|idx|index|key|name",
    "input": r"\w*(question|prompt|query|input|instruction|problem)(_text)?|stem|messages|turns|text|sentence",
    "target": r"(?!incorrect|wrong)\w*answers?|answer_(number|value|text|idx|index)|gold\w*|label|correct|\w*decision"
    r"|solution|expected|ideal|target_\w+|output|response|completion|aliases|spans",
    "output": r"\w*(output|response|reply|completion|generation|prediction|answer)s?|content|text",
    "score": r"(\w+_)?(score|correct|acc|accuracy|reward|rating|grade|pass|passed|success|result|match|mean)",
    "output_a": _SIDE.format("(a|0|1)", "baseline|chosen|old|a"),
    "output_b": _SIDE.format("(b|1|2)", "candidate|rejected|new|b"),
    "human": r"label|winner|gold|choice|preferred|chosen",
    "label": r"winner|grade|rating|score|verdict|vote|annotation",
    "rater": r"annotator\w*|judge|worker\w*|reviewer|user",
    "winner": r"\w*(winner|label|human|verdict|preference|vote)",
}
_WORKED = ("long_answer", "solution", "output", "response", "completion")
"""Targets only where no column holds a shorter answer."""


def likely(ours: str, record: Mapping[str, Any], taken: Collection[str] = ()) -> str | None:
    """The path whose name suits one of our columns best. Else the longest text is the input, and that the id."""
    found = {path: value for path, value in leaves(record) if path not in taken}
    for path in sorted(found, key=lambda path: (path.count("."), ours == "target" and path in _WORKED)):
        if re.fullmatch(_LIKELY.get(ours, ""), canonical(steps_of(path)[-1])) and _suits(ours, found[path]):
            return _as_text(ours, path, found[path])
    if ours == "id":
        return next((name for name in ("input", *ALIASES["input"]) if name in record), None)
    texts = [path for path, value in found.items() if isinstance(value, str) and " " in value]
    return max(texts, key=lambda path: len(found[path])) if ours == "input" and texts else None


def _suits(ours: str, value: Any) -> bool:
    return ours != "score" or (not isinstance(value, list) and len(str(value)) < 25)


def _as_text(ours: str, path: str, value: Any) -> str:
    """A list of texts is several targets, but of any other column only one can be meant."""
    is_list = isinstance(value, list) and value and not isinstance(value[0], dict)
    return f"{path}.0" if is_list and ours != "target" else path


def missing(
    path: str,
    absent: Sequence[str],
    names: Sequence[str],
    record: Mapping[str, Any],
    found: Mapping[str, str],
) -> InputError:
    """The error for columns that the table must have. `found` are those of ours that it has."""
    guessed: dict[str, str] = {}
    for ours in absent:
        if guess := likely(ours, record, [*found.values(), *guessed.values()]):
            guessed[ours] = guess
    spellings = " or ".join(f'"{name}"' for name in (absent[0], *ALIASES.get(absent[0], ())))
    paths = list(dict.fromkeys([*names, *(each for each, _ in leaves(record) if each.count(".") < 3)]))
    listed = ", ".join(map(quote, paths[:_LISTED])) + (", ..." if len(paths) > _LISTED else "")
    file, has_only_replies = shlex.quote(path), "score" in absent and "output" in found
    return InputError(
        f"{path}: no {spellings} column. Its columns are {listed}. "
        f"Name one so in the header, or use --column {absent[0]}=NAME."
        + f" To grade its replies, use `harness run {file} -m replay:{file}`." * has_only_replies
        + (f" Perhaps: {as_flags(guessed)}" if guessed else "")
    )


def flags_into(ours: str, column: str, value: Any) -> str:
    """A sentence with the flags that pick a part of a cell, the likeliest first."""
    record = {column: structured(value)}
    paths = [
        likely(ours, record),
        *(_as_text(ours, *leaf) for leaf in leaves(record) if _suits(ours, leaf[1])),
    ]
    if ours == "score":
        paths = [path for path in paths if path and path.endswith(".mean")] or paths
    flags = [as_flags({ours: path}) for path in dict.fromkeys(paths) if path and path != column]
    return f" To take a part of it, add one of: {'  '.join(flags[:6])}" if flags else ""


def header_flag(cells: Sequence[str], required: Sequence[str]) -> str:
    """The likeliest --header for a file whose first row is these cells."""
    names = list(required)
    if (
        "id" not in names
        and len(cells) > len(names)
        and (names == ["output"] or (" " not in cells[0].strip() and " " in cells[1]))
    ):
        names.insert(0, "id")
    spare = len(cells) - len(names)
    if list(required) == ["input"] and spare:
        is_choice = 3 < spare < 28 and (len(cells[-1].strip()) == 1 or NUMBER.fullmatch(cells[-1]))
        names += [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ"[: spare - 1 if is_choice else 0], "target"]
    names += [f"column{number + 1}" for number in range(len(names), len(cells))]
    return f"--header {shlex.quote(','.join(names[: len(cells)]))}"
