"""lm-evaluation-harness, promptfoo and AlpacaEval, on small files in their formats."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness as api
from harness.bridges.reading import read_peer
from harness.errors import InputError
from tests.support.cli import harness, harness_json, refusal, scores, table

TIME = "2025-01-02T03-04-05.678"


def save(name, document):
    Path(name).write_text(json.dumps(document))
    return name


def means(*arguments):
    return [run["metrics"]["mean"]["value"] for run in harness_json("import", *arguments)["runs"]]


def lm_row(n, value, filter="strict", question="Question", prompt="Q:", **fields):
    return {
        "doc_id": n,
        "doc": {"question": f"{question} {n}", "answer": "4"},
        "target": "4",
        "arguments": {"gen_args_0": {"arg_0": f"{prompt} {n}", "arg_1": {}}},
        "resps": [["It is 4"]],
        "filtered_resps": ["4"],
        "filter": filter,
        "metrics": ["em"],
        "em": value,
    } | fields


def lm_run(folder, rows, stated=None, **header):
    samples = table(f"{folder}/samples_sums_{TIME}.jsonl", rows)
    results = {"results": {"sums": stated or {}}, "configs": {}, "model_name": folder}
    save(f"{folder}/results_{TIME}.json", results | header)
    return samples


def test_several_filters_must_be_chosen_between():
    rows = [lm_row(n, n < 1) for n in range(4)] + [lm_row(n, n < 3, "loose") for n in range(4)]
    file = lm_run("a", rows)
    assert "#strict  #loose" in refusal("compare", file, file)
    assert means("a") == means(f"a/results_{TIME}.json") == [0.25, 0.75]
    result = harness_json("compare", f"{file}#strict", "a#em,loose")
    assert result["difference"]["value"] == 0.5
    assert 'Did you mean "loose"' in refusal("import", "a#lose")


def test_metrics_that_are_named_together_are_the_measures_of_one_run():
    file = lm_run("a", [lm_row(n, n < 1, f1=0.5, metrics=["em", "f1"]) for n in range(4)])
    [run] = harness_json("import", f"{file}#f1,em")["runs"]
    assert [(name, mean["value"]) for name, mean in run["measures"].items()] == [("f1", 0.5), ("em", 0.25)]


def test_a_results_file_that_the_user_named_describes_its_samples():
    samples = lm_run("a", [lm_row(n, n < 1) for n in range(4)], higher_is_better={"sums": {"em": False}})
    named = Path(f"a/results_{TIME}.json").rename(f"a/run_{TIME}.json")
    assert means(named) == means(samples) == means("a") == means("a/run.json") == [-0.25]


def test_older_rows_take_their_filters_from_the_header():
    rows = [lm_row(n, value, filter=None, metrics=None) for value in (0, 1) for n in range(2)]
    lm_run("a", rows, {"em,strict": 0, "em,loose": 1})
    [run] = harness_json("import", "a#loose")["runs"]
    assert run["metrics"]["mean"]["value"] == 1
    assert not any("header" in note for note in run["notes"])


def test_a_header_that_disagrees_with_its_rows_is_reported():
    lm_run("a", [lm_row(0, 1), lm_row(1, 0)], {"em,strict": 0.9})
    assert "says em is 0.9, but the rows give 0.5" in harness_json("import", "a")["runs"][0]["notes"][0]


def test_a_missing_reply_or_metric_is_a_failure():
    lm_run("a", [lm_row(0, 1), lm_row(1, None), lm_row(2, 0, resps=[[None]])])
    [run] = harness_json("import", "a")["runs"]
    assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (1, 3, 1)


def test_where_lower_is_better_the_lower_system_wins():
    for name, error in (("a", 0.8), ("b", 0.2)):
        rows = [lm_row(n, error + (n * len(name * 2) * error) % 0.1) for n in range(30)]
        lm_run(name, rows, higher_is_better={"sums": {"em": False}})
    assert harness_json("compare", "a", "b")["verdict"] == "better"


def test_a_figure_for_the_whole_corpus_is_not_averaged():
    config = {"sums": {"metric_list": [{"metric": "em", "aggregation": "median"}]}}
    lm_run("a", [lm_row(0, 1)], configs=config)
    assert "none of its metrics is a mean" in refusal("import", "a")


def test_two_prompts_pair_but_two_questions_do_not():
    lm_run("a", [lm_row(0, 1)])
    lm_run("b", [lm_row(0, 0, prompt="Think first.")])
    lm_run("c", [lm_row(0, 0, question="Another")])
    assert harness_json("compare", "a", "b")["difference"]["value"] == -1
    assert "different question" in refusal("compare", "a", "c")


def test_damaged_and_foreign_files_are_refused_by_name():
    file = Path(lm_run("a", [lm_row(0, 1), lm_row(1, 1)]))
    file.write_text(file.read_text()[:-30])
    assert "line 2: not a whole sample" in refusal("import", file)
    file.unlink()
    assert "--log_samples" in refusal("import", "a")
    Path("notes.md").write_text("hello")
    assert "is not a run's log" in refusal("import", "notes.md")
    assert "nothing to choose" in refusal("import", scores("s.csv", [1]) + "#x")


def test_a_table_is_still_a_table_whatever_its_name():
    assert means(table(f"samples_a#b_{TIME}.jsonl", [{"id": 1, "score": 1, "doc_id": 1}])) == [1]


def foo_row(word, success, provider="p", **fields):
    return {
        "provider": {"id": provider},
        "prompt": {"raw": f"Say {word}", "label": "Say {{word}}"},
        "vars": {"word": word},
        "response": {"output": word},
        "success": success,
        "score": float(success),
    } | fields


def promptfoo(rows):
    passed = sum(row["success"] for row in rows)
    stats = {"successes": passed, "failures": len(rows) - passed}
    return {"results": {"version": 3, "results": rows, "stats": stats}}


def test_a_failed_assertion_is_zero_but_an_error_is_not():
    grader = {"componentResults": [{"reason": "timed out", "metadata": {"graderError": True}}]}
    rows = [
        foo_row("a", True),
        foo_row("b", False, error="Expected output to contain x", failureReason=1),
        foo_row("c", False, error="HTTP 500", response={"error": "HTTP 500"}),
        foo_row("d", False, error="timeout", response=None, failureReason=2),
        foo_row("e", False, gradingResult=grader),
    ]
    [run] = harness_json("import", save("out.json", promptfoo(rows)))["runs"]
    assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (2, 5, 0.5)


def test_providers_pair_by_variables_and_repeats_are_samples():
    rows = [foo_row(word, word == "a", "old") for word in "abab"]
    rows += [foo_row(word, True, "new", score=0.8) for word in "bbaa"]
    file = save("out.json", promptfoo(rows))
    assert sorted(means(file)) == [0.5, 1]
    assert means(f"{file}#new,score") == [0.8]
    difference = harness_json("compare", f"{file}#old", f"{file}#new")["difference"]
    assert (difference["value"], difference["n"]) == (0.5, 2)


def annotations(preferences):
    shared = {"output_1": "one", "output_2": "two", "generator_1": "old", "generator_2": "new"}
    return [{"instruction": f"Do {n}", "preference": p} | shared for n, p in enumerate(preferences)]


def test_annotations_give_their_win_rate_and_keep_failures():
    file = save("annotations.json", annotations([2, 1.75, 0, 1, None]))
    result = harness_json("compare", "--pairs", file)
    assert (result["win_rate"]["raw"]["value"], result["win_rate"]["raw"]["n"]) == (2.25 / 4, 4)
    assert [run["name"] for run in harness_json("import", file)["runs"]] == ["old", "new"]
    assert harness_json("compare", f"{file}#old", f"{file}#new")["win_rate"] == result["win_rate"]
    assert "--pairs" in refusal("compare", file, file)
    assert "record 1: the preference is 7" in refusal("import", save("bad.json", annotations([7])))


def test_export_never_overwrites_results():
    run = harness_json("compare", scores("a.csv", [1, 0]), scores("b.csv", [1, 1]))["baseline"]["run"]
    peer = save("out.json", promptfoo([foo_row("a", True)]))
    for out in (f"logs/runs/{run}.jsonl", "logs/../logs/ledger.jsonl", peer, "a.csv"):
        before = Path(out).read_bytes()
        assert "never overwritten" in refusal("export", "a.csv", "--out", out)
        assert Path(out).read_bytes() == before
    for _ in range(2):
        harness("export", run, "--out", "rows.csv")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize(
    ("name", "row", "whole"),
    [
        ("a.jsonl", lm_row(0, 1), lambda row: row),
        ("b.json", foo_row("a", True), lambda row: {"results": [row], "stats": {"successes": 1}}),
        ("c.json", annotations([2])[0], lambda row: [row]),
    ],
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(draws=st.data())
def test_any_value_in_any_field_is_read_or_briefly_refused(name, row, whole, draws):
    changed = row | {draws.draw(st.sampled_from(sorted(row))): draws.draw(JSON)}
    try:
        assert read_peer(Path(save(name, whole(changed))))
    except InputError as error:
        assert str(error).startswith(name) and len(str(error)) < 250


def test_a_guard_finds_a_metric_that_was_not_chosen():
    for name, em in (("a", 0), ("b", 1)):
        lm_run(name, [lm_row(n, em, f1=1 - em, metrics=["em", "f1"]) for n in range(20)])
    for runs in (("a", "b"), ("a#em", "b#em")):
        result = harness_json("compare", *runs, "--gate", "better", "--guard", "f1", status=1)
        assert {name: m["verdict"] for name, m in result["measures"].items()} == {
            "em": "better",
            "f1": "worse",
        }


def test_promptfoos_named_scores_and_cost_can_be_guarded_but_not_the_time_of_its_cache():
    rows = [
        {
            "provider": {"id": name},
            "prompt": {"raw": "Q", "label": "p"},
            "vars": {"n": n},
            "response": {"output": "A", "cached": new},
            "success": new,
            "namedScores": {"faithful": 1 - new},
            "cost": 7 if new else 1,
            "latencyMs": 2 if new else 900,
        }
        for n in range(20)
        for name, new in (("a", False), ("b", True))
    ]
    save("out.json", {"results": rows, "stats": {"successes": 20, "failures": 20}})
    command = "compare", "out.json#a", "out.json#b", "--gate", "better", "--guard"
    for guard in ("faithful", "cost"):
        assert harness_json(*command, guard, status=1)["measures"][guard]["verdict"] == "worse"
    assert "has no seconds" in refusal(*command, "seconds")


def test_a_cruxeval_generation_without_a_grade_is_a_failure():
    generations, passes = {"p0": ["1", "2"], "p1": ["3", "4"]}, {"p0": [True, False], "p1": [True]}
    Path("model.json").write_text(
        json.dumps({"raw_generations": generations, "raw_scored_generations": passes})
    )
    (run,) = harness_json("import", "model.json")["runs"]
    assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (3, 4, 0.75)


@pytest.mark.parametrize(
    ("row", "columns", "names"),
    [
        ({"output_a": "x", "output_b": "y"}, {}, ("baseline", "rival")),
        ({"output_a": "x", "output_b": "y", "Model A": "old", "Model B": "new"}, {}, ("baseline", "rival")),
        ({"v1": "x", "v2": "y"}, {"output_a": "v1", "output_b": "v2"}, ("baseline", "rival")),
        ({"a.text": "x", "b.text": "y"}, {"output_a": "a.text", "output_b": "b.text"}, ("baseline", "rival")),
        (
            {"6b": {"text": "x"}, "175b": {"text": "y"}},
            {"output_a": "6b.text", "output_b": "175b.text"},
            ("6b", "175b"),
        ),
    ],
)
def test_a_table_of_pairs_keeps_the_released_names_unless_its_answers_are_nested(row, columns, names):
    file = table("rival.jsonl", ({"input": f"Question {n}", "preference": 1} | row for n in range(3)))
    result = api.compare(pairs=file, columns=columns)
    assert (result.baseline.name, result.candidate.name) == names


def test_a_table_of_scores_is_graded_again_by_its_own_targets():
    rows = ({"id": n, "output": str(n % 3), "target": n, "score": 1} for n in range(12))
    (run,) = harness_json("score", table("theirs.csv", rows), "--scorer", "exact")["runs"]
    assert run["metrics"]["mean"]["value"] == 3 / 12


def test_a_table_of_replies_is_refused_with_the_command_that_grades_it():
    file = table("my replies.csv", ({"input": f"{n} + 0?", "output": n % 3, "target": n} for n in range(12)))
    command = refusal("score", file, "--scorer", "exact").split("`")[1]
    assert harness_json(*shlex.split(command)[1:])["runs"][0]["metrics"]["mean"]["value"] == 3 / 12
