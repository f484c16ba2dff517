"""Which requests share a reply in the cache, and the form in which it is kept there."""

from dataclasses import dataclass
from typing import Any

from harness.models.base import Model, Reply, Request
from harness.records import Source, digest


@dataclass(frozen=True, slots=True)
class TimedReply:
    reply: Reply
    seconds: float
    """How long the successful attempt took, also when it was made in an earlier run."""
    cached: bool
    key: str | None
    """Its place in the cache; None if it is not to be cached."""
    created: str | None
    """When it was made; None for a cached reply of unknown age."""
    is_timed: bool = True
    """False for a recorded reply that came without its time."""

    def to_cache(self) -> list[Any]:
        return [self.reply.model_dump(exclude_defaults=True), self.seconds, self.created]

    @staticmethod
    def from_cache(key: str, value: Any) -> "TimedReply | None":
        """None if there is no value, or a damaged one."""
        try:
            reply, seconds, *created = value
            made = str(created[0]) if created else None
            return TimedReply(Reply.model_validate(reply), float(seconds), True, key, made)
        except (TypeError, ValueError):
            return None


def model_key(source: Source) -> str:
    """A hash of what defines a model."""
    return digest([source.name, source.definition, *[source.version] * (source.version > 1)], 32)


def request_key(model_key: str, model: Model, request: Request) -> str:
    messages = [tuple(message.to_chat().values()) for message in request.messages]
    item = request.item.model_dump() if model.reads_item else request.item.id
    parts = [model_key, messages, dict(request.settings), item, request.sample, request.purpose]
    return digest([*parts, list(request.tools)] if request.tools else parts, 32)
