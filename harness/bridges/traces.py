"""What the readers of production traces share: a file's JSON documents, a trace, and a run made of traces.

An item takes its row's id, or else one made from its question, so two logs of the same questions pair. An error
that the application recovered from is no failure. Sound and files are only named, as in [input_audio].
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.bridges.chat_messages import Fields, finite, turn_reasoning
from harness.bridges.peer import PeerRun, number
from harness.errors import InputError
from harness.models.keys import scrub
from harness.models.reasoning import split_reasoning
from harness.models.replies import read_usage
from harness.records import Charge, Item, Message, Prompt, Record, Sample, Source, Stop, Usage, digest
from harness.store.log import total_usage
from harness.store.tables import table_name
from harness.store.text import notice

_OPENING = re.compile(r'\{\s*["}]|\[\s*(\{|\[\s*\{)')
_NEXT = re.compile(r"[\s,]*")
_WRAPPERS = ("data", "spans", "traces", "logs")
_SECRET = re.compile(r"(^|[\W_])(api.?key|key|authorization|secret|password|token|cookie|headers?)($|[\W_])")
_STOPS: dict[str, Stop] = {
    "length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "refusal": "refusal",
}

Document = tuple[str, Fields]
"""A JSON object, after its place in the file."""


@dataclass
class ProductionTrace:
    """One request to an application, and all that it did to answer."""

    asked: list[Message]
    turns: list[Message]
    """What followed: any tool calls and their results, then the reply."""
    error: str | None = None
    finish: str | None = None
    """Why the reply ended, in the provider's word."""
    id: str | None = None
    session: str | None = None
    model: str | None = None
    tools: list[dict[str, Any]] | None = None
    target: str | list[str] | None = None
    context: list[Any] | None = None
    charges: list[Charge] = field(default_factory=list)
    seconds: float | None = None
    cost: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Some loggers add the reply to the request's own list before they write it. It is never asked again.
        if self.asked and self.asked[-1].role == "assistant":
            self.asked, steps = split_at_question(self.asked)
            self.turns = steps[: -len(self.turns) or None] + self.turns


@dataclass(frozen=True)
class Traces:
    traces: list[ProductionTrace]
    notes: list[str]
    are_chats: bool = False
    """Each is one list of messages, as in a table of items: no reply was logged apart from its request."""
    end_with_user: bool = False
    has_task_columns: bool = False
    """Its rows have right answers, an `input` or an `output`, under the names that a table gives them."""


TraceImporter = Callable[[Fields, Iterator[Document]], Traces | None]
"""Takes a file's first object, and all of them. Returns None if the file has another format."""

TRACE_IMPORTERS: dict[str, TraceImporter] = {}


def trace_importer(name: str) -> Callable[[TraceImporter], TraceImporter]:
    """Register the reader of one format of traces."""
    return lambda read: TRACE_IMPORTERS.setdefault(name, read)


def documents(path: Path, text: str) -> Iterator[Document]:
    """The objects in a JSON array, or one after another. A console's other lines may lie between them."""
    decoder, position, counted, line, skipped, found = json.JSONDecoder(), 0, 0, 1, 0, False
    while (position := _NEXT.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", counted, position)
        counted = position
        if not _OPENING.match(text, position):
            skipped += 1
            position = text.find("\n", position) + 1 or len(text)
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            where = getattr(error, "lineno", line)
            raise InputError(
                f"{path}, line {line}: not whole JSON (it breaks off on line {where}). Mend or remove it."
            ) from None
        if isinstance(value, dict) and "messages" not in value:
            inner = (value[key] for key in _WRAPPERS if isinstance(value.get(key), list))
            value = next(filter(None, inner), value)
        found = True
        if isinstance(value := _named(value), dict):
            yield f"{path}, line {line}", value
        else:
            yield from ((f"{path}, entry {number}", _named(each)) for number, each in enumerate(value, 1))
    if skipped and found:
        notice(path, f"lines that are not JSON were left out: {skipped:,}.")


def _named(value: Any) -> Any:
    """A bare list of messages is one chat."""
    is_chat = isinstance(value, list) and all(isinstance(each, dict) and "role" in each for each in value)
    return {"messages": value} if is_chat else value


def split_at_question(chat: Sequence[Message]) -> tuple[list[Message], list[Message]]:
    """A chat up to the user's last turn, and what followed. Without a user, up to the model's first turn."""
    roles = [message.role for message in chat]
    cut = len(roles) - roles[::-1].index("user") if "user" in roles else 0
    cut = roles.index("assistant", cut) if "assistant" in roles[cut:] else len(roles)
    return list(chat[:cut]), list(chat[cut:])


def amount(value: object) -> float | None:
    """A count, a time or a cost, which a logger may have written as text."""
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?([eE]-\d+)?", value.strip()):
        value = float(value)
    return None if (found := number(value)) is None or found < 0 else found


def usage_of(*tokens: object) -> Usage | None:
    """`read_usage` of counts as they were logged."""
    return read_usage(*(None if (count := amount(each)) is None else int(count) for each in tokens))


def _is_secret(name: str) -> bool:
    return _SECRET.search(name.lower()) is not None


def as_run(path: Path, found: Traces) -> PeerRun:
    """Nothing is graded yet, so every item waits for a judge, as those of a table of pairs do."""
    traces = found.traces
    models = sorted({trace.model for trace in traces if trace.model})
    has_tools = any(trace.tools or any(turn.tool_calls for turn in trace.turns) for trace in traces)
    records: list[Record] = []
    for trace, item in zip(traces, _items(traces), strict=True):
        records += [Prompt(item=item, kind="pairwise"), _sample(trace, item.id, models, has_tools)]
    system = Source(name=models[0] if len(models) == 1 else table_name(path), models=models)
    notes = found.notes + [f"Several models replied: {', '.join(models)[:200]}."] * (len(models) > 1)
    return PeerRun(table_name(path), system, records, notes, ())


def _items(traces: Sequence[ProductionTrace]) -> Iterator[Item]:
    """Ids are the log's own, or else follow from the question, so that two logs of the same questions pair."""
    questions = [Item(input=trace.asked).question for trace in traces]
    ids = [trace.id or digest([question, None]) for trace, question in zip(traces, questions, strict=True)]
    times, repeats = Counter(ids), Counter(questions)
    taken, copies = set(ids), Counter[str]()
    for trace, id, question in zip(traces, ids, questions, strict=True):
        own = id
        while copies[id] and own in taken:
            copies[id] += 1
            own = f"{id}-{copies[id]}"
        copies[id] = copies[id] or 1
        taken.add(own)
        # Replies to one question are no more independent than those of one session.
        alike = id if times[id] > 1 else digest([question, None]) if repeats[question] > 1 else None
        metadata = {"logged_model": trace.model} | trace.metadata
        yield Item(
            id=own,
            input=trace.asked or "",
            target=trace.target,
            cluster=trace.session or (alike if question else None),
            tools=trace.tools,
            metadata=finite({k: v for k, v in metadata.items() if v is not None and not _is_secret(k)}),
        )


def _sample(trace: ProductionTrace, id: str, models: Sequence[str], has_tools: bool) -> Sample:
    """With tools in use, a reply without calls has an empty list of them: none was made, and none lost."""
    said = [turn for turn in trace.turns if turn.role == "assistant"]
    finish = (trace.finish or "").lower()
    done: dict[str, Any] = {"item": id, "turn_reasoning": turn_reasoning([*trace.asked, *trace.turns])}
    if finish == "content_filter" or trace.error or finish == "error" or not said:
        # What an agent did before it failed is what a reader needs most.
        done = done | {"trace": trace.turns} if any(turn.tool_calls for turn in said) else {"item": id}
        if finish == "content_filter":
            return Sample(**done, status="filtered", error="A content filter stopped the reply.")
        return Sample(**done, status="error", error=scrub(trace.error or "No reply was recorded."))
    text, thoughts = split_reasoning(said[-1].words)
    return Sample(
        **done,
        output=text,
        reasoning=getattr(said[-1], "reasoning", None) or thoughts or None,
        stop=_STOPS.get(finish, "end" if text.strip() or said[-1].tool_calls else "empty"),
        trace=trace.turns if len(trace.turns) > 1 else None,
        tool_calls=[call for turn in said for call in turn.tool_calls or ()] if has_tools else None,
        context=finite(trace.context),
        usage=total_usage(trace.charges) if trace.charges else None,
        charges=trace.charges if len(trace.charges) > 1 or (trace.charges and len(models) > 1) else None,
        seconds=trace.seconds,
        cost=trace.cost,
    )
