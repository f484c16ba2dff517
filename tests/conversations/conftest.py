import os
from unittest import mock

import pytest

from benchmarks.faults import addresses
from tests.support.endpoint import Endpoint
from tests.support.processes import environment


@pytest.fixture
def server(monkeypatch):
    """It answers with the number of messages that it was sent."""
    monkeypatch.setattr("harness.runner.pacing._FIRST_BACKOFF", 0.001)
    with Endpoint(lambda request: f"heard {len(request.body['messages'])}") as server:
        server.model = f"bot@{server.url}"
        keys = {"LOCAL_API_KEY": "unused", "LOCAL_BASE_URL": server.url}
        with mock.patch.dict(os.environ, environment() | addresses(server) | keys, clear=True):
            yield server


@pytest.fixture(params=["direct", "openai-api/local/bot", "openai/gpt-5", "anthropic/claude-sonnet-4-6"])
def route(request, server):
    """The direct client, then Inspect's for the chat, Responses and Anthropic APIs."""
    return server.model if request.param == "direct" else request.param
