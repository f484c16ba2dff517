"""Telling the user of settings that a model is never given."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from harness.models.base import Model
from harness.records import describe_unsent

_INSPECTS_NAMES = {
    "thinking": "reasoning_effort",
    "reasoning": "reasoning_effort",
    "response_format": "response_schema",
}


def notice_unsent(
    name: str, model: Model, settings: Mapping[str, Any], tools: Sequence[Mapping[str, Any]] = ()
) -> list[str]:
    """Warn of each, and return their names. `name` is the system's or the judge's."""
    if not settings:
        return []
    warn = logging.getLogger("harness").warning
    if (sent := model.sent_settings(settings, tools)) is None:
        warn("%s: whether its provider takes %s cannot be seen from here.", name, ", ".join(settings))
        return []
    if sent.unsent:
        warn("%s. %s", describe_unsent(name, sent.unsent), advice(model, sent.unsent))
    return sent.unsent


def advice(model: Model, unsent: Sequence[str]) -> str:
    if model.is_function:
        return "A function is given only the settings that it has parameters for."
    names = dict.fromkeys(_INSPECTS_NAMES.get(each.partition(".")[0]) for each in unsent)
    instead = "".join(f"try {name}, or " for name in names if name)
    return f"Inspect's provider drops what it has no place for: {instead}use NAME@URL, which sends every setting."
