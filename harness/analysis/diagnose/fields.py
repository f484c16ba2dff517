"""Items' metadata as groups of items: categories as they are, numbers in quartiles, lists by each member."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from harness.errors import InputError, unknown
from harness.records import Prompt
from harness.stats.inputs import Codes, Floats
from harness.store.packed import Ids, Ints, alike, take
from harness.store.runs import Run

EMPTY = "(empty)"
MOST_VALUES = 200
_MOST_UNBINNED = 10
_ID_NAME = re.compile(r"(.*[_. -])?(id|uuid|idx|index)|row|unnamed: \d+|", re.IGNORECASE)


@dataclass(frozen=True)
class FieldValues:
    """A field's value on each of some items."""

    values: Sequence[Any]
    places: Ints
    """Each item's place in `values`, or -1 if it has none."""

    def of_rows(self, rows: Ints) -> "FieldValues":
        return FieldValues(self.values, take(self.places, rows, -1))

    def filled_from(self, other: "FieldValues") -> "FieldValues":
        """With the other's value wherever it has none."""
        theirs = np.where(other.places < 0, -1, other.places + len(self.values))
        return FieldValues([*self.values, *other.values], np.where(self.places < 0, theirs, self.places))

    def differs_from(self, other: "FieldValues") -> bool:
        both = (self.places >= 0) & (other.places >= 0)
        own, theirs = self.places[both], other.places[both]
        pairs = ((self.values[own[n]], other.values[theirs[n]]) for n in alike(own, theirs)[0].data)
        return any(first != second and differ(first, second) for first, second in pairs)

    def by_id(self, ids: Iterable[str]) -> dict[str, Any]:
        return {id: self.values[place] for id, place in zip(ids, self.places.data, strict=True) if place >= 0}


@dataclass(frozen=True)
class Field:
    name: str
    groups: dict[str, Codes]
    """The positions of the items with each value."""
    numbers: Floats | None = None
    """Each item's number, where the groups are bins."""


def columns_of(run: Run) -> dict[str, FieldValues]:
    """Items whose metadata have the same hash are read once for all."""

    def read() -> dict[str, FieldValues]:
        first, groups = alike(run.items.rows.column("metadata"))
        values: dict[str, list[Any]] = defaultdict(list)
        places: dict[str, Ints] = defaultdict(lambda: np.full(len(first), -1, np.int32))
        known: dict[str, dict[Any, int]] = defaultdict(dict)
        prompts = run.read_each(Prompt, run.items.rows.column("offset", rows := np.sort(first)).data)
        for group, prompt in zip(groups[rows].data, prompts, strict=True):
            for name, value in _leaves(prompt.item.metadata):
                key = value if isinstance(value, str) else (repr(value),)
                places[name][group] = place = known[name].setdefault(key, len(values[name]))
                values[name] += [value] * (place == len(values[name]))
        return {name: FieldValues(values[name], own[groups]) for name, own in places.items()}

    return dict(run.items.derived(columns_of, read))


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


def merged_columns(runs: Sequence[Run], ids: Sequence[str]) -> tuple[dict[str, FieldValues], set[str]]:
    """The fields that any of the runs holds, on these items, and the names of those on which the runs differ."""
    every = reduce(Ids.joined, (run.items.ids for run in runs))
    columns: dict[str, FieldValues] = {}
    disputed = set()
    for run in [runs[0], *(run for run in runs[1:] if not _has_same_metadata(run, runs[0]))]:
        rows = run.items.ids.rows_of(every)
        for name, column in columns_of(run).items():
            own = column.of_rows(rows)
            if name in columns and columns[name].differs_from(own):
                disputed.add(name)
            columns[name] = columns[name].filled_from(own) if name in columns else own
    rows = every.rows_of(ids if columns else ())
    return {name: column.of_rows(rows) for name, column in columns.items()}, disputed


def _has_same_metadata(run: Run, other: Run) -> bool:
    first, second = (each.items.rows.column("metadata") for each in (run, other))
    return run.items.ids is other.items.ids and np.array_equal(first, second)


def fields_among(
    columns: Mapping[str, FieldValues], disputed: Set[str], by: Sequence[str] = ()
) -> tuple[list[Field], dict[str, str]]:
    """The fields to slice by, and why the others were left out. One that `by` names is never left out."""
    fields, skipped = [], {}
    for name in dict.fromkeys(find_field(name, columns) for name in by) or columns:
        groups = _Categories(columns[name])
        numbers = groups.numbers() if len(groups.sizes) - (EMPTY in groups.sizes) > _MOST_UNBINNED else None
        if not by and (why := _unfit(name, groups.sizes, numbers, name in disputed)):
            skipped[name] = why
        elif numbers is None or groups.has_lists:
            ordered = sorted(groups.sizes, key=lambda text: (text == EMPTY, _number(text) or 0, text))
            fields.append(Field(name, groups.positions(ordered)))
        else:
            fields.append(Field(name, _bins(numbers), numbers))
    return fields, skipped


def field_in(condition: str, columns: Mapping[str, FieldValues]) -> tuple[str, str]:
    """The two halves of FIELD=VALUE, either of which may hold another =."""
    splits = [(condition[: sign.start()], condition[sign.end() :]) for sign in re.finditer("=", condition)]
    if not splits:
        raise InputError(f'"{condition}" is not of the form FIELD=VALUE, as in topic=algebra.')
    name, value = next((split for split in splits if split[0] in columns), splits[0])
    return find_field(name, columns), value


def slice_of(column: FieldValues, value: str) -> list[Codes]:
    """The positions of the items that have a value, which may be a range of numbers, as in "3 to 7"."""
    if value in (groups := fields_among({"": column}, set(), [""])[0][0].groups):
        return [groups[value]]
    ends = [_number(end) for end in value.split(" to ")]

    def is_meant(text: str) -> bool:
        if ends[0] is None or ends[-1] is None or (number := _number(text)) is None:
            return text.casefold() == value.strip().casefold()
        return ends[0] <= float(f"{number:.12g}") <= ends[-1]

    categories = _Categories(column)
    return list(categories.positions(filter(is_meant, categories.sizes)).values())


def differ(first: Any, second: Any) -> bool:
    texts = label(first), label(second)
    return texts[0] != texts[1] and (_number(texts[0]) is None or _number(texts[0]) != _number(texts[1]))


class _Categories:
    """A column's items by the text of their value. One whose value is a list is under each of its members."""

    def __init__(self, column: FieldValues) -> None:
        self._slots, self._values = column.places + 1, [None, *column.values]
        self._counts = np.bincount(self._slots, minlength=len(self._values))
        self.sizes: Counter[str] = Counter()
        for slot, text in self._texts():
            self.sizes[text] += int(self._counts[slot])
        self.has_lists = any(
            isinstance(self._values[slot], list) for slot in np.flatnonzero(self._counts).data
        )

    def _texts(self) -> Iterator[tuple[int, str]]:
        for slot in np.flatnonzero(self._counts).data:
            if isinstance(value := self._values[slot], list):
                yield from ((slot, text) for text in set(map(label, value)))
            else:
                yield slot, EMPTY if value is None else label(value)

    def positions(self, texts: Iterable[str]) -> dict[str, Codes]:
        order, ends = np.argsort(self._slots, stable=True), np.cumsum(self._counts)
        parts: dict[str, list[Codes]] = {text: [] for text in texts}
        for slot, text in self._texts():
            if text in parts:
                parts[text].append(order[ends[slot] - self._counts[slot] : ends[slot]])
        return {text: np.sort(np.concatenate(own)) for text, own in parts.items()}

    def numbers(self) -> Floats | None:
        """Each item's, or NaN. None if some value is no number."""
        numbers = np.full(len(self._values), math.nan)
        for slot, text in self._texts():
            if text.lower() not in (EMPTY, "nan", "na", "n/a", "null", "none"):
                if (number := _number(text)) is None:
                    return None
                numbers[slot] = number
        return numbers[self._slots]


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _unfit(name: str, groups: Mapping[str, int], numbers: Floats | None, disputed: bool) -> str | None:
    sizes = [size for text, size in groups.items() if text != EMPTY]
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
