"""What a system said and did on the way to its last reply, which a judge sees as well."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from harness.records import Message, Sample, ToolCall, short_hash


class Opening(NamedTuple):
    """Recognises an item's own chat history, which a trace may repeat."""

    turns: int
    hash: int

    @classmethod
    def of(cls, chat: Sequence[Message]) -> Self:
        spoken = [(turn.role, turn.words) for turn in chat if turn.role != "system"]
        return cls(len(spoken), short_hash(repr(spoken)))


def _span(sample: Sample, opening: Opening | None) -> slice:
    trace = sample.trace or []
    spoken = [index for index, turn in enumerate(trace) if turn.role != "system"]
    start = 0
    if opening and 0 < opening.turns <= len(spoken):
        after = spoken[opening.turns - 1] + 1
        start = after if Opening.of(trace[:after]) == opening else 0
    while start < len(trace) and trace[start].role in ("system", "user"):
        start += 1
    last = trace[-1] if start < len(trace) else None
    is_reply = last and last.role == "assistant" and last.words.strip() == (sample.output or "").strip()
    return slice(start, len(trace) - bool(is_reply))


def steps(sample: Sample, opening: Opening | None) -> list[Message]:
    """The turns between the question and the last reply. A trace may hold those two as well, or not."""
    return (sample.trace or [])[_span(sample, opening)]


def earlier_words(sample: Sample, opening: Opening | None) -> list[str]:
    """The system's own texts before its last reply."""
    return [turn.words for turn in steps(sample, opening) if turn.role == "assistant" and turn.words]


def calls_made(sample: Sample, opening: Opening | None) -> list[ToolCall]:
    """Its `tool_calls`, or else those in its trace."""
    turns = (sample.trace or [])[_span(sample, opening).start :]
    return sample.tool_calls or [call for turn in turns for call in turn.tool_calls or ()]


def last_calls(sample: Sample, opening: Opening | None) -> list[ToolCall]:
    """The calls that none of its `steps` shows."""
    calls = list(calls_made(sample, opening))
    for shown in (call for turn in steps(sample, opening) for call in turn.tool_calls or ()):
        if same := [call for call in calls if (call.name, call.arguments) == (shown.name, shown.arguments)]:
            calls.remove(same[0])
    return calls


def reworded(sample: Sample, opening: Opening | None, change: Callable[[str], str]) -> Sample:
    """A copy in which every text of the system's own is changed."""
    start = _span(sample, opening).start
    trace = sample.trace and [
        turn.model_copy(update={"content": change(turn.words)})
        if index >= start and turn.role == "assistant" and turn.words
        else turn
        for index, turn in enumerate(sample.trace)
    ]
    output = change(sample.output or "")
    if trace and start <= _span(sample, opening).stop < len(trace):
        trace[-1] = trace[-1].model_copy(update={"content": output})
    return sample.model_copy(update={"output": output, "trace": trace})
