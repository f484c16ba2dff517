"""An item's target, in the forms that files give it."""

import re
from collections.abc import Iterable
from typing import Any

from harness.errors import InputError
from harness.shapes import are_calls, target_text
from harness.store.tables.cells import NUMBER, as_shown, plain, quote
from harness.store.tables.hints import flags_into
from harness.store.tables.paths import Several, follow, structured
from harness.store.tables.rows import Row

THOUSANDS = re.compile(r"[+\-−]?[1-9][0-9]{0,2}(?:[.,][0-9]{3}|(?:[. \xa0\u202f][0-9]{3})+,[0-9]+)")
"""A number whose value depends on which mark is the decimal one."""

_UNSURE = re.compile(r"[+\-−]?[1-9][0-9]{0,2},[0-9]{3}")
_BOX = re.compile(r"\\(?:boxed|fbox)(?:\s*\{|\s+([^\s$]+))")
_MOST_BOXES = 20
_SEPARATOR = re.compile(r"[\w.] ?([;|]) ?\w")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


_KINDS = frozenset({"type", "label", "tag", "category", "entity", "entity_type", "entity_group"})
"""A list of texts that each have a kind is the entities to be found, all of which make the answer."""


def read_target(row: Row) -> str | list[str] | None:
    value = row.value("target")
    if isinstance(value, Several):
        value = [cell for cell in value if (as_shown(cell) or "").strip()]
    if isinstance(value, str) and value.startswith("[{'") and are_calls(calls := structured(value)):
        value = calls
    if isinstance(value, list | dict) and not are_calls(value) and (inner := _spans(value)) is not None:
        value = inner
    if isinstance(value, list | dict):
        value = target_text(plain(value))
    if isinstance(value, list) and not any(isinstance(entry, list | dict) for entry in value):
        return _texts(value, row.place) or None
    if isinstance(value, list):
        raise InputError(
            f"{row.place}: the target is a nested list. Give it as text, an object, or a list of either."
            f"{flags_into('target', row.columns['target'], value)}"
        )
    text = as_shown(value) or ""
    # Several lines may be code, whose indentation matters.
    return text if "\n" in text.strip() else text.strip() or None


def _spans(value: Any) -> Any:
    """The right answers within an object that also says where they stand, or what else they are called."""
    if isinstance(value, list):
        are_spans = all(isinstance(entry, dict) and _KINDS.isdisjoint(entry) for entry in value)
        return follow(value, ["text"]) if are_spans else None
    if isinstance(value.get("aliases"), list) and ("value" in value or all("alias" in key for key in value)):
        return list(filter(None, [value.get("value"), *value["aliases"]]))
    return value["text"] if isinstance(value.get("text"), list) else None


def _texts(values: list[Any], place: str) -> list[str]:
    texts = [as_shown(value) or "" for value in values]
    if not all(map(str.strip, texts)):
        raise InputError(f"{place}: one of the targets is empty. Fill it in, or remove it.")
    return texts


def boxes(solution: str) -> list[str]:
    r"""What each \boxed{} of a worked solution holds, in order."""
    return [text for box in list(_BOX.finditer(solution))[-_MOST_BOXES:] if (text := _within(box))]


def _within(box: re.Match[str]) -> str | None:
    if box[1]:
        return box[1].rstrip(".,")
    depth = 1
    for brace in _BRACE.finditer(box.string, box.end()):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return box.string[box.end() : brace.start()].strip()
    return None


def list_mark(target: str) -> str | None:
    """How a text lists several answers, if it seems to: "" for a list as JSON or Python writes it, or ";" or "|"."""
    if isinstance(value := structured(target), list):
        return "" if value and all(isinstance(entry, str) for entry in value) else None
    found = None if "\n" in target else _SEPARATOR.search(target)
    return found[1] if found else None


def decimal_comma(targets: Iterable[str]) -> str | None:
    """A target such as 0,5, if there is one and every target is a number."""
    found = None
    for target in targets:
        if not NUMBER.fullmatch(target) and not THOUSANDS.fullmatch(target):
            return None
        if "," in target and not _UNSURE.fullmatch(target):
            found = found or target
    return found


def with_point(target: str, place: str, evidence: str) -> str:
    """A number that matches THOUSANDS, from a column that `evidence` shows to have decimal commas."""
    if "," not in target:
        raise InputError(
            f"{place}: beside {quote(evidence)}, the point in {quote(target)} could mark decimals or thousands. "
            f"Write {target.replace('.', ',')} or {target.replace('.', '')}."
        )
    return re.sub(r"[.\s]", "", target).replace(",", ".")
