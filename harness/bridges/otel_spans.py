"""OpenTelemetry's spans and log records, from OTLP JSON or as the SDK's console exporters print them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from harness.bridges.chat_messages import Fields, decoded, first
from harness.bridges.peer import reading
from harness.bridges.traces import Document

_BATCHES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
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
    is_span = bool(_own(document, "trace")) and bool(_own(document, "span")) and "attributes" in document
    return is_span or any(isinstance(document.get(key), list) for key in _BATCHES)


def read_spans(documents: Iterable[Document]) -> list[Span]:
    """In order of their start. A span that was exported twice counts once."""
    spans: dict[tuple[str, str], Span] = {}
    records = []
    for place, document in documents:
        with reading(place, "a span as OpenTelemetry writes it"):
            for given, resource in _entries(document):
                key = _own(given, "trace"), _own(given, "span")
                if "body" in given or first(given, "eventName", "event_name"):
                    records.append((key, _event(given)))
                elif all(key):
                    spans[key] = _span(place, given, resource)
    for key, event in records:
        if key in spans:
            spans[key].events.append(event)
    return sorted(spans.values(), key=lambda span: span.start or 0)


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


def _span(place: str, given: Fields, resource: Fields) -> Span:
    attributes, events = _attributes(given), list(map(_event, given.get("events") or ()))
    status = given.get("status") or {}
    status = status if isinstance(status, dict) else {"code": status}
    error = None
    if str(first(status, "code", "status_code")).upper() in _FAILED or attributes.get("error.type"):
        raised = (fields.get("exception.message") for name, fields in events if name == "exception")
        causes = first(status, "message", "description"), next(raised, None), attributes.get("error.type")
        error = str(next(filter(None, causes), "The span's status is an error."))
    parent = first(given, "parentSpanId", "parent_span_id", "parent_id")
    start, end = (_time(given, edge) for edge in ("start", "end"))
    ids = _own(given, "trace"), _own(given, "span"), str(parent).removeprefix("0x") if parent else None
    return Span(place, *ids, start, end, error, attributes, _attributes(resource), events)


def _time(given: Fields, edge: str) -> float | None:
    value = first(given, f"{edge}TimeUnixNano", f"{edge}_time_unix_nano", f"{edge}_time")
    if isinstance(value, str) and not value.isdigit():
        return datetime.fromisoformat(value).timestamp()
    return int(value) / 1e9 if value else None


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
