import os
import re
from unittest import mock

import pytest

from harness.runner import pacing


@pytest.fixture(autouse=True)
def environment():
    """No test sees the developer's keys or addresses, or leaves behind what it read from a `.env`."""
    private = re.compile(r"KEY|TOKEN|BASE_URL|_PROXY|^(OPENAI|ANTHROPIC|INSPECT)_", re.IGNORECASE)
    with mock.patch.dict(os.environ):
        for name in filter(private.search, list(os.environ)):
            del os.environ[name]
        yield


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_BACKOFF", 0.001)
