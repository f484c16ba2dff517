"""Inspect's samples as our records.

A sample's `seconds` is Inspect's total_time, which includes scoring and start-up.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.bridges.chat_messages import finite, for_each_turn, hosted, reasoned, turn_reasoning
from harness.bridges.inspect_events import charges, with_every_call
from harness.errors import CallError
from harness.models.keys import scrub
from harness.records import (
    ImageAddress,
    ImagePart,
    Item,
    Judgment,
    Kind,
    Message,
    Prompt,
    Record,
    Sample,
    Score,
    Stop,
    TextPart,
    ToolCall,
)
from harness.scorers.inspect import grader_failed, read_score
from harness.store.log import total_usage

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample
    from inspect_ai.model import ChatMessage, Content

OURS = "fair_harness"
"""The metadata key under which an exported log keeps what Inspect has no field for."""


@dataclass(frozen=True)
class Grader:
    scorer: str
    """Empty if nothing was scored."""
    key: str | None = None
    """Which of the scorer's values, if it gives several."""

    @property
    def name(self) -> str:
        return f"{self.scorer}.{self.key}" if self.key else self.scorer


def records_of(
    samples: Sequence[EvalSample], model: str, grader: Grader, graded: Kind | None
) -> Iterator[Record]:
    """`graded` is how every item was graded. With None, an exported log says that for each."""
    seen = set()
    for given in samples:
        ours = given.metadata.get(OURS, {})
        kind: Kind = graded or ours.get("kind", "rule")
        if given.id not in seen:
            seen.add(given.id)
            yield _prompt(given, kind)
        if ours.get("missing"):
            continue
        yield (sample := _sample(given, model))
        if sample.status == "ok" and kind != "pairwise":
            yield _grade(given, grader, kind)


def is_settled(given: EvalSample) -> bool:
    """Whether it has a reply and every grade of it, so that there is no need to try it again."""
    return (
        bool(given.scores)
        and not _failure(given)
        and not any(map(grader_failed, (given.scores or {}).values()))
    )


def read_item(id: object, input: str | Sequence[ChatMessage], target: Sequence[str], **fields: Any) -> Item:
    targets = [target] if isinstance(target, str) else list(target)
    return Item(
        id=str(id),
        input=input if isinstance(input, str) else list(map(_message, input)),
        target=targets if len(targets) > 1 else "".join(targets) or None,
        **fields,
    )


def _prompt(given: EvalSample, kind: Kind) -> Prompt:
    metadata = finite(given.metadata)
    fields = metadata.pop(OURS, {}).get("item", {})
    item = read_item(given.id, given.input, given.target, choices=given.choices, metadata=metadata, **fields)
    return Prompt(item=item, kind=kind, messages=list(map(_message, _asked(given))) or None)


def _asked(given: EvalSample) -> list[ChatMessage]:
    """The messages before the model's first turn. A few-shot prompt has turns of its own."""
    turns = (i for i, m in enumerate(given.messages) if m.role == "assistant" and m.source != "input")
    return given.messages[: next(turns, None)]


def _sample(given: EvalSample, model: str) -> Sample:
    turns = given.messages[len(_asked(given)) :] or [choice.message for choice in given.output.choices[:1]]
    turns = turns if OURS in given.metadata else with_every_call(given, turns)
    said = [each for turn in turns for each in _steps(turn)]
    calls = charges(given, model)
    calls = calls if given.events else for_each_turn(calls, said)
    costs = [each.cost for each in calls if each.cost is not None]
    fields: dict[str, Any] = {
        "item": str(given.id),
        "sample": given.epoch - 1,
        "trace": said if len(said) > 1 else None,
        "turn_reasoning": turn_reasoning(said),
        "tool_calls": [call for turn in said for call in turn.tool_calls or ()] or None,
        "usage": total_usage(calls) if calls else None,
        "charges": calls if len(calls) > 1 or any(each.model for each in calls) else None,
        "seconds": given.total_time,
        "cost": sum(costs) if costs and len(costs) == len(calls) else None,
    } | given.metadata.get(OURS, {}).get("sample", {})
    if failure := _failure(given):
        return Sample(**fields, status=failure.status, error=scrub(str(failure)))
    if not given.output.choices:
        return Sample(**fields, output=given.output.completion or None)
    choice = given.output.choices[0]
    parts = choice.message.content_list
    stop: Stop = "end" if given.output.completion.strip() or choice.message.tool_calls else "empty"
    if choice.stop_reason in ("max_tokens", "model_length"):
        stop = "length"
    elif any(part.type == "text" and part.refusal for part in parts):
        stop = "refusal"
    return Sample(**fields, output=given.output.completion, stop=stop, reasoning=_reasoning(choice.message))


def _reasoning(message: ChatMessage) -> str | None:
    """Where a service hides it, it may give a summary."""
    parts = (part for part in message.content_list if part.type == "reasoning")
    return (
        "\n\n".join(filter(None, (p.summary if p.redacted else p.reasoning or p.summary for p in parts)))
        or None
    )


def _steps(message: ChatMessage) -> Iterator[Message]:
    """A tool that the provider ran itself, such as a search, is a part of the turn that follows from it."""
    for part in message.content_list:
        if part.type == "tool_use":
            call = ToolCall(name=part.name, arguments=part.arguments, id=part.id)
            yield from hosted(call, f"Error: {part.error}" if part.error else part.result)
    rest = message.model_copy(update={"content": [p for p in message.content_list if p.type != "tool_use"]})
    yield reasoned(_message(rest), _reasoning(message))


def _failure(given: EvalSample) -> CallError | None:
    output = given.output
    reason = output.choices[0].stop_reason if output.choices else None
    # Inspect turns a refused request into a reply whose text is the error, and grades that.
    if reason == "content_filter":
        return CallError(output.error or "A content filter stopped the reply.", "filtered")
    if given.error:
        return CallError(given.error.message)
    if given.invalidation:
        return CallError(f"It was invalidated: {given.invalidation.reason or 'no reason is given'}.")
    if output.error or (reason == "model_length" and not (output.usage and output.usage.output_tokens)):
        return CallError(output.error or output.completion)
    return None


def _grade(given: EvalSample, grader: Grader, kind: Kind) -> Score | Judgment:
    fields: dict[str, Any] = {"item": str(given.id), "sample": given.epoch - 1}
    if not (score := (given.scores or {}).get(grader.scorer)):
        fields |= {"status": "error", "error": "Inspect did not score it."}
    elif (ours := (score.metadata or {}).get(OURS, {})).get("applies", True):
        fields |= {"doubtful": True} if ours.get("doubtful") and kind == "rule" else {}
        try:
            fields["value"] = read_score(score, grader.key)
        except CallError as error:
            fields |= {"status": "unreadable" if grader_failed(score) else "error", "error": str(error)}
    if kind == "rubric":
        return Judgment(**fields, text=(score and score.explanation) or "")
    return Score(**fields, extracted=score and score.answer, explanation=score and score.explanation)


def _message(message: ChatMessage) -> Message:
    parts = [_part(part) for part in message.content_list if part.type != "reasoning"]
    if message.role == "tool" and message.error:
        parts.append(TextPart(text=f"Error: {message.error.message}"))
    has_image = any(isinstance(part, ImagePart) for part in parts)
    calls = message.tool_calls if message.role == "assistant" else None
    return Message(
        role=message.role,
        content=parts if has_image else "\n".join(filter(None, (part.text for part in parts))),
        tool_calls=[ToolCall(name=c.function, arguments=finite(c.arguments), id=c.id) for c in calls or ()]
        or None,
        tool_call_id=message.tool_call_id if message.role == "tool" else None,
    )


def _part(part: Content) -> TextPart | ImagePart:
    if part.type == "image" and part.image.startswith(("data:image/", "http://", "https://")):
        detail: Any = part.detail if part.detail in ("low", "high") else None
        return ImagePart(image_url=ImageAddress(url=part.image, detail=detail))
    return TextPart(text=part.text if part.type == "text" else f"[{part.type}]")
