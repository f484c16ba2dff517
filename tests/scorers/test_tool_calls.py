"""The tools that a system called, against those that it should have."""

import gzip
import json
from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness as api
from harness.errors import InputError
from harness.scorers import default_scorer, load_scorer

MODES = ("exact", "in_order", "any_order", "subset")


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


A, B, C = call("a", x=1), call("b", y=[1, 2]), call("c")


def graded(wanted, spec="tool_calls", output="", tools=None, **returned):
    item = api.Item(input="Q", target=wanted if isinstance(wanted, str) else json.dumps(wanted), tools=tools)
    return load_scorer(spec).function(item, output, api.Sample(item="q", output=output, **returned))


def modes(wanted, made):
    return [mode for mode in MODES if graded(wanted, f"tool_calls:{mode}", tool_calls=made).value]


@pytest.mark.parametrize(
    ("wanted", "made", "passing"),
    [
        ([A, B], [A, B], MODES),
        ([A, B], [B, A], ["any_order", "subset"]),
        ([A, B], [A, C, B], ["in_order", "subset"]),
        ([A, B], [B, C, A], ["subset"]),
        ([A, A], [A], []),
        ([A], [A, A], ["in_order", "subset"]),
        ([], [], MODES),
        ([], [A], []),
        ([A], [call("a", x=1.0)], MODES),
        ([A], [call("a", x=True)], []),
        ([A], [call("a", x="1")], []),
        ([A], [call("a", x=1, z=2)], []),
        ([B], [call("b", y=[2, 1])], []),
        ([call("a", x=1, z=2)], [call("a", z=2, x=1)], MODES),
        ([C], [{"name": "c", "arguments": '{"broken'}], []),
        ([{"name": "a"}, A], [A, call("a", x=2)], ["any_order", "subset"]),
    ],
)
def test_each_way_to_match(wanted, made, passing):
    assert modes(wanted, made) == list(passing)


@pytest.mark.slow
@given(*[st.lists(st.sampled_from([A, B, call("a", x=2)]), min_size=least, max_size=4) for least in (1, 0)])
def test_matching_agrees_with_trying_every_arrangement(wanted, made):
    naive = (
        wanted == made,
        tuple(wanted) in combinations(made, len(wanted)),
        tuple(wanted) in permutations(made),
        tuple(wanted) in permutations(made, len(wanted)),
    )
    assert modes(wanted, made) == [mode for mode, holds in zip(MODES, naive, strict=True) if holds]


@pytest.mark.parametrize("option", ["any order", "match=any-order", "unordered", "subset,arguments=false"])
def test_options_are_spelled_freely(option):
    assert graded([A, B], f"tool_calls:{option}", tool_calls=[B, A]).value == 1


def test_names_alone_can_be_compared():
    scores = [
        graded([A], "tool_calls:arguments=false", tool_calls=[made]).value for made in (call("a", x=9), B)
    ]
    assert scores == [1, 0]


OPENAI = {"id": "1", "type": "function", "function": {"name": "a", "arguments": '{"x": 1}'}}


@pytest.mark.parametrize(
    "wanted",
    [[OPENAI], A, [{"name": "a", "arguments": '{"x":1}'}], [{"name": "a", "args": {"x": 1}}], "a", ["a"]],
)
@pytest.mark.parametrize(
    "returned",
    [
        {"tool_calls": [OPENAI]},
        {"trace": [{"role": "assistant", "content": "", "tool_calls": [A]}], "output": "Done."},
        {"data": {"tool_calls": [OPENAI]}},
        {"output": f"I will call {json.dumps(A)}"},
    ],
)
def test_calls_are_read_in_any_shape(wanted, returned):
    grade = graded(wanted, **returned)
    assert (grade.value, grade.doubtful) == (1, False)
    assert graded([B], **returned).value == 0


def test_a_call_that_is_only_written_is_no_sure_call_where_tools_were_offered():
    assert graded([A], output=json.dumps([A]), tools=[{"name": "a"}]).doubtful
    assert graded([A], output=json.dumps([A]), tool_calls=[]).value == 0


def test_calls_in_the_items_own_history_are_not_the_systems():
    history = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "", "tool_calls": [A]},
        {"role": "user", "content": "Thanks."},
    ]
    sample = api.Sample(item="q", output="Bye.", trace=[*history, {"role": "assistant", "content": "Bye."}])
    assert load_scorer("tool_calls").function(api.Item(input=history, target="[]"), "Bye.", sample).value == 1


@pytest.mark.parametrize(
    ("target", "scorer"),
    [
        ([A], "tool_calls"),
        ([OPENAI], "tool_calls"),
        ([{"name": "Ann"}], "short_answer"),
        ([], "short_answer"),
    ],
)
def test_it_is_the_default_only_for_a_target_of_calls(target, scorer):
    assert default_scorer(api.Item(input="Q", target=json.dumps(target))) == scorer


@pytest.mark.parametrize("target", ["Call the weather tool.", ["a", "b"], None, '[{"arguments": {}}]'])
def test_a_target_that_is_no_calls_is_refused(target):
    with pytest.raises(InputError):
        load_scorer("tool_calls").check(api.Item(input="Q", target=target))


def wanted_for(n):
    return [call("look", n=n)] if n % 5 else []


TASK = api.Task(
    items=[api.Item(id=f"q{n}", input=f"Do {n}", target=json.dumps(wanted_for(n))) for n in range(100)]
)


def agent(right):
    def answer(prompt):
        n = int(prompt.split()[-1])
        return api.Reply(tool_calls=wanted_for(n) if n < right else [call("look", n=-1)])

    return api.System(name=f"agent-{right}", model=answer)


@pytest.mark.slow
def test_agents_that_are_half_and_nine_tenths_right_are_told_apart():
    comparison = api.run(TASK, [agent(90), agent(50)], margin=0.1).comparison
    assert (comparison.baseline.score.value, comparison.candidate.score.value, comparison.verdict) == (
        0.9,
        0.5,
        "worse",
    )


@pytest.mark.parametrize(
    "scorer", ["exact", "short_answer", "inspect:includes", lambda item, output: output == "x"]
)
def test_a_text_scorer_fails_on_a_reply_that_is_only_a_call(scorer):
    result = api.run(TASK, [agent(90), agent(50)], scorer=scorer, margin=0.1)
    assert result.comparison.verdict == "inconclusive"
    assert "--scorer tool_calls" in result.runs[0].first_error


def test_it_agrees_with_tau_benchs_rewards(reference):
    """The environment compares the database, so only calls that write count. Failed ones write nothing."""
    agree = 0
    for row in json.loads(gzip.decompress((reference / "tau-bench/gpt-4o-airline.json.gz").read_bytes())):
        failed = {
            n - 1
            for n, turn in enumerate(row["traj"])
            if turn["role"] == "tool" and turn["content"].startswith("Error")
        }
        made = [
            each
            for n, turn in enumerate(row["traj"])
            if n not in failed
            for each in turn.get("tool_calls") or ()
        ]
        writes = ("book", "cancel", "send", "update")
        wanted = [each for each in row["info"]["task"]["actions"] if each["name"].startswith(writes)]
        made = [each for each in made if each["function"]["name"].startswith(writes)]
        agree += graded(wanted, "tool_calls:any_order", tool_calls=made).value == row["reward"]
    assert agree == 195


@pytest.mark.parametrize("key", ["args", "params", "input_parameters"])
def test_arguments_under_another_name_are_still_compared(key):
    assert [graded([{"name": "a", key: {"x": x}}], tool_calls=[A]).value for x in (1, 2)] == [1, 0]


@pytest.mark.parametrize("rest", [{"argument": {"x": 2}}, {"x": 2}])
def test_arguments_that_cannot_be_read_do_not_stand_for_any(rest):
    with pytest.raises(InputError, match="arguments"):
        load_scorer("tool_calls").check(api.Item(input="Q", target=[{"name": "a", **rest}]))
