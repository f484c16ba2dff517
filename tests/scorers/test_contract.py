import asyncio
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness.errors import CallError, InputError
from harness.records import Item
from harness.scorers import Grade, load_scorer, scorer

ITEM = Item(input="q", target="salt, pepper, oil, egg")


@pytest.fixture
def examples():
    shutil.copytree(Path(__file__).parents[2] / "scorers", "scorers")


@pytest.mark.parametrize("result", [True, 1, 1.0, np.True_, np.float32(1), np.array(1), Grade(True)])
def test_any_kind_of_number_is_read_as_a_float(result):
    value = load_scorer("exact").read(result).value
    assert (value, type(value)) == (1, float)


@pytest.mark.parametrize("result", [None, float("nan"), 1.5, -1, "1", [1], np.ones(2), Grade(None), 10**400])
def test_a_doubtful_result_is_a_failure(result):
    with pytest.raises(CallError, match="returned"):
        load_scorer("exact").read(result)


def test_a_decorated_function_keeps_its_settings():
    @scorer(bounds=None, needs=["cluster"])
    async def length(item, output):
        return len(output)

    loaded = load_scorer(length)
    assert loaded.read(asyncio.run(loaded.function(ITEM, "four"))).value == 4
    assert not loaded.inline
    with pytest.raises(InputError, match="cluster"):
        loaded.check(ITEM)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("numric", 'Did you mean "numeric"'),
        ("exact:loose=1", "unknown option"),
        ("absent.py", "no such file"),
        (lambda output: 1, r"must take \(item, output\)"),
    ],
)
def test_a_bad_spec_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        load_scorer(spec)


@pytest.mark.parametrize("spec", ["word_limit:words=2", "scorers/word_limit.py:2"])
def test_a_projects_scorer_survives_pickling_with_its_options(examples, spec):
    loaded = pickle.loads(pickle.dumps(load_scorer(spec)))
    assert [loaded.function(ITEM, text) for text in ("", "a b", "a b c")] == [False, True, False]
    assert (loaded.source.name, loaded.source.definition["options"]) == (spec, {"words": 2})


def test_the_keywords_example_gives_partial_credit(examples):
    result = load_scorer("keywords").function(ITEM, "Boil an egg with Salt.")
    assert result == Grade(0.5, "salt, egg", "Missing: pepper, oil")
