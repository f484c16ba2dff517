"""OpenTelemetry's GenAI spans as traces: all the spans of one trace id are one reply."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.bridges.chat_messages import Fields, decoded, first, is_spare, read_call, reasoned, tool_result
from harness.bridges.otel_messages import Exchange, read_exchange
from harness.bridges.otel_spans import Span, ancestors, is_telemetry, read_spans
from harness.bridges.peer import reading
from harness.bridges.traces import (
    Document,
    ProductionTrace,
    Traces,
    amount,
    split_at_question,
    trace_importer,
    usage_of,
)
from harness.errors import InputError
from harness.records import Charge, Message, Usage

_CAPTURE = (
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental where the application runs. Older "
    "instrumentations take =true, and write the messages as log records: put those in the same file."
)
_KINDS = {
    "chat": "model",
    "text_completion": "model",
    "completion": "model",
    "generate_content": "model",
    "invoke_agent": "agent",
    "invoke_workflow": "agent",
    "execute_tool": "tool",
    "embeddings": "embedding",
    "embedding": "embedding",
}
_MODEL_MARKS = ("gen_ai.request.model", "gen_ai.prompt", "gen_ai.input.messages", "gen_ai.usage")
_SESSIONS = (
    "session.id",
    "gen_ai.conversation.id",
    "gen_ai.session.id",
    "traceloop.association.properties.session_id",
)
_KEPT = ("service.name", "service.version", "deployment.environment.name", "gen_ai.agent.name", "user.id")
_NOT_OURS = (
    "gen_ai.",
    "llm.",
    "http.",
    "url.",
    "server.",
    "logfire.",
    "pydantic_ai.",
    "traceloop.",
    "error.",
    "input.",
    "output.",
    "ai.",
)


@trace_importer("OpenTelemetry")
def _import(head: Fields, documents: Iterator[Document]) -> Traces | None:
    if not is_telemetry(head):
        return None
    rows = list(documents)
    path = rows[0][0].rpartition(", ")[0]
    grouped: dict[str, list[Span]] = {}
    for span in read_spans(rows):
        grouped.setdefault(span.trace, []).append(span)
    trees = [tree for tree in map(_Tree, grouped.values()) if tree.exchanges]
    if not trees:
        raise InputError(
            f"{path} holds no span of a call to a model: none has gen_ai attributes. Export the spans of an "
            "instrumented model client."
        )
    traces = []
    for tree in trees:
        with reading(f"{path}, trace {tree.spans[0].trace}", "as the GenAI conventions have it"):
            traces.append(tree.trace())
    if not any(trace.asked for trace in traces):
        raise InputError(f"{path}: its spans hold no messages, as their content was not captured. {_CAPTURE}")
    several = sum(tree.has_several_questions for tree in trees)
    note = (
        f"In {several:,} traces the model was asked more than one question. The last reply is the output, "
        "while the tokens and the time are the whole trace's."
    )
    return Traces(traces, [note] * bool(several))


def _kind(span: Span) -> str | None:
    if operation := first(span.attributes, "gen_ai.operation.name", "llm.request.type"):
        return _KINDS.get(str(operation).strip().lower())
    if "gen_ai.tool.name" in span.attributes:
        return "tool"
    names = [*span.attributes, *(name for name, _ in span.events)]
    return "model" if any(name.startswith((*_MODEL_MARKS, "gen_ai.user.message")) for name in names) else None


class _Tree:
    """The spans of one trace, in order of their start."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self._by_id = {span.id: span for span in spans}
        self._kinds = {span.id: _kind(span) for span in spans}
        self.exchanges: dict[str, Exchange] = {}
        for span in self._of("model", "agent"):
            with reading(f"{span.place}, span {span.id}", "as the GenAI conventions have it"):
                self.exchanges[span.id] = read_exchange(span)
        # A model that a tool calls works for the tool, and does not speak to the user.
        self._own = [s for s in spans if all(self._kinds[a.id] != "tool" for a in self._above(s))]
        speakers = [s for s in self._own if s.id in self.exchanges] or self._of("model", "agent")
        captured = [span for span in speakers if self.exchanges[span.id].asked]
        self._calls = self._innermost(
            [span for span in speakers if self._kinds[span.id] == "model"], captured
        )
        agents = [s for s in captured if self._kinds[s.id] == "agent" and self.exchanges[s.id].said]
        self._agents = [s for s in agents if not any(above in agents for above in self._above(s))]
        self._calls = self._calls or speakers

    def _of(self, *kinds: str) -> list[Span]:
        return [span for span in self.spans if self._kinds[span.id] in kinds]

    def _above(self, span: Span) -> list[Span]:
        return ancestors(span, self._by_id)

    def _innermost(self, spans: Sequence[Span], wanted: Sequence[Span]) -> list[Span]:
        """One span for each call that two libraries both recorded: the inner, unless only the outer is wanted."""
        ids = {span.id for span in wanted}
        around = {
            above.id for span in spans for above in self._above(span) if span.id in ids or above.id not in ids
        }
        kept = {span.id: span for span in spans if span.id not in around}
        return [s for s in kept.values() if not any(above.id in kept for above in self._above(s))]

    @property
    def has_several_questions(self) -> bool:
        asked = (split_at_question(self.exchanges[s.id].asked)[0] for s in self._agents or self._calls)
        return len({chat[-1].text for chat in asked if chat}) > 1

    def trace(self) -> ProductionTrace:
        last, final = self._calls[-1], (self._agents or self._calls)[-1]
        exchange, inner = self.exchanges[final.id], self.exchanges[last.id]
        asked, turns = self._conversation(final)
        errors = (span.error for span in (final, last, *self._above(last)))
        about = {k: v for s in (*self.spans, last) for k, v in (s.resource | s.attributes).items()}
        times = [time for span in self.spans for time in (span.start, span.end) if time is not None]
        documents = (decoded(span.attributes.get("gen_ai.retrieval.documents")) for span in self.spans)
        billed = self._billed()
        costs = [amount(first(s.attributes, "gen_ai.usage.cost", "operation.cost")) for s in billed]
        session = first(about, *_SESSIONS)
        return ProductionTrace(
            asked=asked,
            turns=turns,
            error=next(filter(None, errors), None)
            or (None if asked and exchange.said else f"Its messages were not captured whole. {_CAPTURE}"),
            finish=exchange.finish or inner.finish,
            session=None if session is None else str(session),
            model=None if last.error else _model(last) or None,
            tools=next((e.tools for e in (inner, exchange, *self.exchanges.values()) if e.tools), None),
            context=[each for found in documents if isinstance(found, list) for each in found] or None,
            charges=[Charge(model=_model(span), usage=_usage(span)) for span in billed],
            seconds=round(max(times) - min(times), 6) if len(times) > 1 else None,
            cost=sum(cost or 0 for cost in costs) if costs and None not in costs else None,
            metadata=self._metadata(about) | {"response_id": last.attributes.get("gen_ai.response.id")},
        )

    def _metadata(self, about: Fields) -> dict[str, Any]:
        """Of the first span's attributes, only those that the application set."""
        own = {k: v for k, v in self.spans[0].attributes.items() if "." in k and not k.startswith(_NOT_OURS)}
        return {"trace_id": self.spans[0].trace} | own | {key: about.get(key) for key in _KEPT}

    def _billed(self) -> list[Span]:
        """An agent's tokens are the sum of its calls', so they count only if no call has its own."""
        counted = [
            span for span in self.spans if span.id in self.exchanges or self._kinds[span.id] == "embedding"
        ]
        counted = [span for span in counted if _usage(span)]
        calls = [s for s in self._of("model", "embedding") if s in counted or not s.error]
        if not any(self._kinds[span.id] == "model" for span in counted):
            calls = [span for span in counted if self._kinds[span.id] == "agent"] or calls
        return self._innermost(calls, counted)

    def _conversation(self, final: Span) -> tuple[list[Message], list[Message]]:
        """What was asked, and the turns that followed."""
        exchange, last = self.exchanges[final.id], self.exchanges[self._calls[-1].id]
        if len(self._calls) == 1 and not self._agents and not self._of("tool"):
            return exchange.asked, exchange.said
        asked, steps = split_at_question(exchange.asked)
        if self._agents and len(exchange.said) == 1:
            steps = split_at_question(last.asked)[1]
        if not any(message.role == "user" for message in asked):
            # The service kept the history, or the call that failed recorded nothing.
            earlier = (self.exchanges[span.id].asked for span in (*self._calls, *self._of("agent")))
            asked, steps = split_at_question(next(filter(None, earlier), []))[0], []
        if asked and asked[0].role != "system":
            asked = [message for message in last.asked[:1] if message.role == "system"] + asked
        return asked, self._with_missing_steps(asked, [*steps, *exchange.said])

    def _with_missing_steps(self, asked: list[Message], turns: list[Message]) -> list[Message]:
        """Add the tool calls and results that are in other spans, but not in the last call's own history."""
        executed: set[str | None] = set()
        for span in self._own:
            if span in self._calls:
                steps = [message for message in self.exchanges[span.id].said if message.tool_calls]
            else:
                steps = (
                    _tool_turns(span, [*asked, *turns], executed) if self._kinds[span.id] == "tool" else []
                )
                executed.update(step.tool_call_id for step in steps)
            for step in steps:
                if not any(_is_same(step, known) for known in (*asked, *turns)):
                    is_open = turns and (turns[-1].tool_calls or turns[-1].role == "tool")
                    turns.insert(len(turns) - (not (is_open and step.role == "tool")), step)
        return list(map(self._with_reasoning, turns))

    def _with_reasoning(self, turn: Message) -> Message:
        """A later call's history, or an agent's span, often leaves out what the call that made the turn has."""
        made = (each for span in self._calls for each in self.exchanges[span.id].said)
        same = (m for m in made if (_is_same(m, turn) if m.tool_calls else m.text == turn.text))
        return reasoned(turn, next(filter(None, (getattr(m, "reasoning", None) for m in same)), None))


def _tool_turns(span: Span, known: Sequence[Message], executed: set[str | None]) -> list[Message]:
    """Where the span or the model's call has no id, they are matched by name and arguments, each call once."""
    fields = {key: span.attributes.get(f"gen_ai.tool.call.{key}") for key in ("id", "arguments", "result")}
    call = read_call(fields | {"name": span.attributes.get("gen_ai.tool.name") or "tool"}, span.id)
    made = [each for turn in known for each in turn.tool_calls or () if each.id not in executed]
    named = (each for each in made if each.name == call.name)
    alike = (each for each in named if fields["arguments"] is None or each.arguments == call.arguments)
    call = next((each for each in alike if not fields["id"] or is_spare(each.id)), call)
    result = f"Error: {span.error}" if span.error else fields["result"]
    return [Message(role="assistant", content="", tool_calls=[call]), tool_result(call.id, result)]


def _is_same(step: Message, known: Message) -> bool:
    if step.role == "tool":
        return step.tool_call_id == known.tool_call_id
    return any(
        (call.name, call.arguments) == (other.name, other.arguments)
        if is_spare(call.id)
        else call.id == other.id
        for call in step.tool_calls or ()
        for other in known.tool_calls or ()
    )


def _model(span: Span) -> str:
    return str(first(span.attributes, "gen_ai.response.model", "gen_ai.request.model") or "")


def _usage(span: Span) -> Usage | None:
    """An embedding has no output."""
    input = first(span.attributes, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
    output = first(span.attributes, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
    cached = (
        first(span.attributes, f"gen_ai.usage.{way}.input_tokens", f"gen_ai.usage.{way}_input_tokens")
        for way in ("cache_read", "cache_creation")
    )
    return usage_of(input, 0 if output is None and _kind(span) == "embedding" else output, *cached)
