"""Items' metadata as groups of items: categories as they are, numbers in quartiles, lists by each member."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from harness.analysis.diagnose.observations import items_of
from harness.errors import InputError, unknown
from harness.stats.inputs import Codes, Floats
from harness.store.runs import Run

EMPTY = "(empty)"
MOST_VALUES = 200
_MOST_UNBINNED = 10
_ID_NAME = re.compile(r"(.*[_. -])?(id|uuid|idx|index)|row|unnamed: \d+|", re.IGNORECASE)

Column = dict[str, Any]
"""A field's value by item id, for the items that have one."""


@dataclass(frozen=True)
class Field:
    name: str
    groups: dict[str, Codes]
    """The positions of the items with each value."""
    numbers: Floats | None = None
    """Each item's number, where the groups are bins."""


_READ: WeakKeyDictionary[Run, tuple[int, dict[str, Column]]] = WeakKeyDictionary()
"""By run, its number of items and their columns. A page asks for them both for its slices and for its list."""


def columns_of(run: Run) -> dict[str, Column]:
    if run not in _READ or _READ[run][0] != len(run.items):
        columns: dict[str, Column] = defaultdict(dict)
        for id, item in items_of(run).items():
            for name, value in _leaves(item.metadata):
                columns[name][id] = value
        _READ[run] = len(run.items), columns
    return dict(_READ[run][1])


def _leaves(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in metadata.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif (kept := value.strip() if isinstance(value, str) else value) not in (None, "", []):
            yield prefix + key, kept


def find_field(name: str, known: Mapping[str, object]) -> str:
    """A field's own spelling, since tables keep their column names in lower case."""
    for spelling in (name, name.strip().lower()):
        if spelling in known:
            return spelling
    raise InputError(unknown("field", name, known) + " The items have no metadata." * (not known))


def label(value: Any) -> str:
    """The same text for a value, whether it came from CSV or from JSON."""
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return text.lower() if text in ("True", "False", "TRUE", "FALSE") else text


def merged_columns(runs: Sequence[Run]) -> tuple[dict[str, Column], set[str]]:
    """The fields that any of the runs holds, and the names of those on which the runs differ."""
    columns: dict[str, Column] = {}
    disputed = set()
    for run in runs:
        for name, column in columns_of(run).items():
            known = columns.setdefault(name, {})
            if any(known[id] != v and differ(known[id], v) for id, v in column.items() if id in known):
                disputed.add(name)
            columns[name] = column | known
    return columns, disputed


def fields_of(
    runs: Sequence[Run], ids: Sequence[str], by: Sequence[str] = ()
) -> tuple[list[Field], dict[str, str]]:
    """The fields to slice by, and why the others were left out. One that `by` names is never left out."""
    return fields_among(*merged_columns(runs), ids, by)


def fields_among(
    columns: Mapping[str, Column], disputed: Set[str], ids: Sequence[str], by: Sequence[str] = ()
) -> tuple[list[Field], dict[str, str]]:
    fields, skipped = [], {}
    for name in dict.fromkeys(find_field(name, columns) for name in by) or columns:
        values = [columns[name].get(id) for id in ids]
        groups = _categories(values)
        numbers = _numbers(groups, len(ids)) if len(groups.keys() - {EMPTY}) > _MOST_UNBINNED else None
        if not by and (why := _unfit(name, groups, numbers, name in disputed)):
            skipped[name] = why
        elif numbers is None or any(isinstance(value, list) for value in values):
            ordered = sorted(groups, key=lambda text: (text == EMPTY, _number(text) or 0, text))
            fields.append(Field(name, {text: np.array(groups[text]) for text in ordered}))
        else:
            fields.append(Field(name, _bins(numbers), numbers))
    return fields, skipped


def field_in(condition: str, columns: Mapping[str, Column]) -> tuple[str, str]:
    """The two halves of FIELD=VALUE, either of which may hold another =."""
    splits = [(condition[: sign.start()], condition[sign.end() :]) for sign in re.finditer("=", condition)]
    if not splits:
        raise InputError(f'"{condition}" is not of the form FIELD=VALUE, as in topic=algebra.')
    name, value = next((split for split in splits if split[0] in columns), splits[0])
    return find_field(name, columns), value


def slice_of(columns: Mapping[str, Column], ids: Sequence[str], name: str, value: str) -> list[int]:
    """The positions of the items that have a value, which may be a range of numbers, as in "3 to 7"."""
    if value in (groups := fields_among(columns, set(), ids, [name])[0][0].groups):
        return list(map(int, groups[value]))
    ends = [_number(end) for end in value.split(" to ")]

    def is_meant(text: str) -> bool:
        if ends[0] is None or ends[-1] is None or (number := _number(text)) is None:
            return text.casefold() == value.strip().casefold()
        return ends[0] <= float(f"{number:.12g}") <= ends[-1]

    categories = _categories([columns[name].get(id) for id in ids])
    return [position for text, positions in categories.items() if is_meant(text) for position in positions]


def differ(first: Any, second: Any) -> bool:
    texts = label(first), label(second)
    return texts[0] != texts[1] and (_number(texts[0]) is None or _number(texts[0]) != _number(texts[1]))


def _categories(values: Sequence[Any]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for position, value in enumerate(values):
        if isinstance(value, list):
            for text in set(map(label, value)):
                groups[text].append(position)
        else:
            groups[EMPTY if value is None else label(value)].append(position)
    return groups


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _numbers(groups: Mapping[str, list[int]], size: int) -> Floats | None:
    numbers = [math.nan] * size
    for text, positions in groups.items():
        if text.lower() in (EMPTY, "nan", "na", "n/a", "null", "none"):
            continue
        if (number := _number(text)) is None:
            return None
        for position in positions:
            numbers[position] = number
    return np.array(numbers)


def _unfit(name: str, groups: Mapping[str, list[int]], numbers: Floats | None, disputed: bool) -> str | None:
    sizes = [len(positions) for text, positions in groups.items() if text != EMPTY]
    if disputed:
        return "differs between the runs, so it describes replies and not items"
    if len(groups) < 2:
        return "has one value"
    if numbers is None:
        if 2 * len(sizes) > sum(sizes):
            return "looks like an id or free text"
        return f"has over {MOST_VALUES} values" if len(sizes) > MOST_VALUES else None
    counts_rows = max(sizes) == 1 and bool((np.diff(np.sort(numbers)) == 1).all())
    return "looks like an id" if counts_rows or _ID_NAME.fullmatch(name) else None


def _bins(numbers: Floats) -> dict[str, Codes]:
    known = numbers[~np.isnan(numbers)]
    cuts = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="lower"))
    if cuts[0] == known.max():
        cuts = np.unique(known)[-2:-1]
    groups = {}
    for low, high in pairwise([-math.inf, *cuts, math.inf]):
        if len(inside := np.flatnonzero((numbers > low) & (numbers <= high))):
            ends = (f"{end:.12g}" for end in (numbers[inside].min(), numbers[inside].max()))
            groups[" to ".join(dict.fromkeys(ends))] = inside
    return groups | ({EMPTY: np.flatnonzero(np.isnan(numbers))} if len(known) < len(numbers) else {})
