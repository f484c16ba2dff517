import os
import re
from unittest import mock

import pytest

from harness.runner import pacing
from tests.support.endpoint import Endpoint
from tests.support.services import adding, point_at


@pytest.fixture(autouse=True)
def environment():
    """No test sees the developer's keys or addresses, or leaves behind what it read from a `.env`."""
    private = re.compile(r"KEY|TOKEN|BASE_URL|_PROXY|^(OPENAI|ANTHROPIC|INSPECT|AWS|SSL)_", re.IGNORECASE)
    with mock.patch.dict(os.environ):
        for name in filter(private.search, list(os.environ)):
            del os.environ[name]
        yield


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_BACKOFF", 0.001)


@pytest.fixture
def service(monkeypatch):
    """A server that adds correctly, at which every provider is pointed."""
    # Inspect takes a tenth of a second to draw each error's traceback, for a transcript that we discard.
    monkeypatch.setattr("inspect_ai.model._model.format_traceback", lambda *_: ("", ""), raising=False)
    monkeypatch.setattr("harness.runner.schedule._GRACE_SECONDS", 0.05)
    with Endpoint(adding) as server:
        point_at(server)
        yield server
