import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from harness.judges.registry import JUDGES
from harness.plugins import modules
from harness.scorers.base import SCORERS

settings.register_profile("suite", deadline=None, derandomize=True, database=None, max_examples=60)
settings.load_profile("suite")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Every test runs in an empty project folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_LOGS", raising=False)
    return tmp_path


@pytest.fixture(autouse=True)
def own_modules(project, monkeypatch):
    """What a test imports from its folder ends with it, so that it cannot stand in for the next test's."""
    while modules._helpers:  # Those that a fixture of a wider scope left.
        sys.modules.pop(modules._helpers.popitem()[0], None)
    known = set(sys.modules)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield
    for name in sys.modules.keys() - known:
        fields = getattr(sys.modules[name], "__dict__", {})
        if str(project) in f"{fields.get('__file__')} {fields.get('__path__')}":
            del sys.modules[name]


@pytest.fixture(autouse=True)
def own_plugins(monkeypatch):
    """A scorer or a judge that a test registers ends with it, so it cannot hide a built-in from the next."""
    for registry in (SCORERS, JUDGES):
        monkeypatch.setattr(registry, "_plugins", dict(registry._plugins))


@pytest.fixture(scope="session")
def data():
    return Path(__file__).parent / "data"


@pytest.fixture(scope="session")
def reference():
    """Public data with published figures, which is not distributed with the project."""
    folder = os.environ.get("HARNESS_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HARNESS_REFERENCE_DATA is not set")
    return Path(folder)


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.slow)
