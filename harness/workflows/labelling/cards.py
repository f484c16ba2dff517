"""What a rater is shown of one item: all that the systems were asked, and nothing that tells them apart.

Where the two prompts differ, a card shows the question and what both prompts hold. Retrieved passages are shown
only if both systems have some. A reply's own style can still give its system away.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from string import ascii_uppercase

from harness.analysis.trace import merged_item
from harness.records import Item, Message, Prompt, Sample, TextPart
from harness.store.runs import Run
from harness.store.turns import Opening, last_calls, steps

_SENTENCE = re.compile(r"(?<=[.!?:] )|(?<=\n)")
_GAP = "[…]"
_SHORTEST_PASSAGE = 20
"""A shorter text can be in two prompts by chance."""


@dataclass(frozen=True)
class Card:
    """It has no names, metadata or grades. Two replies come in a shuffled order."""

    item: Item
    asked: list[Message]
    """The prompt as it was sent, or where the systems' prompts differ, the question and what both have."""
    samples: list[Sample]
    is_partial: bool = False
    """Whether parts of the prompts are left out, as they differ."""

    @property
    def question(self) -> str:
        """All that was asked, as one text."""
        return _as_text(self.asked)

    @cached_property
    def replies(self) -> list[str]:
        """Each with the passages, turns and tool calls that led to it, which a judge sees too."""
        opening, texts = Opening.of(self.item.chat), []
        for sample in self.samples:
            last = Message(
                role="assistant", content=sample.output or "", tool_calls=last_calls(sample, opening)
            )
            passages = [f"passage: {_text(passage)}" for passage in sample.context or ()]
            texts.append("\n\n".join([*passages, _as_text([*steps(sample, opening), last])]))
        return texts

    @property
    def left(self) -> str:
        return self.replies[0]

    @property
    def right(self) -> str:
        return self.replies[-1]


def card_for(runs: Sequence[Run], id: str, index: int) -> Card:
    """For one sample of each run, in the order that they are to be shown."""
    # Which run comes first must not show in the prompt, or it would tell the sides.
    by_id = sorted(runs, key=lambda run: run.id)
    item, prompts = merged_item(id, by_id), [run.prompt(id) for run in by_id]
    sent = [prompt.messages or prompt.item.chat for prompt in prompts]
    is_partial = sent[0] != sent[-1]
    asked = [*_shared(item, by_id, prompts), *item.chat] if is_partial else sent[0]
    asked = _with_text(asked, _choices([run.prompt(id).item for run in runs], _as_text(asked)))
    samples = [sample for run in runs if (sample := run.sample(id, index))]
    if item.turns and not all(steps(sample, Opening.of(item.chat)) for sample in samples):
        asked += [Message(role="user", content=turn) for turn in item.turns]
    if item.tools:
        asked.insert(0, Message(role="system", content=f"Tools on offer:\n{_text(item.tools)}"))
    with_passages = all(sample.context for sample in samples)
    blind = [_blind(sample, with_passages) for sample in samples]
    return Card(item.model_copy(update={"metadata": {}}), asked, blind, is_partial)


def _blind(sample: Sample, with_passages: bool) -> Sample:
    """Only what it replied. An agent's trace may hold its own system prompt."""
    return Sample(
        item=sample.item,
        output=sample.output,
        trace=sample.trace and [turn for turn in sample.trace if turn.role != "system"],
        tool_calls=sample.tool_calls,
        context=sample.context if with_passages else None,
    )


def _shared(item: Item, runs: Sequence[Run], prompts: Sequence[Prompt]) -> list[Message]:
    """What two different prompts both hold besides the question: whole sentences, and fields of the item."""
    first, second = ("\n".join(turn.words for turn in each.messages or each.item.chat) for each in prompts)
    question = "\n".join([*(turn.words for turn in item.chat), *_lettered(item.choices or [])])
    templates = [
        str([run.header.system.definition.get(k) for k in ("prompt", "system_prompt")]) for run in runs
    ]
    others = {piece.strip() for piece in _SENTENCE.split(second)}
    known = {piece.strip() for piece in _SENTENCE.split(question)} - {""}
    common = others - known
    groups = groupby(_SENTENCE.split(first), lambda piece: piece.strip() in common)
    kept = [text for is_kept, pieces in groups if is_kept and (text := "".join(pieces).strip())]
    # A field that lies inside a sentence of the prompt's own is shown whole, in place of its pieces.
    fields = [
        f"{key}: {text}"
        for key, value in item.metadata.items()
        for text in _leaves(value)
        if text in first and text in second and not any(text in each for each in (question, *kept))
        if len(text) >= _SHORTEST_PASSAGE or all(_fills_in(template, key) for template in templates)
    ]
    rest = f"\n{_GAP}\n".join(text for text in kept if not any(text in field for field in fields))
    content = "\n\n".join([*fields, rest]).strip()
    return [Message(role="system", content=content)] if content else []


def _fills_in(template: str, field: str) -> bool:
    return re.search(rf"\{{[{{%][^}}]*\b{re.escape(field)}\b", template) is not None


def _leaves(value: object) -> Iterator[str]:
    """The texts and numbers in a field, however they are nested."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value not in (None, ""):
        yield str(value).strip()


def _choices(items: Sequence[Item], shown: str) -> str:
    """Those that the prompt does not list. A reply's letter is of the order that its system saw."""
    lists = [item.choices or [] for item in items]
    if all(lists) and lists[0] != lists[-1]:
        return "\n\n".join(
            "\n".join([f"The choices for answer {number}:", *_lettered(each)])
            for number, each in enumerate(lists, 1)
        )
    choices = lists[0] or lists[-1]
    # The question itself may name every choice, and still not say which letter each has.
    listed = shown.replace(items[0].chat[-1].words, "", 1) if choices and items[0].chat else shown
    return "" if all(choice in listed for choice in choices) else "\n".join(_lettered(choices))


def _lettered(choices: Sequence[str]) -> list[str]:
    return [
        f"{ascii_uppercase[n] if n < len(ascii_uppercase) else n + 1}. {text}"
        for n, text in enumerate(choices)
    ]


def _with_text(chat: Sequence[Message], text: str) -> list[Message]:
    """A copy whose last turn ends with a text."""
    if not (text and chat):
        return list(chat)
    own = chat[-1].content
    content = f"{own}\n\n{text}" if isinstance(own, str) else [*own, TextPart(text=f"\n{text}")]
    return [*chat[:-1], chat[-1].model_copy(update={"content": content})]


def _as_text(chat: Sequence[Message]) -> str:
    return chat[0].text if len(chat) == 1 else "\n\n".join(f"{turn.role}: {turn.text}" for turn in chat)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
