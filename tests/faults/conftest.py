import os
from unittest import mock

import pytest

from benchmarks.faults import addresses, honest
from tests.support.endpoint import Endpoint
from tests.support.processes import environment


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    monkeypatch.setattr("harness.runner.pacing._FIRST_BACKOFF", 0.001)
    monkeypatch.setattr("harness.runner.schedule._GRACE_SECONDS", 0.05)
    with mock.patch.dict(os.environ, environment(), clear=True):
        yield


@pytest.fixture
def server():
    with Endpoint(honest) as server:
        yield server


@pytest.fixture(params=["direct", "openai", "anthropic"])
def client(request, server, monkeypatch):
    if request.param != "direct":
        # Inspect takes a tenth of a second to draw each error's traceback, for a transcript that we discard.
        monkeypatch.setattr("inspect_ai.model._model.format_traceback", lambda *_: ("", ""), raising=False)
    os.environ.update(addresses(server))
    return request.param
