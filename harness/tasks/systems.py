"""Settling which systems a run tests, and what each is asked."""

from collections.abc import Mapping, Sequence
from itertools import combinations, dropwhile, product
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.models import Model, Request, load_model
from harness.models.unsent import advice
from harness.records import Item, Message, Source, TextPart
from harness.scorers import label_choices
from harness.shapes import tool_declarations
from harness.store.tables import TableOptions
from harness.store.text import read_text
from harness.tasks.examples import Example, Examples
from harness.tasks.task import Spec, System, Task
from harness.tasks.user import ReadyUser
from harness.templates import Template, item_fields, template_code

_PROMPT_FILES = (".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt")


class ReadySystem:
    """A system with its model loaded, its templates compiled, and the task's defaults filled in."""

    def __init__(
        self,
        system: System,
        task: Task,
        settings: Mapping[str, Any],
        options: TableOptions,
        examples: Examples | None = None,
    ) -> None:
        assert system.model is not None
        self.model = load_model(system.model, options)
        self.settings = {**task.settings, **system.settings, **settings}
        name = system.name or self.model.source.name
        self.tools = self._tools(task.tools if system.tools is None else system.tools, name)
        self.user = ReadyUser(task.user, options) if task.user and not self.model.recorded else None
        prompt = task.prompt if system.prompt is None else system.prompt
        system_prompt = task.system_prompt if system.system_prompt is None else system.system_prompt
        if prompt and "{{" not in prompt:
            raise InputError(
                f"The prompt of {name} would be the same for every item. "
                "Put {{ input }} where the question goes, or make it a system prompt."
            )
        self._prompt = Template(prompt, f"the prompt of {name}") if prompt else None
        self._system_prompt = (
            Template(system_prompt, f"the system prompt of {name}") if system_prompt else None
        )
        # A logged question holds the system message that it was asked with.
        self._replaces_system = getattr(task.items, "are_logged", False)
        self._shows_choices = "choices" in template_code(prompt or "")
        definition: dict[str, Any] = {
            "prompt": prompt,
            "system_prompt": system_prompt,
            "settings": self.settings,
        }
        if examples and not self.model.takes("messages"):
            raise InputError(
                f"{name} takes only the last prompt, so it would never see the examples. "
                "Give the function a parameter `messages`."
            )
        definition |= examples.definition if examples else {}
        definition |= {"tools": self.tools} if self.tools else {}
        definition |= {"replaces_system": True} if system_prompt and self._replaces_system else {}
        if "choices" in (prompt or "") and not self._shows_choices and any(i.choices for i in task.items):
            # The first release sent no choices with such a prompt, so its runs must not be continued.
            definition["adds_choices"] = True
        definition |= {"user": self.user.definition} if self.user else {}
        self._examples = examples
        self._turns = {example.place: self._shown(example) for example in examples.all} if examples else {}
        self.source = Source(
            name=name,
            definition={"model": self.model.source.definition, **definition},
            models=self.model.source.models,
            simulated=any(model.source.simulated for model in self.models),
            version=self.model.source.version,
        )

    def _tools(self, declared: Any, name: str) -> list[dict[str, Any]]:
        """Tools among the settings are declared too. To a function, a setting of that name may mean anything."""
        if isinstance(self.settings.get("tools"), list) and not self.model.is_function:
            try:
                return list(tool_declarations(self.settings.pop("tools")))
            except ValueError as error:
                raise InputError(f"the tools of {name}: {error}.") from None
        return declared or []

    @property
    def models(self) -> list[Model]:
        """Its own, and the simulated user's."""
        return [self.model, self.user.model] if self.user else [self.model]

    def converses(self, item: Item[Any]) -> bool:
        """Whether it is asked turn by turn."""
        return bool(item.turns or self.user) and not self.model.recorded

    def turns(self, item: Item[Any]) -> tuple[int, int]:
        """The most replies that one sample takes: its own, and the simulated user's."""
        scripted = 1 + len(item.turns or ()) if self.converses(item) else 1
        simulated = max(self.user.max_turns - scripted, 0) if self.user else 0
        return scripted + simulated, simulated

    def calls(self, item: Item[Any]) -> int:
        """The most calls for one sample, if a function that takes `ask` makes one."""
        return sum(self.turns(item))

    def check(self, item: Item[Any]) -> None:
        """Refuse an item that a template cannot be filled from."""
        self.messages(item)
        if self.user:
            self.user.goal(item)

    def later_turn(self, item: Item[Any], text: str) -> Message:
        """The prompt wraps every turn, unless it has no place for the input."""
        if self._prompt and not self._prompt.fields.isdisjoint({"input", "question"}):
            text = self._prompt.render(item_fields(item) | {"input": text, "question": text})
        return Message(role="user", content=text)

    def messages(self, item: Item[Any]) -> list[Message] | None:
        """What is sent; None if that is the input as it stands. In a chat, the prompt wraps the last turn."""
        if not (self._prompt or self._system_prompt or item.choices or self._examples):
            return None
        chat = self._asked(item, self._system_prompt)
        start = next((index for index, message in enumerate(chat) if message.role != "system"), 0)
        examples = self._examples.shown_with(item) if self._examples else []
        return [
            *chat[:start],
            *(turn for each in examples for turn in self._turns[each.place]),
            *chat[start:],
        ]

    def _shown(self, example: Example) -> list[Message]:
        try:
            asked = [message for message in self._asked(example.item, None) if message.role != "system"]
        except InputError as error:
            raise InputError(f"{example.place}: {error}") from None
        return [*asked, Message(role="assistant", content=example.answer)]

    def _asked(self, item: Item[Any], system_prompt: Template | None) -> list[Message]:
        *history, last = _as_chat(item)
        text = last.text if isinstance(last.content, str) else last.words
        if item.choices and not self._shows_choices:
            text = "\n".join(
                [text, "", *label_choices(item.choices), "", "End with the letter of your answer."]
            )
        fields = item_fields(item) | {"input": text, "question": text}
        if system_prompt:
            if self._replaces_system:
                history = list(dropwhile(lambda message: message.role == "system", history))
            history.insert(0, Message(role="system", content=system_prompt.render(fields)))
        text = self._prompt.render(fields) if self._prompt else text
        content = [TextPart(text=text), *last.images] if last.images else text
        return [*history, Message(role=last.role, content=content, tool_call_id=last.tool_call_id)]

    def request(self, item: Item[Any], sample: int) -> Request:
        messages = self.messages(item) or _as_chat(item)
        return Request(messages, item, sample, self.settings, tools=item.tools or self.tools)


def _as_chat(item: Item[Any]) -> list[Message]:
    if item.input == []:
        raise InputError("the chat history is empty. Give it at least one message.")
    return item.chat


def choose_systems(
    task: Task, models: Sequence[Spec | System], prompts: Sequence[str], system_prompts: Sequence[str]
) -> list[System]:
    """The task's own systems, or the given models, under each of the given prompts."""
    named = {system.name: system for system in task.systems}
    given = [m if isinstance(m, System) else named.get(str(m)) or System(model=m) for m in models]
    chosen = [system for system in given if system.model is None]
    modelled = [system for system in given if system.model is not None]
    if not chosen and not any(system in task.systems for system in given):
        chosen = [system for system in task.systems if not modelled or system.model is None]
        if modelled and chosen:
            chosen = task.systems
    systems = _cross(chosen, modelled) if chosen and modelled else chosen or modelled
    if not systems or any(system.model is None for system in systems):
        raise InputError(f"{task.name} names no model to run. Add -m MODEL, once for each system.")
    for field, texts in (("prompt", prompts), ("system_prompt", system_prompts)):
        variants = [_variant(field, text, number, len(texts)) for number, text in enumerate(texts, 1)]
        systems = _cross(variants, systems) if variants else systems
    return systems


def _cross(variants: Sequence[System], bases: Sequence[System]) -> list[System]:
    """Each variant on each base. A variant with a model of its own stands alone."""
    systems = []
    for base, variant in product(bases, variants):
        if variant.model is not None:
            systems += [variant] if variant not in systems else []
            continue
        label = base.name or getattr(base.model, "__name__", str(base.model).partition("@http")[0])
        name = f"{label} + {variant.name}" if len(bases) > 1 and variant.name else variant.name or base.name
        changes = {key: value for key, value in variant if value is not None}
        systems.append(
            base.model_copy(update=changes | {"name": name, "settings": base.settings | variant.settings})
        )
    return systems


def read_prompt(given: str) -> str:
    """The template that `--prompt` or `--system-prompt` gives, as text or as a file's name."""
    return read_text(given) if given.endswith(_PROMPT_FILES) and "{{" not in given else given


def _variant(field: str, given: str, number: int, total: int) -> System:
    text = read_prompt(given)
    name = f"{field.replace('_', '-')}-{number}" if text == given else Path(given).stem
    return System.model_validate({"name": name if total > 1 else None, field: text})


def refuse_duplicates(systems: Sequence[ReadySystem]) -> None:
    for first, second in combinations(systems, 2):
        if first.source == second.source:
            raise InputError(f"{first.source.name} is given twice. Change one's model, prompt or settings.")


def refuse_same_requests(systems: Sequence[ReadySystem], tools: Sequence[Mapping[str, Any]]) -> None:
    """Refuse two systems that differ only in settings that never reach the model. `tools` are an item's."""
    for pair in combinations(systems, 2):
        first, second = pair
        rest = [each.source.definition | {"settings": None} for each in pair]
        # Two functions of one source can still hold different state, so theirs get only the warning.
        if first.settings == second.settings or rest[0] != rest[1] or first.model.is_function:
            continue
        one, other = (each.model.sent_settings(each.settings, each.tools or tools) for each in pair)
        if one and other and one.identity == other.identity:
            names = [
                name
                for name in first.settings | second.settings
                if first.settings.get(name) != second.settings.get(name)
            ]
            raise InputError(
                f"{first.source.name} and {second.source.name} would send the same requests, since their difference "
                f"in {', '.join(names)} never reaches {first.model.source.name}. {advice(first.model, names)}"
            )
