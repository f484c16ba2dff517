"""Prompts and samples as HTML, for a page or for a card that a script fills."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from harness.records import Item, Message, Sample
from harness.render import html, transcript
from harness.render.replies import data_html, reply_html, with_slots
from harness.viewer.images import images

FILTERS = {"reply_html": reply_html, "data_html": data_html, "with_slots": with_slots, "images": images}
"""What replies.html needs of its environment."""


def asked_html(messages: Sequence[Message]) -> Markup:
    return _blind(transcript.asked(messages))


def answer_html(sample: Sample, item: Item, prompt: Sequence[Message]) -> Markup:
    """Its turns, calls, passages and reply, without the reasoning and the calls' ids, which tell a model."""
    graded = sample.model_copy(update={"reasoning": None, "turn_reasoning": None})
    return _blind(transcript.answered(graded, item, prompt))


def _blind(steps: Sequence[transcript.Step]) -> Markup:
    return Markup(_templates().get_template("replies.html").module.transcript(steps, blind=True))  # type: ignore[attr-defined]


@cache
def _templates() -> Environment:
    templates = html.environment(PackageLoader("harness.viewer"))
    templates.filters |= FILTERS
    return templates
