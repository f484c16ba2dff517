"""OpenTelemetry's spans and log records, from OTLP JSON or as the SDK's console exporters print them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from harness.bridges.chat_messages import Fields, decoded, first
from harness.bridges.peer import reading
from harness.bridges.traces import Document, amount

_BATCHES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
_INPUTS = ("gen_ai.input.messages", "gen_ai.prompt")
_BARE = {
    *("name", "kind", "status", "context", "resource", "events"),
    *("trace_id", "span_id", "parent_id", "parent_span_id", "start_time", "end_time"),
    *("traceId", "spanId", "parentSpanId", "startTime", "endTime", "startTimeUnixNano", "endTimeUnixNano"),
}
_FAILED = ("2", "ERROR", "STATUS_CODE_ERROR")


@dataclass(eq=False)
class Span:
    place: str
    trace: str
    id: str
    parent: str | None
    start: float | None
    end: float | None
    error: str | None
    attributes: dict[str, Any]
    resource: dict[str, Any]
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Each one's name and fields, those of the log records that were made within it among them."""


def is_telemetry(document: Fields) -> bool:
    """Whether it is a batch, a span with its ids, or any object whose fields have the conventions' names."""
    has_ids = _own(document, "trace") and _own(document, "span")
    if has_ids and ("attributes" in document or document.keys() <= _BARE):
        return True
    given = document.get("attributes"), document.get("events")
    pairs = (each for found in given if isinstance(found, list) for each in found if isinstance(each, dict))
    names = [*(given[0] if isinstance(given[0], dict) else ()), *(first(p, "key", "name") for p in pairs)]
    return (
        any(str(name).startswith("gen_ai.") for name in names)
        or any(name.startswith(_INPUTS) for name in document)
        or any(isinstance(document.get(key), list) for key in _BATCHES)
    )


def read_spans(documents: Iterable[Document]) -> list[Span]:
    """In order of their start. A span that was exported twice counts once."""
    spans: dict[tuple[str, str], Span] = {}
    records = []
    for place, document in documents:
        with reading(place, "a span as OpenTelemetry writes it"):
            for given, resource in _entries(document):
                trace, id = _own(given, "trace"), _own(given, "span")
                if "body" in given or first(given, "eventName", "event_name"):
                    records.append(((trace, id), _event(given)))
                else:
                    id = id if id and (trace or (trace, id) not in spans) else f"number {len(spans) + 1}"
                    spans[trace, id] = _span(place, trace, id, given, resource)
    for key, event in records:
        if key in spans:
            spans[key].events.append(event)
    untraced = {id: span for (trace, id), span in spans.items() if not trace}
    for span in untraced.values():
        root = [span, *ancestors(span, untraced)][-1]
        span.trace = f"of span {root.parent or root.id}"
    return sorted(spans.values(), key=lambda span: span.start or 0)


def ancestors(span: Span, by_id: Mapping[str, Span]) -> list[Span]:
    """Its parent first."""
    found: dict[str, Span] = {}
    while (parent := by_id.get(span.parent or "")) and parent.id not in found:
        found[parent.id] = span = parent
    return list(found.values())


def _entries(document: Fields) -> Iterator[tuple[Fields, Fields]]:
    """Each span or log record, with its resource."""
    if (batches := first(document, *_BATCHES)) is None:
        yield document, document.get("resource") or {}
    for batch in batches or ():
        for scope in first(batch, *_SCOPES) or ():
            for entry in first(scope, "spans", "logRecords", "log_records") or ():
                yield entry, batch.get("resource") or {}


def _own(given: Fields, kind: str) -> str:
    context = given.get("context")
    fields = context if isinstance(context, dict) else given
    return str(first(fields, f"{kind}Id", f"{kind}_id") or "").removeprefix("0x")


def _span(place: str, trace: str, id: str, given: Fields, resource: Fields) -> Span:
    attributes = _attributes(given) or {name: value for name, value in given.items() if "." in name}
    events = list(map(_event, given.get("events") or ()))
    status = given.get("status") or {}
    status = status if isinstance(status, dict) else {"code": status}
    error = None
    if str(first(status, "code", "status_code")).upper() in _FAILED or attributes.get("error.type"):
        raised = (fields.get("exception.message") for name, fields in events if name == "exception")
        causes = first(status, "message", "description"), next(raised, None), attributes.get("error.type")
        error = str(next(filter(None, causes), "The span's status is an error."))
    parent = first(given, "parentSpanId", "parent_span_id", "parent_id")
    start, end = (_time(given, edge) for edge in ("start", "end"))
    ids = trace, id, str(parent).removeprefix("0x") if parent else None
    return Span(place, *ids, start, end, error, attributes, _attributes(resource), events)


def _time(given: Fields, edge: str) -> float | None:
    """Seconds since 1970. Where a number's name gives no unit, only one unit makes it a date of our time."""
    if (nanoseconds := first(given, f"{edge}TimeUnixNano", f"{edge}_time_unix_nano")) is not None:
        return int(nanoseconds) / 1e9 or None
    value = first(given, f"{edge}_time", f"{edge}Time")
    if isinstance(value, str) and amount(value) is None:
        return datetime.fromisoformat(value).timestamp()
    readings = ((amount(value) or 0) / 1000**power for power in range(4))
    return next((seconds for seconds in readings if 1e9 <= seconds < 1e10), None)


def _event(given: Fields) -> tuple[str, dict[str, Any]]:
    attributes = _attributes(given)
    body = decoded(_value(given.get("body")) or attributes.get("gen_ai.event.content"))
    name = first(given, "eventName", "event_name", "name") or attributes.get("event.name") or ""
    return str(name), attributes | (body if isinstance(body, dict) else {})


def _attributes(given: Fields, key: str = "attributes") -> dict[str, Any]:
    pairs = given.get(key) or {}
    return dict(pairs) if isinstance(pairs, dict) else {p["key"]: _value(p.get("value")) for p in pairs}


def _value(given: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(given, dict) or len(given) > 1:
        return given
    if not given:
        return None
    ((kind, value),) = given.items()
    match kind.replace("_v", "V"):
        case "intValue":
            return int(value)
        case "arrayValue":
            return list(map(_value, value.get("values", ())))
        case "kvlistValue":
            return _attributes(value, "values")
        case "stringValue" | "boolValue" | "doubleValue" | "bytesValue":
            return value
    return given
