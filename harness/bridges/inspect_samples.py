"""Inspect's samples as our records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from harness.bridges.peer import as_text
from harness.errors import CallError
from harness.models.keys import scrub
from harness.models.replies import read_usage
from harness.records import Item, Judgment, Kind, Message, Prompt, Record, Sample, Score, Stop, Usage
from harness.scorers.inspect import grader_failed, read_score

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample
    from inspect_ai.model import ChatMessage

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
    samples: Sequence[EvalSample], model: str, grader: Grader, as_exported: bool
) -> Iterator[Record]:
    seen = set()
    for given in samples:
        ours = given.metadata.get(OURS, {})
        kind: Kind = ours.get("kind", "rule") if as_exported else "rule"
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
    metadata = to_jsonable_python(given.metadata, inf_nan_mode="null", fallback=str)
    fields = metadata.pop(OURS, {}).get("item", {})
    item = read_item(given.id, given.input, given.target, choices=given.choices, metadata=metadata, **fields)
    return Prompt(item=item, kind=kind, messages=list(map(_message, _asked(given))) or None)


def _asked(given: EvalSample) -> list[ChatMessage]:
    """The messages before the model's first turn. A few-shot prompt has turns of its own."""
    turns = (i for i, m in enumerate(given.messages) if m.role == "assistant" and m.source != "input")
    return given.messages[: next(turns, None)]


def _sample(given: EvalSample, model: str) -> Sample:
    turns = given.messages[len(_asked(given)) :]
    fields: dict[str, Any] = {
        "item": str(given.id),
        "sample": given.epoch - 1,
        "trace": list(map(_message, turns)) if len(turns) > 1 else None,
        "usage": _usage(given, model),
        "seconds": given.total_time,
    }
    if failure := _failure(given):
        return Sample(**fields, status=failure.status, error=scrub(str(failure)))
    if not given.output.choices:
        return Sample(**fields, output=given.output.completion or None)
    choice = given.output.choices[0]
    parts = choice.message.content_list
    stop: Stop = "end" if given.output.completion.strip() else "empty"
    if choice.stop_reason in ("max_tokens", "model_length"):
        stop = "length"
    elif any(part.type == "text" and part.refusal for part in parts):
        stop = "refusal"
    thoughts = "\n\n".join(part.reasoning for part in parts if part.type == "reasoning" and not part.redacted)
    return Sample(**fields, output=given.output.completion, stop=stop, reasoning=thoughts or None)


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


def _usage(given: EvalSample, model: str) -> Usage | None:
    if not (usage := given.model_usage.get(model)):
        return None
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return read_usage(usage.input_tokens + cached, usage.output_tokens)


def _grade(given: EvalSample, grader: Grader, kind: Kind) -> Score | Judgment:
    fields: dict[str, Any] = {"item": str(given.id), "sample": given.epoch - 1}
    if not (score := (given.scores or {}).get(grader.scorer)):
        fields |= {"status": "error", "error": "Inspect did not score it."}
    else:
        try:
            fields["value"] = read_score(score, grader.key)
        except CallError as error:
            fields |= {"status": "unreadable" if grader_failed(score) else "error", "error": str(error)}
    if kind == "rubric":
        return Judgment(**fields, text=(score and score.explanation) or "")
    return Score(**fields, extracted=score and score.answer, explanation=score and score.explanation)


def _message(message: ChatMessage) -> Message:
    parts = (part for part in message.content_list if part.type != "reasoning")
    lines = [part.text if part.type == "text" else f"[{part.type}]" for part in parts]
    if message.role == "assistant":
        lines += [f"{call.function}({as_text(call.arguments)})" for call in message.tool_calls or []]
    elif message.role == "tool" and message.error:
        lines.append(f"Error: {message.error.message}")
    return Message(role=message.role, content="\n".join(filter(None, lines)))
