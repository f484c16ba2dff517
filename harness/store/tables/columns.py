"""Which of a file's columns is which of ours."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BeforeValidator

from harness.errors import InputError, unknown
from harness.store.tables.cells import quote
from harness.store.text import notice

ALIASES = {
    "id": ("task_id",),
    "input": ("question", "prompt"),
    "target": ("answer", "reference", "expected_answer", "expected_output", "correct_answer", "ground_truth"),
    "output": ("completion",),
}
NAMES = frozenset(
    {"id", "input", "target", "choices", "cluster", "scorer", "test", "entry_point", "metadata"}
    | {"turns", "tools", "image", "tool_calls"}
    | {"output", "score", "judge", "status", "sample", "rater", "label", "system"}
    | {"output_a", "output_b", "human", "a_first", "b_first", "preference"}
    | {"model_a", "model_b", "winner", "question_id"}
)

ChoiceIndex = Literal[0, 1, "text"]
TypedChoiceIndex = Annotated[
    ChoiceIndex, BeforeValidator(lambda given: int(given) if given in ("0", "1") else given)
]
Header = Annotated[
    Sequence[str],
    BeforeValidator(
        lambda given: given.split(",") if isinstance(given, str) else given,
        json_schema_input_type=str | list[str],
    ),
]
"""These two also take the text of their flag."""


@dataclass(frozen=True)
class TableOptions:
    """How to read tables. One value may serve several files: each takes what applies to it."""

    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name for a column, to the file's: a name, a path, or several of those with commas between."""
    sheet: str | None = None
    header: Sequence[str] = ()
    """The names of the columns, for a file without them."""
    choice_index: ChoiceIndex | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """The file's spelling of a score, a label, a winner or a target, to ours. "" is a missing one."""
    variables: frozenset[str] = frozenset()
    """The names that the prompt templates use. Those columns stay metadata unless they are mapped."""
    printed: frozenset[str] = frozenset()
    """Those of them that are put into the prompt as text. In a workbook, their cells are read as shown."""
    usual_index: ChoiceIndex | None = None
    """What another table's whole-number targets were found to be. This one's are too, if that fits every row."""
    as_written: bool = False
    """No position is taken for a letter unasked, and a column found under a published name stays metadata too."""
    expects_calls: bool = False
    """Tool calls are graded, so a target that is an empty list means that none is expected."""

    def value_for(self, text: str) -> str | None:
        if not self.values:
            return None
        key = text.casefold().removesuffix(".0")
        found = (ours for theirs, ours in self.values.items() if theirs.casefold().removesuffix(".0") == key)
        return next(found, None)


DEFAULTS = TableOptions()


def normalise(name: str) -> str:
    """A column's name as metadata keeps it."""
    return name.replace("\ufeff", "").replace("\u200b", "").strip().lower()


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    """A column's name as it is matched, so that "Output A" is output_a."""
    return re.sub(r"[\s_-]+", "_", normalise(name))


def known_names(options: TableOptions, extra: Iterable[str] = ()) -> frozenset[str]:
    """The names by which a header row is told from a title."""
    aliases = (alias for group in ALIASES.values() for alias in group)
    return NAMES.union(aliases, filter(None, map(canonical, [*options.columns.values(), *extra])))


def candidates(ours: str, names: Sequence[str], options: TableOptions) -> list[str]:
    """The file's columns that could be our column. One that the user mapped wins over the rest."""
    mapped = [canonical(theirs) for name, theirs in options.columns.items() if canonical(name) == ours]
    if mapped == [""]:
        return []
    for spellings in (mapped, [ours, *ALIASES.get(ours, ())]):
        if found := [name for name in names if canonical(name) in spellings]:
            return found
    return []


def resolve(
    path: str, names: Sequence[str], wanted: Collection[str], options: TableOptions
) -> dict[str, str]:
    """Map each wanted column that the file has to the file's name for it."""
    mapped = {canonical(ours): canonical(theirs) for ours, theirs in options.columns.items()}
    taken = {theirs for ours, theirs in mapped.items() if ours in wanted}
    columns = {}
    for ours in wanted:
        free = names if ours in mapped else [name for name in names if canonical(name) not in taken]
        found = candidates(ours, free, options)
        if ours == "id" and "id" in found:
            # Beside an id, task_id usually names a group of items.
            found = ["id"]
        if len(found) > 1:
            raise InputError(
                f"{path}: both {quote(found[0])} and {quote(found[1])} could be the {ours} column. "
                f"Choose one, as in {as_flags({ours: found[0]})}"
            )
        if found:
            columns[ours] = found[0]
            if mapped.get(ours, canonical(found[0])) != canonical(found[0]):
                notice(path, f"has no column {quote(mapped[ours])}, so {quote(found[0])} is its {ours}.")
        elif mapped.get(ours):
            notice(path, f"has no column {quote(mapped[ours])}, so it is read with no {ours}.")
    for ours in mapped.keys() - NAMES - set(wanted):
        notice(path, f"--column does not apply: {unknown('column', ours, NAMES.union(wanted))}")
    return columns


def as_flags(columns: Mapping[str, str]) -> str:
    """Mappings, as they would be typed in a shell."""
    return " ".join(f"--column {shlex.quote(f'{ours}={theirs}')}" for ours, theirs in columns.items())
