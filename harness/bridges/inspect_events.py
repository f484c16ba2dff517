"""What only the events of an Inspect sample hold: each call to a model, and the turns that an agent took out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from harness.models.replies import read_usage
from harness.records import Charge, Usage

if TYPE_CHECKING:
    from inspect_ai.event import Event, ModelEvent
    from inspect_ai.log import EvalSample
    from inspect_ai.model import ChatMessage, ModelUsage


def _solving(events: Sequence[Event]) -> Iterator[Event]:
    """Without a scorer's, which may call the same model. Newer logs mark a scorer by a span, older ones by steps."""
    scoring: set[str] = set()
    in_step = False
    for event in events:
        if event.event == "span_begin" and (
            event.type in ("scorer", "scorers") or event.parent_id in scoring
        ):
            scoring.add(event.id)
        elif event.event == "step" and event.type == "scorer":
            in_step = event.action == "begin"
        elif not in_step and event.span_id not in scoring:
            yield event


def _answered(events: Sequence[Event] | Iterator[Event]) -> list[ModelEvent]:
    return [e for e in events if e.event == "model" and e.output.choices and not e.error]


def charges(given: EvalSample, model: str) -> list[Charge]:
    """The system's calls, to any model. Tokens that no event accounts for are those of one more call."""
    found = [
        _charge("" if event.model == model else event.model, event.output.usage)
        for event in _answered(_solving(given.events))
    ]
    whole = _charge("", given.model_usage.get(model))
    if not whole.usage:
        return found
    billed = [
        _usage(e.output.usage) for e in _answered(given.events) if e.model == model and e.cache != "read"
    ]
    rest = Usage(
        input=whole.usage.input - sum(each.input for each in billed if each),
        output=whole.usage.output - sum(each.output for each in billed if each),
    )
    if not any(each.usage for each in found):
        return [whole]
    return found + [Charge(model="", usage=rest)] * (min(rest.input, rest.output) > 0)


def _charge(model: str, usage: ModelUsage | None) -> Charge:
    return Charge(model=model, usage=_usage(usage), cost=usage.total_cost if usage else None)


def _usage(usage: ModelUsage | None) -> Usage | None:
    if usage is None:
        return None
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    return read_usage(usage.input_tokens + read + written, usage.output_tokens, read, written)


def with_every_call(given: EvalSample, turns: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Put back the tool calls that the messages lack, with their results.

    `react` takes out its call to submit, a limit drops the turn that reached it, and a sub-agent has its own messages.
    """
    events = list(_solving(given.events))
    kept, place = list(turns), 0
    for at, event in enumerate(events):
        if not (event.event == "model" and _answered([event])):
            continue
        said = _resolved(event.output.message, given)
        same = next((i for i in range(place, len(kept)) if _is_same(kept[i], said)), None)
        if same is None and place < len(kept) and _is_reworded(kept[-1], said, given):
            same = len(kept) - 1
        if same is None and not said.tool_calls:
            continue
        if same is None:
            kept.insert(same := place, said)
            lacking = _call_ids(said)
        elif lacking := [id for id in _call_ids(said) if id not in _call_ids(kept[same])]:
            kept[same] = said
        place = same + 1
        while place < len(kept) and kept[place].role == "tool":
            place += 1
        results = list(_results(given, events[at:], lacking)) if lacking else []
        kept[place:place] = results
        place += len(results)
    return kept


def _call_ids(turn: ChatMessage) -> list[str]:
    return [call.id for call in turn.tool_calls or ()] if turn.role == "assistant" else []


def _is_same(turn: ChatMessage, said: ChatMessage) -> bool:
    has_same_calls = bool(_call_ids(said)) and _call_ids(turn) == _call_ids(said)
    return turn.role == "assistant" and (has_same_calls or (turn.id is not None and turn.id == said.id))


def _is_reworded(last: ChatMessage, said: ChatMessage, given: EvalSample) -> bool:
    """Whether the last turn is the model's last output, with the answer written in place of its call."""
    is_output = bool(given.output.choices) and _is_same(given.output.message, said)
    return is_output and last.role == "assistant" and not last.tool_calls and last.text.startswith(said.text)


def _results(given: EvalSample, later: Sequence[Event], ids: Sequence[str]) -> Iterator[ChatMessage]:
    from inspect_ai.model import ChatMessageTool

    for id in ids:
        if event := next((each for each in later if each.event == "tool" and each.id == id), None):
            result: Any = event.result
            content = (
                result if isinstance(result, list) else [result] if hasattr(result, "type") else str(result)
            )
            yield _resolved(ChatMessageTool(content=content, tool_call_id=id, error=event.error), given)


def _resolved(message: Any, given: EvalSample) -> Any:
    """An event holds a long text as a reference to an attachment."""

    def resolved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolved(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(resolved, value))
        is_reference = isinstance(value, str) and value.startswith("attachment://")
        return given.attachments.get(value.removeprefix("attachment://"), value) if is_reference else value

    return message.model_validate(resolved(message.model_dump())) if given.attachments else message
