"""An object against the target, as a whole and field by field."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness as api
from harness.errors import InputError
from harness.scorers import load_scorer
from harness.tasks.grading import Grading

TARGET = {"city": "Lima", "size": 2, "coastal": True, "note": None}
RIGHT = json.dumps(TARGET)


def graded(output, spec="json_fields", target=RIGHT, data=None):
    sample = api.Sample(item="q", output=output, data=data)
    return load_scorer(spec).function(api.Item(input="Q", target=target), output, sample)


@pytest.mark.parametrize(
    ("output", "whole", "wrong"),
    [
        ('{"note": null, "coastal": true, "size": 2.0, "city": "Lima"}', 1, []),
        (f"Here it is [1]:\n```json\n{RIGHT}\n```", 1, []),
        (repr(TARGET), 1, []),
        (json.dumps(TARGET | {"coastal": 1, "size": "2"}), 0, ["size", "coastal"]),
        (json.dumps(TARGET | {"more": 1}), 0, []),
        ('{"city": "Lima"}', 0, ["size", "coastal", "note"]),
        ("Lima, I think.", 0, list(TARGET)),
        (RIGHT[:-1], 0, list(TARGET)),
    ],
)
def test_a_reply_is_wrong_on_each_field_that_it_lacks_or_gets_wrong(output, whole, wrong):
    grade = graded(output)
    assert (grade.value, grade.parts, grade.doubtful) == (
        whole,
        {key: key not in wrong for key in TARGET},
        False,
    )


def test_data_is_the_answer_unless_it_is_something_else():
    assert graded("Done.", data=TARGET).value == 1
    assert graded(RIGHT, data={"sources": ["d1"]}).value == 1


def test_options_allow_other_fields_and_look_inside_objects():
    assert graded(json.dumps(TARGET | {"more": 1}), "json_fields:extra=true").value == 1
    nested = graded(
        '{"to": {"city": "Lima", "zip": 2}}', "json_fields:depth=2", '{"to": {"city": "Lima", "zip": 1}}'
    )
    assert nested.parts == {"to.city": 1, "to.zip": 0}


def test_two_objects_that_differ_are_doubtful():
    assert graded(f'Not {{"city": "Oslo"}} but {RIGHT}').doubtful


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.slow
@given(st.dictionaries(st.text(max_size=4), VALUES, max_size=4), st.text(max_size=30))
def test_the_target_is_right_and_the_fields_never_depend_on_the_reply(target, other):
    text = json.dumps(target)
    right = graded(text, target=text)
    assert (right.value, all(right.parts.values())) == (1, True)
    assert graded(other, target=text).parts.keys() == right.parts.keys()


def record(n):
    return {"name": f"n{n}", "score": n, "cost": 1} | ({"phone": n} if n % 2 else {})


ITEMS = [api.Item(id=f"q{n}", input=f"Record {n}", target=json.dumps(record(n))) for n in range(120)]


def extractor(phones):
    def answer(prompt):
        n = int(prompt.split()[-1])
        return {key: value for key, value in record(n).items() if key != "phone" or n < phones}

    return api.System(name=f"phones-{phones}", model=answer)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scorer", "measures", "names"),
    [
        ("json_fields", {}, ["score", "name", "score.score", "score.cost", "phone"]),
        (None, {"all": "json_fields"}, ["all", "name", "score", "all.cost", "phone"]),
        ("f1", {"all": "json_fields"}, ["score", "all", "name", "all.score", "all.cost", "phone"]),
    ],
)
def test_a_field_that_only_some_items_have_gets_a_verdict_on_those(scorer, measures, names):
    task, systems = api.Task(items=ITEMS), [extractor(120), extractor(60)]
    result = api.run(task, systems, scorer=scorer, measures=measures)
    found = result.comparison.measures
    phone, whole = found["phone"], found.get("all") or found["score"]
    assert (phone.candidate.value, phone.candidate.n, phone.verdict) == (0.5, 60, "worse")
    assert (whole.candidate.value, found["name"].candidate.value, result.runs[1].notes) == (0.75, 1, [])
    assert Grading(ITEMS, str, scorer, [], 2, measures).measure_names == (names, False)
    assert list(found)[: len(names)] == names
    assert api.run(task, systems, scorer=scorer, measures=measures).comparison.measures == found


@pytest.mark.slow
def test_a_failed_reply_is_no_failure_on_a_field_that_its_item_lacks():
    def flaky(prompt):
        n = int(prompt.split()[-1])
        return record(n) if n % 2 or n > 80 else 1 / 0

    systems = [extractor(60), api.System(name="flaky", model=flaky)]
    phone = api.run(api.Task(items=ITEMS), systems, scorer="json_fields").comparison.measures["phone"]
    assert (phone.difference.value, phone.verdict) == (0.5, "better")


def test_a_target_that_is_no_object_is_refused():
    with pytest.raises(InputError, match="no JSON object"):
        api.run(api.Task(items=[{"input": "Q", "target": "Lima"}]), "mock", scorer="json_fields")


def test_a_null_field_that_the_target_lacks_is_no_fault():
    assert graded(json.dumps(TARGET | {"unset": None})).value == 1


def test_a_target_may_be_written_as_pandas_writes_a_dict():
    assert graded(RIGHT, target=repr(TARGET)).value == 1


def test_an_object_may_be_extracted_through_a_tool():
    call = {"name": "extract", "arguments": TARGET | {"size": 3}}
    sample = api.Sample(item="q", output="Here it is [1].", tool_calls=[call])
    grade = load_scorer("json_fields").function(api.Item(input="Q", target=RIGHT), sample.output, sample)
    assert (grade.value, grade.parts) == (0, {key: key != "size" for key in TARGET})
