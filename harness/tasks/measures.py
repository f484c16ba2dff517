"""The graders of named measures: which scorer or judge a name stands for, and whether it suits the items."""

from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.judges import load_judge
from harness.judges.base import Judge
from harness.judges.function import shown_parameters
from harness.judges.registry import JUDGES
from harness.models import is_model
from harness.models.function import find_function
from harness.records import Item
from harness.scorers import Scorer, load_scorer
from harness.scorers.base import SCORERS
from harness.store.measures import BUILT_IN, is_measure_name
from harness.tasks.items import Place
from harness.tasks.task import JudgeSpec, Spec


def as_function(spec: JudgeSpec) -> JudgeSpec:
    """`py:MODULE:FUNCTION` names a model, unless the function is a grader, which takes the item and an output."""
    if not (isinstance(spec, str) and spec.startswith("py:")):
        return spec
    function, _ = find_function(spec)
    is_declared = SCORERS.declared(function) or JUDGES.declared(function)
    return function if is_declared or "output" in signature(function).parameters else spec


def load_measure(name: str, spec: JudgeSpec) -> Scorer | Judge:
    """A scorer if there is one of that name, and otherwise a judge. A bare model grades by rubric."""
    if not is_measure_name(name):
        raise InputError(
            f'"{name:.100}" cannot name a measure. Write --measure NAME=GRADER, with a short name.'
        )
    if name in BUILT_IN:
        raise InputError(
            f'"{name}" is a built-in measure, which needs no grader. Give this one another name, or use --guard {name}.'
        )
    try:
        spec = as_function(spec)
        if isinstance(spec, Judge) or _is_judge(spec):
            return load_judge(spec, "rubric")
        return load_scorer(spec)
    except InputError as error:
        raise InputError(f"measure {name}: {error}") from None


def _is_judge(spec: Spec) -> bool:
    if not isinstance(spec, str):
        return JUDGES.declared(spec) is not None or (
            not SCORERS.declared(spec)
            and (len(shown_parameters(spec)) == 3 or "ask" in signature(spec).parameters)
        )
    name = spec.partition(":")[0].strip()
    if name.endswith(".py"):
        return JUDGES.is_in(Path(name)) and not SCORERS.is_in(Path(name))
    if name == "inspect" or name in SCORERS.names():
        return False
    if name in JUDGES.names() or is_model(spec) or name.endswith((".yaml", ".yml")):
        return True
    if Path(SCORERS.folder, f"{name}.py").is_file() or Path(JUDGES.folder, f"{name}.py").is_file():
        return not Path(SCORERS.folder, f"{name}.py").is_file()
    raise InputError(unknown("grader", name, {*SCORERS.names(), *JUDGES.names()}))


def check_measure(
    name: str, grader: Scorer | Judge, items: Sequence[Item[Any]], place: Place, primary: str
) -> None:
    if name == primary:
        raise InputError(f'"{name}" is the name of the primary measure. Give this one another.')
    if isinstance(grader, Judge):
        if grader.kind == "pairwise":
            raise InputError(
                f"measure {name}: a pairwise judge can only be the primary. Give it as --judge, or use a rubric judge."
            )
        grader.check(items)
        return
    for index, item in enumerate(items):
        try:
            grader.check(item)
        except InputError as error:
            raise InputError(f"{place(index)}: measure {name}: {error}") from None
    if items and not any(map(grader.applies, items)):
        raise InputError(f"measure {name}: {not_applicable(grader, 'any item')}")


def not_applicable(scorer: Scorer, to: str) -> str:
    return f'scorer "{scorer.source.name}" does not apply to {to}. {scorer.wants}'.strip()
