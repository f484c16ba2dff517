"""The hosted models that the examples name are current, by the word of the installed SDKs."""

import inspect
import re
from pathlib import Path
from typing import get_args

import pytest
from anthropic.resources.messages.messages import DEPRECATED_MODELS
from anthropic.types import Model
from genai_prices.data_snapshot import get_snapshot
from openai.types.shared import chat_model

pytest.importorskip("openai", minversion="3.76", reason="an old SDK does not know what is current")

ROOT = Path(__file__).parents[2]
PATTERNS = "README.md", "docs/*.md", "tasks/**/*.*", "judges/*.*", "scorers/*.*", "harness/**/*.*"
FILES = [p for pattern in PATTERNS for p in ROOT.glob(pattern) if p.suffix in (".md", ".py", ".yaml")]
# A name without its provider is a subject of published data, or a rule about a family, and no example.
HOSTED = re.compile(r"(?<![\w./])(openai|anthropic)/((?:gpt|o\d|claude)[\w.-]*\w)")
NAMED = sorted({found for path in FILES for found in HOSTED.findall(path.read_text())})


def current(provider):
    if provider == "anthropic":
        return set(get_args(get_args(Model)[0])) - set(DEPRECATED_MODELS)
    # OpenAI's SDK lists its deprecations only in the docstring below the names.
    notes = inspect.getsource(chat_model).partition('"""')[2]
    return set(get_args(chat_model.ChatModel)) - set(re.findall(r'"([\w.-]+)"', notes))


def test_deprecations_are_read():
    assert NAMED
    assert "gpt-4o" not in current("openai")
    assert current("anthropic")


@pytest.mark.parametrize(("provider", "name"), NAMED)
def test_a_named_model_is_current_and_has_a_price(provider, name):
    places = [str(p.relative_to(ROOT)) for p in FILES if f"{provider}/{name}" in p.read_text()]
    assert name in current(provider), f"Name a current model in {places}"
    assert not get_snapshot().find_provider_model(name, None, provider, None)[1].deprecated


def test_no_example_gives_a_hosted_model_a_setting_that_reasoning_rules_out():
    for path in FILES:
        text = path.read_text()
        examples = text.split("\n\n") if path.suffix == ".md" else [text]
        for example in filter(HOSTED.search, examples):
            is_table = example.startswith("|")
            assert is_table or not re.search(r"(temperature|top_p|logprobs)[=:]", example), path
