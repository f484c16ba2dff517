"""Judges that are a prompt, a model and a way to read the reply."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from harness.errors import InputError, NoContext
from harness.judges import examples, prompts
from harness.judges.base import Calls, Case, Judge, JudgeKind, JudgePrompt, Opinion
from harness.judges.config import JudgeConfig, LabelledExample
from harness.judges.logprobs import LetterReader
from harness.judges.markers import BREAK
from harness.judges.parsing import (
    GRADE,
    PROMPTFOO,
    VERDICT,
    criterion_grammars,
    defuse,
    parse_grade,
    parse_verdict,
)
from harness.judges.registry import judge
from harness.judges.shown import FIELDS, TAGS, Anything, as_opened, is_plain, sample_fields
from harness.models import load_model
from harness.models.base import Model
from harness.records import Item, Message, Source, TextPart
from harness.templates import Template, item_fields

VERSION = 1
"""Raising it has every stored reply judged, and paid for, again. Unreadable judgments are tried again without it."""

_OUTPUTS = {"pairwise": ("output_a", "output_b"), "rubric": ("output",)}
_LOGPROB_SETTINGS = {"top_logprobs": 5, "max_tokens": 1}


class PromptedJudge(Judge):
    """`kind` applies only if the configuration leaves it open. Its name defaults to its model's.

    `labelled` are its examples.
    """

    def __init__(
        self,
        config: JudgeConfig,
        kind: JudgeKind,
        name: str = "",
        place: str = "the judge",
        labelled: Sequence[LabelledExample] = (),
    ) -> None:
        own = None if config.prompt is None else Template(config.prompt, place)
        self.kind = _own_kind(config, own) or kind
        self._config = config = config.model_copy(update={"kind": self.kind})
        self._template = own or Template(
            prompts.PAIRWISE if self.kind == "pairwise" else prompts.RUBRIC, place
        )
        self._require_outputs(self._template.fields)
        asks_already = own and "[[" in own.text and not config.criteria and not config.logprobs
        self._request = "" if asks_already else prompts.reply_format(config)
        example_tags = f"\n{examples.TAGS}" if labelled else ""
        self._delimiters = _delimiters(self._template.text + example_tags)
        self._sides = [name.removeprefix("output") for name in _OUTPUTS[self.kind]]
        text = _with_unshown(own, self._sides) if own else prompts.with_samples(self._template.text)
        self._for_samples = Template(text, place)
        self._sample_delimiters = _delimiters(f"{text}\n{TAGS}{example_tags}")
        self.criterion_names = list(config.criteria)
        self._criteria = criterion_grammars(*config.criteria)
        if any(len(example.outputs) != len(self._sides) for example in labelled):
            columns = " and ".join(_OUTPUTS[self.kind])
            raise InputError(
                f"{place}: here it is a {self.kind} judge. Give it examples that have {columns}."
            )
        defused = partial(self._defused, delimiters=self._sample_delimiters)
        self._examples = examples.shown(labelled, config, defused) if labelled else ""
        self._settings = {**(_LOGPROB_SETTINGS if config.logprobs else {}), **config.settings}
        model = load_model(str(config.model))
        self.models = [model]
        self._letters = LetterReader(model, self._settings) if config.logprobs else None
        self.reads = [model.reads] if model.reads else []
        self.calls = int(model.billed)
        self.source = Source(
            name=name or ("logprobs:" if config.logprobs else "") + model.source.name,
            definition={
                **config.model_dump(mode="json", exclude_defaults=True, exclude={"examples"}),
                **({"examples": [example.model_dump() for example in labelled]} if labelled else {}),
                "model": {"name": model.source.name, **model.source.definition},
                "prompt": self._template.text,
                "request": self._request,
                "settings": self._settings,
            },
            models=model.source.models,
            simulated=model.source.simulated,
            version=VERSION,
        )

    def check(self, items: Sequence[Item[Any]]) -> None:
        stand_ins = {name: f"\0{index}\0" for index, name in enumerate(_OUTPUTS[self.kind])}
        for item in items if self._config.prompt else ():
            prompt = self._tried(item, stand_ins)
            self._require_outputs(frozenset(name for name, text in stand_ins.items() if text in prompt))

    def known_settings(self) -> list[tuple[Model, Mapping[str, Any]]]:
        # A function reports log-probabilities without being asked to.
        model = self.models[0]
        return [(model, self._config.settings if model.is_function else self._settings)]

    def check_models(self) -> None:
        if self._letters:
            self._letters.check()

    def needs_context(self, item: Item[Any]) -> bool:
        """A prompt that shows `context` with no `if` around it does, unless the item has a field of that name."""
        names = self._template.fields & {f"context{side}" for side in self._sides}
        if not names - dict(item.metadata).keys():
            return False
        try:
            self._tried(item, dict.fromkeys(_OUTPUTS[self.kind], "") | dict.fromkeys(names))
        except InputError:
            return True
        return False

    def _tried(self, item: Item[Any], given: Mapping[str, str | None]) -> str:
        """The prompt before there are any replies."""
        stand_ins = {name + side: Anything() for name in (*FIELDS, "_sample") for side in self._sides}
        return self._template.render({**stand_ins, **self._item_fields(item), **given})

    def prompts_for(self, case: Case) -> list[JudgePrompt]:
        if any(sample.context is None for sample in case.replies) and self.needs_context(case.item):
            raise NoContext
        text, asked = self._prompt(case), case.item.input
        images = [] if isinstance(asked, str) else [image for turn in asked for image in turn.images]
        message = Message(role="user", content=[TextPart(text=text), *images] if images else text)
        return [JudgePrompt(self.models[0], message, self._settings)]

    async def consider(self, case: Case, calls: Calls) -> Opinion:
        [(model, message, settings)] = self.prompts_for(case)
        if self._letters:
            return await self._letters.consider(message, calls)
        reply = await calls.generate(model, [message], settings)
        return self._read(reply.text, cut_off=reply.stop == "length")

    def criteria_in(self, text: str) -> dict[str, float] | None:
        grades = {}
        for name, grammar in zip(self._config.criteria, self._criteria, strict=True):
            if (grade := parse_grade(text, self._config.scale, grammar=grammar)) is None:
                return None
            grades[name] = grade
        return grades

    def _require_outputs(self, shown: frozenset[str]) -> None:
        for name in _OUTPUTS[self.kind]:
            if name not in shown:
                raise InputError(
                    f"{self._template.place}: the prompt never shows {name}, so the judge could not see what "
                    f"it grades. Add {{{{ {name} }}}} to it."
                )

    def _item_fields(self, item: Item[Any]) -> dict[str, Any]:
        fields = item_fields(item) | ({} if self._config.reference else {"target": None})
        return fields | ({"instructions": self._config.instructions} if self._config.prompt is None else {})

    def _prompt(self, case: Case) -> str:
        is_rich = not all(is_plain(case.item, sample) for sample in case.replies)
        template = self._for_samples if is_rich else self._template
        defused = partial(self._defused, delimiters=self._sample_delimiters if is_rich else self._delimiters)
        item = as_opened(case.item, case.replies)
        fields = self._item_fields(item) | dict(zip(_OUTPUTS[self.kind], case.outputs, strict=True))
        # The built-in prompt's instructions are the user's own words.
        own = {"instructions"} if self._config.prompt is None else set()
        fields |= {name: defused(fields[name]) for name in (template.fields & fields.keys()) - own}
        for side, sample in zip(self._sides, case.replies, strict=True):
            returned = sample_fields(case.item, sample, defused)
            # An item's own field keeps its name. Our own prompts read the system's under a private one.
            fields = {name + side: returned[name] for name in FIELDS} | fields
            fields[f"_sample{side}"] = returned
        shown = "\n\n".join(filter(None, [self._examples, template.render(fields).rstrip()]))
        return "\n\n".join(filter(None, [shown, prompts.BREAKS if BREAK in shown else "", self._request]))

    def _defused(self, value: Any, delimiters: Sequence[str]) -> Any:
        if isinstance(value, list):
            return [self._defused(inner, delimiters) for inner in value]
        if isinstance(value, dict):
            return {key: self._defused(inner, delimiters) for key, inner in value.items()}
        if not isinstance(value, str):
            return value
        grammars = [VERDICT] if self.kind == "pairwise" else [GRADE, PROMPTFOO, *self._criteria]
        return defuse(value, grammars, delimiters)

    def _read(self, text: str, *, cut_off: bool) -> Opinion:
        if self.kind == "pairwise":
            return Opinion(parse_verdict(text, cut_off=cut_off), text)
        if not self._config.criteria:
            return Opinion(parse_grade(text, self._config.scale, cut_off=cut_off), text)
        if cut_off or not (grades := self.criteria_in(text)):
            return Opinion(None, text)
        total = 0.0
        for name, criterion in self._config.criteria.items():
            total += criterion.weight * grades[name]
        weight = sum(criterion.weight for criterion in self._config.criteria.values())
        return Opinion(total / weight, text, criteria=grades)


def _with_unshown(prompt: Template, sides: Sequence[str]) -> str:
    """A prompt that was written for one text gets the turns and calls after it, or it would grade only a part."""
    shown = {name for name in FIELDS for side in sides if name + side in prompt.fields}
    if f"_sample{sides[0]}" in prompt.fields or shown >= {"conversation", "tool_calls"}:
        return prompt.text
    added = "".join(prompts.beside(side, without={"context", *shown}) for side in sides)
    return f"{prompt.text}\n\n{added}"


def _own_kind(config: JudgeConfig, prompt: Template | None) -> JudgeKind | None:
    if config.kind:
        return config.kind
    if config.scale or config.criteria:
        return "rubric"
    if config.logprobs or (prompt and prompt.fields & set(_OUTPUTS["pairwise"])):
        return "pairwise"
    return "rubric" if prompt and "output" in prompt.fields else None


def _delimiters(template: str) -> list[str]:
    """Patterns for a prompt's tags and headings, which an answer could forge to pose as the other answer."""
    tags = [rf"<\s?/?\s?{name}\b" for name in sorted(set(re.findall(r"</?(\w+)[^<>\n]*>", template)))]
    lines = {re.split(r"\{[{%]", line)[0].strip() for line in template.splitlines()}
    headings = [re.escape(line) for line in sorted(lines) if re.fullmatch(r"[^\w<].{0,80}\w.{0,80}", line)]
    # "Answer:" is a delimiter only at the start of a line.
    labels = [rf"(?<![^\n]){re.escape(line)}" for line in sorted(lines) if re.fullmatch(r"\w.{0,40}:", line)]
    return tags + headings + labels


@judge
def pairwise(*, model: str) -> Judge:
    """A model reasons, then picks the better of two answers."""
    return PromptedJudge(JudgeConfig(model=model), "pairwise")


@judge
def logprobs(*, model: str) -> Judge:
    """The chance that a model gives to each of two answers, from one token."""
    return PromptedJudge(JudgeConfig(model=model, logprobs=True), "pairwise")


@judge
def rubric(*, model: str) -> Judge:
    """A model passes or fails one answer."""
    return PromptedJudge(JudgeConfig(model=model), "rubric")
