"""A user's Python function as a judge."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from harness.errors import CallError, InputError
from harness.judges.base import Calls, Case, Judge, Opinion, Slot
from harness.models import load_model
from harness.models.ask import Ask
from harness.models.base import Model
from harness.plugins import identify, keyword_parameters
from harness.plugins.typed import ItemType, check_order, takes_sample
from harness.records import Item, Source
from harness.store.measures import is_measure_name

_SLOTS: dict[str, Slot] = {"a": "A", "b": "B", "tie": "tie"}


def shown_parameters(function: Callable[..., Any]) -> list[str]:
    """The parameters that receive the item and the outputs."""
    ours = ("ask", "sample") if takes_sample(function) else ("ask",)
    return [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD and name not in ours
    ]


class FunctionJudge(Judge):
    def __init__(self, name: str, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        shown = shown_parameters(function)
        parameters = inspect.signature(function).parameters
        # With a default, the third of (item, output, words=50) is an option, and not a second answer.
        optional = any(parameters[one].default is not inspect.Parameter.empty for one in shown)
        if len(shown) not in (2, 3) or list(parameters)[: len(shown)] != shown or optional:
            raise InputError(
                f"judge {name} must take (item, a, b) or (item, output), then `sample` or `ask` if it needs them. "
                "Put a * before its options."
            )
        check_order(f"judge {name}", function, "(item, a, b) or (item, output)")
        self._asks = "ask" in parameters
        if self._asks and not inspect.iscoroutinefunction(function):
            raise InputError(f"judge {name} takes `ask`, so it must be written with `async def`.")
        self.kind = "pairwise" if len(shown) == 3 else "rubric"
        self.criterion_names = () if self.kind == "pairwise" else None
        self._function = partial(function, **options)
        self._typed = ItemType(function).convert
        model = options.get("model", getattr(keyword_parameters(function).get("model"), "default", None))
        self._models = {model: load_model(model)} if self._asks and isinstance(model, str) else {}
        self.models = list(self._models.values())
        self.calls = int(self._asks and all(model.billed for model in self.models))
        self._takes_sample = takes_sample(function) and "sample" not in options
        fingerprint, reads = identify(function)
        self.reads = [reads, *(model.reads for model in self.models if model.reads)]
        self.source = Source(
            name=name,
            definition={
                "function": fingerprint,
                "options": {
                    key: repr(value) for key, value in options.items() if key != "model" or not self.models
                },
                "models": [model.source.definition for model in self.models],
            },
            models=[name for model in self.models for name in model.source.models],
            simulated=any(model.source.simulated for model in self.models),
        )

    def check(self, items: Sequence[Item[Any]]) -> None:
        for item in items:
            try:
                self._typed(item)
            except InputError as error:
                raise InputError(f'judge {self.source.name}, item "{item.id}": {error}') from None

    async def consider(self, case: Case, calls: Calls) -> Opinion:
        ask = Ask(self._model, calls.generate, whole=True)
        function = partial(self._function, ask=ask) if self._asks else self._function
        if self._takes_sample:
            function = partial(function, sample=case.samples if self.kind == "pairwise" else case.samples[0])
        try:
            result = await calls.run(function, self._typed(case.item), *case.outputs)
        finally:
            # A spent budget or a bad key stops the run, even if the function caught it.
            if ask.fatal:
                raise ask.fatal
        opinion = result if isinstance(result, Opinion) else Opinion(result)
        text = str(opinion.text) or "\n\n".join(ask.replies)
        if self.kind == "pairwise":
            return Opinion(self._checked(opinion.value), text)
        given: object = opinion.value
        if not isinstance(given, Mapping):
            return Opinion(self._checked(given), text, criteria=self._grades(opinion.criteria or {}))
        grades = self._grades(given)
        return Opinion(grades.get(next(iter(given), "")), text, criteria=grades, keyed=True)

    def _grades(self, given: Mapping[Any, object]) -> dict[str, float]:
        """A key with no opinion is left out, which is a failure on that measure."""
        if not all(map(is_measure_name, given)):
            raise CallError(
                f"judge {self.source.name} returned {given!r:.60}. "
                'Give each measure a short name, as in {"polite": True}.'
            )
        checked = {name: self._checked(value) for name, value in given.items()}
        return {name: grade for name, grade in checked.items() if isinstance(grade, float)}

    def _model(self, spec: str) -> Model:
        if spec not in self._models:
            self._models[spec] = load_model(spec)
            self.models = list(self._models.values())
        return self._models[spec]

    def _checked(self, value: object) -> Slot | float | None:
        pairwise = self.kind == "pairwise"
        if value is None:
            return None
        if isinstance(value, str):
            if pairwise and value.lower() in _SLOTS:
                return _SLOTS[value.lower()]
        elif isinstance(value, bool | np.bool_):
            # True names no side of a pair.
            if not pairwise:
                return float(value)
        elif isinstance(value, Real) and 0 <= float(value) <= 1:
            return float(value)
        wanted = '"A", "B", "tie", a chance from 0 to 1' if pairwise else "a bool, a grade from 0 to 1"
        raise CallError(f"judge {self.source.name} returned {value!r:.60}. Return {wanted} or None.")
