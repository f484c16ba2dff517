"""Anything that answers a prompt: an Inspect provider, an endpoint, a replay, a function or the mock."""

from harness.models.base import Model, Reply, Request
from harness.models.loading import is_model, load_model

__all__ = ["Model", "Reply", "Request", "is_model", "load_model"]
