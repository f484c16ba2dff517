import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from harness.errors import InputError
from harness.records import Item
from harness.store.formatting import markdown_marks, plain_text
from harness.templates import Settings, Template, item_fields

FIELDS = item_fields(Item(id="q1", input="{{ 7 * 7 }}", metadata={"topic": "sums", "id": "other"}))


def test_data_is_never_a_template_and_survives_pickling():
    template = pickle.loads(pickle.dumps(Template("{{ id }} {{ topic }} {{ input }}\n", "t.yaml")))
    assert template.render(FIELDS) == "q1 sums {{ 7 * 7 }}\n"


def test_absent_target_can_be_tested():
    assert Template("{% if target %}yes{% else %}no{% endif %}", "t.yaml").render(FIELDS) == "no"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ topik }}", r't.yaml, item "q1".*topik.*on offer.*topic'),
        ("{{ target }}", "target"),
        ("\n{{ input", "t.yaml, line 2"),
        ("{{ input.__class__ }}", "unsafe"),
        ("{{ 1 / 0 }}", "division"),
    ],
)
def test_bad_template_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        Template(text, "t.yaml").render(FIELDS)


def test_settings_become_what_they_spell():
    given = {"a": "0", "b": ".7", "c": "True", "d": '{"x": "1"}', "e": {"5": "-100"}, "f": "low", "g": "NaN"}
    wanted = {"a": 0, "b": 0.7, "c": True, "d": {"x": "1"}, "e": {"5": -100}, "f": "low", "g": "NaN"}
    assert repr(TypeAdapter(Settings).validate_python(given)) == repr(wanted)


@pytest.mark.parametrize(("given", "wanted"), [("1.", "1."), (["2"], ["2"]), ('["3"]', ["3"])])
def test_stop_sequences_stay_text(given, wanted):
    assert TypeAdapter(Settings).validate_python({"stop": given}) == {"stop": wanted}


def test_markdown_marks_count_structure_and_not_arithmetic():
    assert markdown_marks("# Title\n- one\n2. **two**\n```\nx\n```") == 4
    assert markdown_marks("2 ** 3 ** 4 is #1, and\n-5 is less than\n3.5") == 0


@given(
    st.lists(
        st.sampled_from(["# ", "- ", "1. ", "**bold**", "word", " ", "\n", "2 * 3", "\n```\n# code\n```\n"])
    )
)
def test_plain_text_keeps_the_words_and_the_code(parts):
    text = "".join(parts)
    plain = plain_text(text)
    assert re.findall(r"\w", plain) == re.findall(r"\w", text)
    assert plain.count("```\n# code\n```") == text.count("```\n# code\n```")
    assert markdown_marks(plain) < markdown_marks(text) or not markdown_marks(text)
