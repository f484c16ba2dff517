"""Inspect's scorers as ours: `inspect:NAME`, or the scorer object itself. Inspect is imported on first use.

The scorer sees the item, the reply and its tool calls, with no sandbox, and must give one score from 0 to 1.
Inspect's choice() reads marks that only its own solver leaves, so ours replaces it.
"""

from __future__ import annotations

import inspect
import math
import re
import reprlib
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

from harness.errors import CallError, HarnessError, InputError, unknown
from harness.models.keys import scrub, without_credentials
from harness.plugins import describe_error, load_file, load_module, parse_options
from harness.records import Item, Message, Sample, Source
from harness.scorers import base
from harness.scorers.choice import LETTERS, choice
from harness.store.turns import Opening, last_calls, steps

if TYPE_CHECKING:
    from inspect_ai.scorer import Score

_SPEC = re.compile(r"inspect(?::([^:,]*)[:,]?(.*))?", re.DOTALL)
_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def load_scorer(spec: str | Callable[..., object]) -> base.Scorer:
    """Find a scorer of ours or of Inspect's, by its name and options, or wrap a function."""
    # Asked by attribute, so that our own functions never cost an import of Inspect.
    if not (_SPEC.fullmatch(spec) if isinstance(spec, str) else hasattr(spec, "__registry_info__")):
        return base.load_plugin(spec)
    from inspect_ai.util import registry_info

    from harness.models.inspect import fingerprint_all

    adapter = _Adapter(spec)
    name = registry_info(adapter.scorer).name
    if name == "inspect_ai/choice":
        # It never reads the reply: it counts what Inspect's multiple_choice solver marked.
        return base.load_plugin("choice")
    scorer = base.load_plugin(adapter.grade)
    scorer.needs = ("target",) if name.startswith("inspect_ai/") else ()
    scorer.declares_names = True
    scorer.reads_only_text = name.startswith("inspect_ai/")
    scorer.source = Source(
        name=without_credentials(spec) if isinstance(spec, str) else f"inspect:{name.rpartition('/')[2]}",
        definition={"fingerprint": fingerprint_all(adapter.scorer), "inspect": version("inspect-ai")},
    )
    return scorer


def grader_failed(score: Score) -> bool:
    """Whether a model's grade was unreadable. Older versions of Inspect mark that incorrect."""
    return score.reason == "grader_failed" or (score.explanation or "").startswith("Grade not found")


def read_score(score: Score, key: str | None = None) -> float:
    """A score as a number, or `CallError`. Inspect's own conversion makes 0 of what it does not know."""
    value: Any = score.value.get(key) if key and isinstance(score.value, dict) else score.value
    if grader_failed(score) or score.reason == "scoring_failed" or value != value:
        raise CallError(scrub(f"No score was given: {score.explanation or score.reason or 'it is NaN'}"))
    try:
        number = float(
            _WORDS.get(value, _WORDS.get(value.lower(), value)) if isinstance(value, str) else value
        )
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise CallError(f"The score {reprlib.repr(value)} is not one number, nor C, P, I or N.")
    return number


class _Adapter:
    def __init__(self, spec: str | Callable[..., object]) -> None:
        self._spec = spec

    def __getstate__(self) -> dict[str, Any]:
        return {"_spec": self._spec}

    @cached_property
    def scorer(self) -> Any:
        if not isinstance(self._spec, str):
            if inspect.iscoroutinefunction(self._spec):
                return self._spec
            raise InputError(
                f"{self._spec.__name__} builds an Inspect scorer. Call it: {self._spec.__name__}()"
            )
        match = _SPEC.fullmatch(self._spec)
        assert match
        return _build(match[1] or "", match[2] or "")

    async def grade(self, item: Item[Any], output: str, sample: Sample | None = None) -> base.Grade:
        from inspect_ai.model import ChatCompletionChoice, ChatMessageAssistant, ModelName, ModelOutput
        from inspect_ai.scorer import Target
        from inspect_ai.solver import TaskState

        from harness.models.provider import inspect_message

        opening, sample = Opening.of(item.chat), sample or Sample(item=item.id, output=output)
        last = inspect_message(
            Message(role="assistant", content=output, tool_calls=last_calls(sample, opening))
        )
        assert isinstance(last, ChatMessageAssistant)
        ending = ChatCompletionChoice(message=last, stop_reason="tool_calls" if last.tool_calls else "stop")
        asked, reply = list(map(inspect_message, item.chat)), ModelOutput(model="system", choices=[ending])
        state = TaskState(
            model=ModelName("harness/system"),
            sample_id=item.id,
            epoch=1,
            input=item.input if isinstance(item.input, str) else asked,
            messages=[*asked, *map(inspect_message, steps(sample, opening)), last],
            target=Target(item.targets),
            choices=item.choices,
            output=reply,
            metadata=dict(item.metadata),
        )
        if item.choices:
            # A scorer built on choice() reads these marks, and without them finds every answer wrong.
            picked = (choice(item, output).extracted or "").split(",")
            for index, letter in enumerate(LETTERS[: len(item.choices)]):
                state.choices.mark_choice(index, letter in picked)
        if (score := await self.scorer(state, state.target)) is None:
            raise CallError("Inspect's scorer gave no score.")
        return base.Grade(read_score(score), score.answer, score.explanation)


def _build(name: str, text: str) -> Any:
    factory, owner = _factory(name), f'scorer "inspect:{name}"'
    parameters = inspect.signature(factory).parameters
    options = parse_options(owner, text, _as_options(factory))
    if "model" in options:
        from harness.models.inspect import InspectModel

        options["model"] = InspectModel(options["model"]).open()
    elif "model" in parameters and parameters["model"].default is None:
        raise InputError(f"{owner} needs a model to grade with. Write inspect:{name}:model=MODEL")
    try:
        return factory(**options)
    except HarnessError:
        raise
    except Exception as error:
        raise InputError(f"{owner} could not be built: {describe_error(error)}") from None


def _factory(name: str) -> Callable[..., Any]:
    """One of Inspect's own, or `FILE.py@name`, or `MODULE@name`."""
    from inspect_ai.util import registry_info

    home, _, name = name.rpartition("@")
    module = load_file(Path(home)) if home.endswith(".py") else load_module(home or "inspect_ai.scorer")
    found: dict[str, Callable[..., Any]] = {
        key: value
        for key, value in vars(module).items()
        if inspect.isfunction(value)
        and hasattr(value, "__registry_info__")
        and registry_info(value).type == "scorer"
    }
    if name not in found:
        raise InputError(unknown("Inspect scorer", name, found))
    return found[name]


def _as_options(factory: Callable[..., Any]) -> Callable[..., object]:
    """The factory's parameters as keyword-only ones, which is what options are read against."""

    def stand_in() -> None: ...

    named = [
        p
        for p in inspect.signature(factory).parameters.values()
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    vars(stand_in)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in named])
    stand_in.__annotations__ = get_type_hints(factory) | {"model": str, "model_role": str, "reducer": str}
    return stand_in
