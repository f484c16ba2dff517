"""Getting one sample from a system: a single reply, or a conversation."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from harness.errors import CallError
from harness.models.prices import cost_of
from harness.records import Item, Sample, ToolCall
from harness.runner.asking import charges_of, totals
from harness.runner.calls import Caller, TimedReply
from harness.tasks.conversation import Conversation
from harness.tasks.systems import ReadySystem


async def reply(
    caller: Caller, system: ReadySystem, item: Item[Any], index: int, fresh_since: str | None
) -> tuple[Sample, TimedReply | None]:
    """The sample, and an answer that is yet to be cached. No reply older than `fresh_since` is used."""
    fresh, model = fresh_since is not None, system.model
    # An empty list says that tools were on offer, and that any call would have been seen.
    sees_calls = (item.tools or system.tools) and not (model.recorded or model.is_function)
    none_called: list[ToolCall] | None = [] if sees_calls else None
    if not system.converses(item):
        since = fresh_since if model.asks else None
        answer = await caller.generate(
            model, system.request(item, index), fresh=fresh, since=since, priced_as=system.source
        )
        return Sample(item=item.id, sample=index, **_fields([answer], none_called)), answer
    conversation = Conversation(system, item, index)
    # Else a budget could be spent on the first turns of many conversations, and each run would begin them again.
    async with nullcontext() if model.takes("messages") else caller.room_for(system.calls(item)):
        answers = await _converse(caller, conversation, system, fresh_since)
    fields = _fields(answers, none_called) | totals(
        [charge for each in answers for charge in charges_of(each.reply)]
    )
    # One turn may give its calls in `tool_calls`, and another only in its trace.
    made = [call for turn in conversation.trace[conversation.start :] for call in turn.tool_calls or ()]
    fields["tool_calls"] = made or fields["tool_calls"]
    fields["turn_reasoning"] = conversation.reasoning if any(conversation.reasoning[:-1]) else None
    sample = Sample(item=item.id, sample=index, **fields | {"trace": conversation.trace})
    if sample.cost is None:
        sample = sample.model_copy(update={"cost": cost_of(sample, system.source, caller.limits.prices)})
    return sample, None


async def _converse(
    caller: Caller, conversation: Conversation, system: ReadySystem, fresh_since: str | None
) -> list[TimedReply]:
    """The system's reply to each turn."""
    answers = []
    while turn := conversation.next:
        try:
            answer = await caller.generate(
                turn.model,
                turn.request,
                fresh=fresh_since is not None or not turn.is_cacheable,
                since=fresh_since if turn.is_cacheable else None,
                priced_as=None if turn.is_users else system.source,
            )
            conversation.add(answer.reply)
        except CallError as error:
            error.args = (f"{turn.name}: {error}",)
            raise
        if turn.is_cacheable:
            caller.keep(answer, at_once=True)
        if not turn.is_users:
            answers.append(answer)
    return answers


def _fields(answers: Sequence[TimedReply], none_called: list[ToolCall] | None) -> dict[str, Any]:
    """Of the last reply, but with the time and the tool calls of them all."""
    last, cached = answers[-1].reply, all(answer.cached for answer in answers)
    seconds = sum(answer.seconds for answer in answers)
    calls = [call for answer in answers for call in answer.reply.tool_calls or ()]
    return {
        "output": last.text,
        "reasoning": last.reasoning,
        "stop": last.stop,
        "usage": last.usage,
        "charges": last.charges,
        "cost": last.cost,
        "data": last.data,
        "context": last.context,
        "tool_calls": calls or (last.tool_calls if none_called is None else none_called),
        "trace": last.trace,
        "seconds": round(seconds, 6) if all(answer.is_timed for answer in answers) else None,
        "cached": cached,
        "created": answers[0].created if cached else None,
    }
