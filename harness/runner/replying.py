"""Getting one sample from a system: a single reply, or a conversation."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from harness.errors import CallError
from harness.models.prices import cost_of
from harness.records import Item, Sample, ToolCall
from harness.runner.asking import charges_of, totals
from harness.runner.caching import TimedReply
from harness.runner.calls import Caller
from harness.tasks.conversation import Conversation
from harness.tasks.systems import ReadySystem


async def reply(
    caller: Caller, system: ReadySystem, item: Item[Any], index: int, fresh_since: str | None
) -> tuple[Sample, TimedReply | None]:
    """The sample, and a reply that is yet to be cached. No reply older than `fresh_since` is used."""
    fresh, model = fresh_since is not None, system.model
    # An empty list says that tools were on offer, and that any call would have been seen.
    sees_calls = (item.tools or system.tools) and not (model.recorded or model.is_function)
    none_called: list[ToolCall] | None = [] if sees_calls else None
    if not system.converses(item):
        since = fresh_since if model.asks else None
        timed = await caller.generate(
            model, system.request(item, index), fresh=fresh, since=since, priced_as=system.source
        )
        return Sample(item=item.id, sample=index, **_fields([timed], none_called)), timed
    conversation = Conversation(system, item, index)
    # Else a budget could be spent on the first turns of many conversations, and each run would begin them again.
    async with nullcontext() if model.takes("messages") else caller.room_for(system.calls(item)):
        replies = await _converse(caller, conversation, system, fresh_since)
    fields = _fields(replies, none_called) | totals(
        [charge for each in replies for charge in charges_of(each.reply)]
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
    replies = []
    while turn := conversation.next:
        try:
            timed = await caller.generate(
                turn.model,
                turn.request,
                fresh=fresh_since is not None or not turn.is_cacheable,
                since=fresh_since if turn.is_cacheable else None,
                priced_as=None if turn.is_users else system.source,
            )
            conversation.add(timed.reply)
        except CallError as error:
            error.args = (f"{turn.name}: {error}",)
            raise
        if turn.is_cacheable:
            caller.keep(timed, at_once=True)
        if not turn.is_users:
            replies.append(timed)
    return replies


def _fields(replies: Sequence[TimedReply], none_called: list[ToolCall] | None) -> dict[str, Any]:
    """Of the last reply, but with the time and the tool calls of them all."""
    last, cached = replies[-1].reply, all(timed.cached for timed in replies)
    seconds = sum(timed.seconds for timed in replies)
    calls = [call for timed in replies for call in timed.reply.tool_calls or ()]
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
        "seconds": round(seconds, 6) if all(timed.is_timed for timed in replies) else None,
        "cached": cached,
        "created": replies[0].created if cached else None,
    }
