"""What the readers of other tools' results share: a run before it is stored, and choosing among several."""

import json
import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError, unknown
from harness.plugins import explain
from harness.records import Judgment, Record, Score, Source
from harness.store.tables import PairRow

_LISTED = 12


@dataclass(frozen=True)
class PeerRun:
    task: str
    system: Source
    records: list[Record]
    notes: list[str]
    keys: tuple[str, ...]
    """The names that choose it after a `#`, such as its metric and its filter."""
    header: dict[str, Any] = field(default_factory=dict)
    """Further fields of its `RunHeader`."""
    on_request: bool = False
    """It is read only when its last key is named."""
    measure: tuple[str, ...] = ()
    """The names that its scores may take beside others of the same replies, the shortest first."""
    joins_unasked: bool = False
    """Those others are its further measures even if no `#` names them."""
    is_ours: bool = False
    """It was exported from here, as one run."""

    def has_replies_of(self, other: "PeerRun") -> bool:
        return (self.task, self.system) == (other.task, other.system)


@dataclass(frozen=True)
class Annotations:
    baseline: str
    candidate: str
    judge: str
    rows: list[PairRow]
    task: str = "AlpacaEval"


Imported = list[PeerRun] | Annotations
Importer = Callable[[Path, Any], Imported | None]
"""Takes a path, with its JSON document or first JSON line if it has one. Returns None if it is another tool's."""

IMPORTERS: dict[str, Importer] = {}


def importer(tool: str) -> Callable[[Importer], Importer]:
    """Register the reader of one tool's results."""
    return lambda read: IMPORTERS.setdefault(tool, read)


@contextmanager
def reading(place: str, what: str) -> Iterator[None]:
    """None of these formats has a fixed schema, so a surprise anywhere in one is reported alike."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else str(error)
        problem = f"{problem} is missing" if isinstance(error, KeyError) else problem
        raise InputError(f"{place}: not {what} ({problem[:120]}). Give it as it was first saved.") from None


def choose(path: str | Path, runs: Sequence[PeerRun], wanted: str) -> dict[str, PeerRun]:
    """The runs that have every name in `wanted`, each under the suffix that chooses it alone."""
    every = {key for run in runs for key in run.keys}
    names = [wanted] if wanted in every else [name.strip() for name in wanted.split(",") if name.strip()]
    for name in (name for name in names if name not in every):
        raise InputError(f"{path}: {unknown('name', name, every)}")
    chosen = [r for r in runs if set(names) <= set(r.keys) and (not r.on_request or r.keys[-1] in names)]
    chosen = [run for run in chosen if run.on_request] or chosen
    if not chosen:
        raise InputError(f'{path}: no run is all of "{wanted}". Give fewer names.')
    usual = [run for run in runs if not run.on_request]
    return {_suffix(run, usual): _noted(run, usual) for run in chosen}


def only(path: str | Path, runs: Mapping[str, PeerRun]) -> PeerRun:
    if len(runs) > 1:
        raise InputError(f"{path} holds {len(runs)} runs. Choose one by adding to its path: {listing(runs)}")
    return next(iter(runs.values()))


def _suffix(run: PeerRun, runs: Sequence[PeerRun]) -> str:
    """Its keys, less any that the earlier ones make needless."""
    needed = []
    for place, key in enumerate(run.keys):
        alike = [other for other in runs if other.keys[place] == key]
        if len(alike) < len(runs):
            needed.append(key)
        runs = alike
    return ",".join(needed)


def _noted(run: PeerRun, runs: Sequence[PeerRun]) -> PeerRun:
    """Say which grades were taken, where the same replies have others."""
    others = [r for r in runs if r is not run and r.has_replies_of(run)]
    if not others or run.on_request:
        return run
    rest = listing(_suffix(other, runs) for other in others)
    return replace(
        run, notes=[f"These are the scores of #{_suffix(run, runs)}. There is also {rest}.", *run.notes]
    )


def listing(names: Iterable[str]) -> str:
    """Suffixes, as they would be typed in a shell."""
    names = [f"#{shlex.quote(name)}" for name in names]
    return "  ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def disagreement(metric: str, claimed: object, records: Iterable[Record]) -> list[str]:
    """A note, if a header's figure is not the mean over items of the scores in its rows."""
    scores = defaultdict(list)
    for record in records:
        if isinstance(record, Score | Judgment) and record.value is not None:
            scores[record.item].append(record.value)
    stated = number(claimed)
    found = fmean(map(fmean, scores.values())) if scores else None
    if stated is None or (found is not None and math.isclose(stated, found, abs_tol=1e-6)):
        return []
    rows = "hold no scores" if found is None else f"give {found:.4g}"
    return [f"The header says {metric} is {stated:.4g}, but the rows {rows}. Only the rows are used."]


def number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def as_question(fields: Mapping[str, object]) -> str:
    """An item's own fields as one text, which no prompt template changes."""
    if len(fields) == 1:
        return as_text(*fields.values())
    return "\n".join(f"{name}: {as_text(fields[name])}" for name in sorted(fields))
