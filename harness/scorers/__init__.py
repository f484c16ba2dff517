"""Scorers grade a sample by rule. Importing this package registers the built-in ones."""

from harness.scorers import (  # noqa: F401
    choice,
    code,
    json_fields,
    numeric,
    patterns,
    retrieval,
    schema,
    text,
    tool_calls,
    translation,
)
from harness.scorers.base import Grade, Scorer, scorer
from harness.scorers.choice import LETTERS, label_choices
from harness.scorers.defaults import default_scorer
from harness.scorers.inspect import load_scorer

__all__ = [
    "LETTERS",
    "Grade",
    "Scorer",
    "default_scorer",
    "label_choices",
    "load_scorer",
    "scorer",
]
